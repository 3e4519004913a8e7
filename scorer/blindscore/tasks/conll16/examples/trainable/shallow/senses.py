"""Names a relation's sense, from its connective or from its arguments."""

from __future__ import annotations

from . import connectives
from .classifier import Classifier
from .documents import Document, Relation

# A corpus has other senses too, which an output may not use.
INVENTORY = {
    "en": {
        "Temporal.Asynchronous.Precedence",
        "Temporal.Asynchronous.Succession",
        "Temporal.Synchrony",
        "Contingency.Cause.Reason",
        "Contingency.Cause.Result",
        "Contingency.Condition",
        "Comparison.Contrast",
        "Comparison.Concession",
        "Expansion.Conjunction",
        "Expansion.Instantiation",
        "Expansion.Restatement",
        "Expansion.Alternative",
        "Expansion.Alternative.Chosen alternative",
        "Expansion.Exception",
        "EntRel",
    },
    "zh": {
        "Alternative",
        "Causation",
        "Conditional",
        "Conjunction",
        "Contrast",
        "EntRel",
        "Expansion",
        "Progression",
        "Purpose",
        "Temporal",
    },
}


class Senses:
    def __init__(self, documents: list[Document], language: str) -> None:
        self.explicit, self.other = (
            Classifier(
                (
                    (_features(document, relation), sense)
                    for document in documents
                    for relation in document.relations
                    for sense in relation.senses
                    if sense in INVENTORY[language] and bool(relation.connective) == explicit
                ),
                c,
            )
            for explicit, c in ((True, 0.1), (False, 0.05))
        )
        if not self.explicit.labels and not self.other.labels:
            raise SystemExit(f"The training set has no sense of the language {language!r}.")

    def name(self, document: Document, relation: Relation) -> tuple[str, float]:
        """The likeliest sense, and its probability."""
        # A training set may have relations of only one kind.
        explicit = self.explicit.labels and (relation.connective or not self.other.labels)
        return (self.explicit if explicit else self.other).best(_features(document, relation))


def _features(document: Document, relation: Relation) -> list[str]:
    arg1, arg2 = (document.solid(span) or [-1] for span in (relation.arg1, relation.arg2))
    root1, root2 = (document[document.roots(span)[0]] for span in (arg1, arg2))
    distance = min(abs(document[arg2[0]].sentence - document[arg1[-1]].sentence), 2)
    shared = {document[i].word for i in arg1} & {document[i].word for i in arg2}
    facts = [
        f"place {distance} {arg1[0] < arg2[0]}",
        f"root tags {root1.tag} {root2.tag}",
        f"same root {root1.word == root2.word}",
        f"shared {min(len(shared), 5)}",
    ]
    for side, span, root in ((1, arg1, root1), (2, arg2, root2)):
        facts += [
            f"{side} root tag {root.tag}",
            f"{side} root role {root.role}",
            f"{side} number {any(document[i].tag in ('CD', 'NT') for i in span)}",
        ]
    if relation.connective:
        name = document.text(relation.connective)
        words = [f"word {document[i].word}" for i in relation.connective]
        context = connectives.features(document, relation.connective)
        return [name] * 3 + words + [f"{name}|{f}" for f in facts] + context[len(context) // 2 :]
    for side, span, root in ((1, arg1, root1), (2, arg2, root2)):
        first = document[span[0]]
        facts += [
            f"{side} root {root.word}",
            f"{side} first {first.word}",
            f"{side} first two {document.text(span[:2])}",
            f"{side} first tag {first.tag} {distance}",
            f"{side} last {document[span[-1]].word}",
            f"{side} before {document[span[0] - 1].word}",
            f"{side} after {document[span[-1] + 1].word}",
            f"{side} size {len(span).bit_length()}",
            f"{side} paragraph {first.after_blank_line}",
            *sorted({f"{side} word {document[i].word}" for i in span}),
            *sorted({f"{side} tag {document[i].tag}" for i in span}),
        ]
    return facts
