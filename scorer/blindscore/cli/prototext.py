"""Scores in the layout of TIRA's evaluation.prototext. The task names the measures."""

from collections.abc import Iterator

from blindscore.counts import Scores, figures, rounded
from blindscore.registry import get_task


def prototext(exact: Scores, partial: Scores | None) -> str:
    measures = [*_measures(exact, False), *(_measures(partial, True) if partial else ())]
    return "".join(
        f'measure {{\n key: "{_escaped(key)}" \n value: "{float(rounded(value))}"\n}}\n'
        for key, value in measures
    )


def _measures(scores: Scores, partial: bool) -> Iterator[tuple[str, float]]:
    for scope, row in scores.counts.totals.items():
        for component, tally in row.items():
            key = get_task(scores.task).measure_name(scope, component, partial)
            if key is None:
                continue
            values = figures(tally, scores.counts.formula)
            if "value" in values:
                yield key, values["value"]
            else:
                yield from ((f"{key} {n}", values[n]) for n in ("precision", "recall", "f1"))


def _escaped(key: str) -> str:
    return key.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
