"""Counts, and the figures that follow from them."""

from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Formula = Literal["f1", "f1-2016", "accuracy", "open"]

_ANY_DOUBLE = Context(prec=330)


class Tally(NamedTuple):
    """For accuracy, `predicted` equals `gold`."""

    correct: int
    predicted: int
    gold: int


def figures(tally: Tally, formula: Formula) -> dict[str, float]:
    """A tally's ratios and counts, under the names that JSON output uses."""
    correct, predicted, gold = tally
    if formula == "accuracy":
        return {"value": correct / gold if gold else 0.0, "correct": correct, "gold": gold}
    of_nothing = 1.0 if formula == "f1-2016" else 0.0
    precision = correct / predicted if predicted else of_nothing
    recall = correct / gold if gold else of_nothing
    if formula == "f1-2016":
        f1 = 2 * (precision * recall) / (precision + recall) if precision + recall else 0.0
    else:
        f1 = 2 * correct / (predicted + gold) if predicted + gold else 0.0
    return {"precision": precision, "recall": recall, "f1": f1, **tally._asdict()}


def value_of(tally: Tally, formula: Formula) -> float:
    """The one figure that stands for a tally: accuracy or F1."""
    return figures(tally, formula)["value" if formula == "accuracy" else "f1"]


def rounded(value: float, decimals: int = 4) -> Decimal:
    """The double's exact value, rounded half up, as in 2016."""
    return Decimal(value).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP, _ANY_DOUBLE)


class Measurement(Struct, frozen=True, kw_only=True):
    """The main figure under an open metric, which `blindscore.metrics` makes.

    By its `formula`, a unit holds its own score ("mean"), the positions in `classes` of its gold
    and predicted label ("macro-f1"), or statistics for the task's Metric ("custom"). A "stated"
    value has no units. `classes` are digests, which pair the labels of two outputs.
    """

    name: str
    value: float
    higher_is_better: bool = True
    lowest: float | None = None
    highest: float | None = None
    formula: Literal["mean", "macro-f1", "custom", "stated"]
    units: dict[str, tuple[int | float, ...]] = {}
    classes: tuple[str, ...] = ()


class Counts(Struct, frozen=True, kw_only=True):
    """What a task counted for one output.

    `totals` goes by scope, then component. The main figure is component `main` of scope "all",
    and `units` splits its tally over what resampling draws: documents or items. `labels` goes by
    scope, then class (a sense), and always uses the formula "f1". `facts` are stated beside the
    score in tables and reports, so they must never quote the data or the output. `figures` are
    further scores, which do not rank.

    Under the formula "open", `measurement` is the main figure, and `totals` and `units` are empty.
    """

    formula: Formula
    main: str
    totals: dict[str, dict[str, Tally]]
    units: dict[str, Tally]
    labels: dict[str, dict[str, Tally]] = {}
    facts: dict[str, str | int | float] = {}
    figures: dict[str, float] = {}
    measurement: Measurement | None = None

    @property
    def value(self) -> float:
        """The main figure."""
        if self.measurement:
            return self.measurement.value
        return value_of(self.totals["all"][self.main], self.formula)

    @property
    def name(self) -> str:
        """What kind of figure the main one is, for people."""
        if self.measurement:
            return self.measurement.name
        return "Accuracy" if self.formula == "accuracy" else "F1"

    @property
    def higher_is_better(self) -> bool:
        return self.measurement is None or self.measurement.higher_is_better

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The lowest and the highest main figure that there can be, where there is one."""
        if self.measurement:
            return self.measurement.lowest, self.measurement.highest
        return 0.0, 1.0


class Scores(Struct, frozen=True, kw_only=True):
    """One output's result. The signature says how it was computed."""

    task: str
    language: str
    metric: str
    signature: str
    counts: Counts

    @property
    def value(self) -> float:
        """The main figure. F1 and accuracy are fractions."""
        return self.counts.value

    def figure(self, scope: str = "all", component: str | None = None) -> float:
        """F1 or accuracy of one component in one scope, or else the main figure."""
        counts = self.counts
        if counts.measurement and scope == "all" and component in (None, counts.main, self.metric):
            return counts.value
        return value_of(counts.totals[scope][component or counts.main], counts.formula)

    def to_dict(self) -> dict[str, Any]:
        """What `blindscore score --format json` prints."""
        counts = self.counts
        measured = {"all": {self.metric: {"value": self.value}}} if counts.measurement else None
        return {
            "task": self.task,
            "language": self.language,
            "metric": self.metric,
            "signature": self.signature,
            "name": counts.name,
            "value": self.value,
            "higher_is_better": counts.higher_is_better,
            "figures": counts.figures,
            "scores": measured or _by_scope(counts.totals, counts.formula),
            "labels": _by_scope(counts.labels, "f1"),
            "facts": counts.facts,
        }


def _by_scope(tallies: dict[str, dict[str, Tally]], formula: Formula) -> dict[str, Any]:
    return {
        scope: {name: figures(tally, formula) for name, tally in row.items()}
        for scope, row in tallies.items()
    }
