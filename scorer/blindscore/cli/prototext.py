"""Scores in the layout of TIRA's evaluation.prototext. The task names the measures."""

from collections.abc import Iterator

from blindscore.counts import Scores, figures, rounded
from blindscore.task import AnyTask


def prototext(task: AnyTask, exact: Scores, partial: Scores | None) -> str:
    measures = [
        *_measures(task, exact, False),
        *(_measures(task, partial, True) if partial else ()),
    ]
    return "".join(
        f'measure {{\n key: "{_escaped(key)}" \n value: "{float(rounded(value))}"\n}}\n'
        for key, value in measures
    )


def _measures(task: AnyTask, scores: Scores, partial: bool) -> Iterator[tuple[str, float]]:
    if scores.counts.measurement and (
        main := task.measure_name("all", scores.counts.name, partial)
    ):
        yield main, scores.value
    for scope, row in scores.counts.totals.items():
        for component, tally in row.items():
            key = task.measure_name(scope, component, partial)
            if key is None:
                continue
            values = figures(tally, scores.counts.formula)
            if "value" in values:
                yield key, values["value"]
            else:
                yield from ((f"{key} {n}", values[n]) for n in ("precision", "recall", "f1"))


def _escaped(key: str) -> str:
    return key.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
