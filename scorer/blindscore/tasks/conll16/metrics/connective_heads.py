"""The head rule: which words of a gold connective a prediction must include.

The heads are those of the PDTB 2.0 annotation manual. The list is part of the metrics'
definition, and so is its letter case, which `scorer2016` observes.
"""

from collections.abc import Iterator, Sequence

from blindscore.tasks.conll16.relations import Relation

_BARE = """
    accordingly; additionally; after; afterward; afterwards; also; alternatively; although; and;
    as; as a result; As an alternative; as if; as long as; as soon as; as though; as well;
    because; before; before and after; besides; but; by comparison; by contrast; by then;
    consequently; Conversely; earlier; either or; else; except; finally; for; for example;
    for instance; further; furthermore; hence; however; if; if and when; if then; in addition;
    in contrast; in fact; in other words; in particular; In short; In sum; in the end;
    in the mean time; in turn; indeed; Insofar as; instead; later; lest; likewise; Meantime;
    meanwhile; moreover; much as; neither nor; nevertheless; next; nonetheless; nor; now that;
    On the contrary; On the one hand On the other hand; on the other hand; once; or; otherwise;
    overall; particularly; Plus; previously; rather; regardless; separately; similarly;
    simultaneously; since; so; so that; specifically; still; then; thereafter; thereby;
    therefore; though; thus; till; ultimately; unless; until; upon; when; When and if; whereas;
    while; yet;
"""
_MODIFIERS = {
    "after": """
        18 months; 25 years; 29 years and 11 months to the day; a day; A few hours;
        a few months; a few weeks; a month; a week; a year; about a week; about three weeks;
        almost immediately; Days; Eight months; especially; even; five years; four days;
        immediately; In the first 25 minutes; just; just 15 days; just a day; just a month;
        Just five months; just minutes; less than a month; long; minutes; Months;
        more than a year; nearly a year and a half; Nearly two months; one day; only;
        only three years; only two weeks; particularly; reportedly; right; seven years; shortly;
        six years; some time; sometimes; soon; Three months; two days; two weeks; within a year;
        Within minutes; years;
    """,
    "afterward": "shortly",
    "afterwards": "Shortly",
    "as": "especially; even; just; particularly",
    "as a result": "Largely",
    "as long as": "only",
    "as soon as": "just",
    "because": """
        apparently; at least partly; especially; in large part; in part; just; largely; mainly;
        merely; not; not only; only; particularly; partly; perhaps; presumably; primarily;
        simply;
    """,
    "before": """
        a day or two; a decade; a full five minutes; a week; About six months; almost;
        an average of six months; even; Five minutes; fully eight months; hours;
        in the 3 1/2 years; just; just days; just eight days; long; several months; shortly;
        since; two days; two months; two years; years;
    """,
    "if": "especially; even; only; particularly; typically,",
    "later": "three years",
    "meantime": "in the",
    "meanwhile": "In the",
    "much as": "as; so",
    "simultaneously": "Almost",
    "since": "especially; ever; particularly",
    "still": "Even",
    "then": "even",
    "thereafter": "shortly",
    "though": "even",
    "until": "at least; just; only",
    "when": """
        at least; At least not; Back; especially; even; except; just; only; particularly;
        usually;
    """,
    "while": "even",
}
_IRREGULAR = {"if only": (0,), "later on": (0,), "In stark contrast": (0, 2)}


def _listed() -> Iterator[tuple[str, tuple[int, ...]]]:
    def phrases(text: str) -> list[list[str]]:
        return [phrase.split() for phrase in text.split(";") if phrase.strip()]

    for words in phrases(_BARE):
        yield " ".join(words), tuple(range(len(words)))
    for head, modifiers in _MODIFIERS.items():
        for modifier in phrases(modifiers):
            words = modifier + head.split()
            yield " ".join(words), tuple(range(len(modifier), len(words)))
    yield from _IRREGULAR.items()


HEAD_POSITIONS = dict(_listed())
"""Each known connective's head, as word positions."""

_IN_ANY_CASE = {text.lower(): positions for text, positions in HEAD_POSITIONS.items()}


def head_of(gold: Relation) -> Sequence[int]:
    """The head's tokens under `rules`."""
    if len(gold.connective) < 2:
        return gold.connective
    tokens = sorted(set(gold.connective))
    text = " ".join(gold.connective_text.lower().split()).replace(" ,", ",")
    positions = _IN_ANY_CASE.get(text)
    if positions and "," in text and len(tokens) > len(text.split()):
        # In "typically, if" the comma is a token but not a word.
        positions = tuple(position + 1 for position in positions)
    return _at(positions, tokens)


def head_in_2016(gold: Relation) -> Sequence[int]:
    """The head's tokens under `scorer2016`."""
    text = gold.connective_text
    positions = HEAD_POSITIONS.get(text) or HEAD_POSITIONS.get(text.lower())
    if positions is None:
        return gold.connective[: len(text.split())]
    return _at(positions, gold.connective)


def connective_matches(gold: Relation, predicted: Relation) -> bool:
    """Under `rules`: the predicted connective lies inside the gold one and includes its head."""
    return predicted.connective == gold.connective or (
        set(head_of(gold)) <= set(predicted.connective) <= set(gold.connective)
    )


class ConnectiveIndex:
    """The explicit predictions by connective, so that no gold relation has to try them all."""

    def __init__(self, predicted: Sequence[Relation]) -> None:
        self._by_first: dict[int | None, dict[frozenset[int], list[int]]] = {}
        for position, relation in enumerate(predicted):
            if relation.explicit:
                alike = self._by_first.setdefault(min(relation.connective, default=None), {})
                alike.setdefault(frozenset(relation.connective), []).append(position)

    def matching(self, gold: Relation, head: Sequence[int]) -> list[list[int]]:
        """For each distinct connective that matches, the index's own list of its positions."""
        whole = set(gold.connective)
        return [
            positions
            for first in (whole if head else (*whole, None))
            for tokens, positions in self._by_first.get(first, {}).items()
            if tokens <= whole and tokens.issuperset(head)
        ]


def _at(positions: Sequence[int] | None, tokens: Sequence[int]) -> Sequence[int]:
    if positions is None or positions[-1] >= len(tokens):
        return tokens
    return [tokens[position] for position in positions]
