"""Logistic regression over features that are strings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

_HASHER = FeatureHasher(2**19, input_type="string")


def shared_and_own(features: list[str], *groups: str) -> list[str]:
    """A copy of each feature for each group, as in Daumé III (2007), arXiv:0907.1815."""
    return features + [f"{group}|{feature}" for group in groups for feature in features]


class Learner:
    """A lower `c` regularizes more."""

    def __init__(self, examples: Iterable[tuple[list[str], str]], c: float) -> None:
        gold: list[str] = []

        def features() -> Iterator[list[str]]:
            for row, label in examples:
                gold.append(label)
                yield row

        # The hasher needs at least one row.
        matrix = _HASHER.transform(chain([[]], features()))[1:]
        self.labels = sorted(set(gold))
        if self.is_trained:
            # The dual solver uses no threads, so its result is the same on any number of cores.
            solver = LogisticRegression(
                C=c, solver="liblinear", dual=True, tol=0.05, max_iter=1000, random_state=0
            )
            self.model = OneVsRestClassifier(solver).fit(matrix, gold)
            for estimator in self.model.estimators_:
                estimator.sparsify()

    @property
    def is_trained(self) -> bool:
        return len(self.labels) > 1

    def probabilities(self, rows: Iterable[list[str]]) -> list[dict[str, float]]:
        scores = self.model.predict_proba(_HASHER.transform(rows))
        return [dict(zip(self.labels, row)) for row in scores.tolist()]
