"""Logistic regression over features that are strings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression

YES, NO = "yes", "no"
_SIZE = 2**19
_HASHER = FeatureHasher(_SIZE, input_type="string")


class Classifier:
    """Each label against the rest. A lower `c` regularizes more."""

    def __init__(self, examples: Iterable[tuple[list[str], str]], c: float) -> None:
        answers: list[str] = []

        def rows() -> Iterator[list[str]]:
            # Only the hashed rows are kept, which is what lets a large corpus fit in memory.
            for features, answer in examples:
                answers.append(answer)
                yield features
            yield []  # The hasher refuses to be given nothing.

        matrix = _HASHER.transform(rows())[:-1]
        self.labels = sorted(set(answers))
        self.weights = np.zeros((_SIZE, len(self.labels)), dtype=np.float32)
        self.biases = np.zeros(len(self.labels))
        if len(self.labels) < 2:
            return
        # Otherwise a tiny training set, such as the trial data, teaches nothing.
        c *= max(1, 1000 / len(answers))
        binary = len(self.labels) == 2
        for column, label in enumerate(self.labels[:1] if binary else self.labels):
            # The dual solver uses no threads, so its result is the same on any number of cores.
            model = LogisticRegression(
                C=c, solver="liblinear", dual=True, tol=0.01, max_iter=1000, random_state=0
            ).fit(matrix, [answer == label for answer in answers])
            self.weights[:, column], self.biases[column] = model.coef_[0], model.intercept_[0]
        if binary:
            self.weights[:, 1], self.biases[1] = -self.weights[:, 0], -self.biases[0]

    def _probabilities(self, rows: list[list[str]]) -> NDArray[np.float64]:
        matrix = _HASHER.transform(rows).astype(np.float32)
        scores: NDArray[np.float64] = expit(matrix @ self.weights + self.biases)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def best(self, features: list[str]) -> tuple[str, float]:
        """The likeliest label, and its probability."""
        scores = self._probabilities([features])[0]
        return self.labels[scores.argmax()], float(scores.max())

    def chances(self, rows: list[list[str]]) -> list[float]:
        """For each row, the probability of YES."""
        if not rows or YES not in self.labels:
            return [0.0] * len(rows)
        return [float(p) for p in self._probabilities(rows)[:, self.labels.index(YES)]]


def answer(truth: bool) -> str:
    return YES if truth else NO
