"""Scores in the layout of TIRA's evaluation.prototext, with the keys of the 2016 evaluator."""

from collections.abc import Iterator

from blindscore.counts import Scores, figures, rounded

_SCOPES = {"all": "All", "explicit": "Explicit only", "non_explicit": "Non-explicit only"}
_COMPONENTS = {
    "parser": "Parser",
    "connective": "Explicit connective",
    "arg1": "Arg1 extraction",
    "arg2": "Arg2 extraction",
    "args": "Arg 1 Arg2 extraction",
    "accuracy": "Accuracy",
}


def prototext(exact: Scores, partial: Scores | None) -> str:
    measures = [*_measures(exact, ""), *(_measures(partial, " (partial match)") if partial else ())]
    return "".join(
        f'measure {{\n key: "{_escaped(key)}" \n value: "{float(rounded(value))}"\n}}\n'
        for key, value in measures
    )


def _measures(scores: Scores, partial: str) -> Iterator[tuple[str, float]]:
    for scope, row in scores.counts.totals.items():
        for component, tally in row.items():
            if partial and component == "connective":
                continue
            key = f"{_SCOPES.get(scope, scope)}{partial} {_COMPONENTS.get(component, component)}"
            values = figures(tally, scores.counts.formula)
            if "value" in values:
                yield key, values["value"]
            else:
                yield from ((f"{key} {n}", values[n]) for n in ("precision", "recall", "f1"))


def _escaped(key: str) -> str:
    return key.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
