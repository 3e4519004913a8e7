"""A plug-in's task with a metric of its own, which is unbounded and better when lower."""

import json
from math import sqrt
from pathlib import Path

from blindscore import DatasetSummary, Metric, Task, mean_counts, stated_counts

RMSE = Metric(
    name="RMSE", score=lambda sums: sqrt(sums[0] / sums[1]), higher_is_better=False, lowest=0
)


class Regression(Task):
    """Gold and outputs are JSON arrays of numbers. `gain` is negative, and better when higher."""

    name = "regression"
    metrics = ("rmse", "gain", "worst")
    open_metrics = {"rmse": RMSE}  # noqa: RUF012

    def load_gold(self, source, language, reading):
        return json.loads((source / "gold.json" if Path(source).is_dir() else source).read_text())

    def import_dataset(self, source, target, language, reading):
        (target / "gold.json").write_text(source.read_text())
        return DatasetSummary(language="en", contents="numbers")

    def language_of(self, gold):
        return "en"

    def write_input(self, dataset, target, blinding):
        (target / "size").write_text(str(len(self.load_gold(dataset, None, None))))
        return {}

    def outline(self, gold, key):
        return None

    def read_output(self, source, language, outline, reading):
        return json.loads(source.read_text())

    def write_answers(self, predictions, target):
        target.write_text(json.dumps(predictions))

    def count(self, gold, predictions, metric, cutoff):
        errors = {
            str(n): abs(a - b) for n, (a, b) in enumerate(zip(gold, predictions, strict=True))
        }
        if metric == "rmse":
            squares = {unit: (error**2, 1) for unit, error in errors.items()}
            return RMSE.counts(squares, figures={"bias": sum(predictions) - sum(gold)})
        if metric == "gain":
            return mean_counts("Gain", {unit: -error for unit, error in errors.items()})
        return stated_counts("Worst error", max(errors.values()), higher_is_better=False)
