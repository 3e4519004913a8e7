"""Discourse relations, as both metrics see them."""

from collections.abc import Sequence

from msgspec import Struct

TYPES = ("Explicit", "Implicit", "AltLex", "EntRel")
SCOPES = ("all", "explicit", "non_explicit")

Span = range | tuple[int, ...]
"""Token indices. Consecutive ones are always a range, so equal spans compare equal."""


_COUNTING = list(range(4096))


def _span(tokens: list[int]) -> Span:
    """The tokens in the order given."""
    if tokens:
        first, stop = tokens[0], tokens[-1] + 1
        # Slicing makes no new integers, so it is faster wherever it reaches.
        if stop - first == len(tokens) and (
            tokens == _COUNTING[first:stop] or tokens == list(range(first, stop))
        ):
            return range(first, stop)
    return tuple(tokens)


def _ascending(tokens: list[int], written: Span) -> Span:
    if type(written) is range or (distinct := sorted(set(tokens))) == tokens:
        return written
    return _span(distinct)


class Relation(Struct, frozen=True, gc=False):
    """`arg1` and `arg2` ascend without repeats.

    `written1` and `written2` are as in the file, and the very same objects unless they differ.
    """

    doc: str
    line: int
    id: int | None
    type: str
    explicit: bool
    senses: tuple[str, ...]
    arg1: Span
    arg2: Span
    written1: Span
    written2: Span
    connective: tuple[int, ...]
    connective_text: str


def new_relation(
    doc: str,
    line: int,
    id: int | None,
    kind: str,
    senses: tuple[str, ...],
    arg1: list[int],
    arg2: list[int],
    connective: Sequence[int],
    connective_text: str = "",
) -> Relation:
    written1, written2 = _span(arg1), _span(arg2)
    return Relation(
        doc,
        line,
        id,
        kind,
        kind == "Explicit",
        senses,
        _ascending(arg1, written1),
        _ascending(arg2, written2),
        written1,
        written2,
        tuple(connective),
        connective_text,
    )


Documents = dict[str, list[Relation]]
"""Relations by DocID, each list in file order."""


class Gold(Struct, frozen=True):
    """`sizes` has each document's number of tokens, when the parses were at hand."""

    language: str
    documents: Documents
    sizes: dict[str, int] = {}


class Predictions(Struct, frozen=True):
    """`hedged` counts the lines that differ only in sense from an earlier one."""

    documents: Documents
    hedged: int = 0


def by_scope(relations: list[Relation]) -> dict[str, list[Relation]]:
    return {
        "all": relations,
        "explicit": [relation for relation in relations if relation.explicit],
        "non_explicit": [relation for relation in relations if not relation.explicit],
    }


def scope_of(relation: Relation) -> str:
    """The narrower of the relation's two scopes."""
    return "explicit" if relation.explicit else "non_explicit"


def _sort_key(span: Span) -> tuple[int, ...]:
    return (0, span.start, span.stop) if isinstance(span, range) else (1, *span)


def in_canonical_order(relations: list[Relation]) -> list[Relation]:
    """An order that owes nothing to the order of lines."""
    return sorted(
        relations,
        key=lambda r: (
            _sort_key(r.arg1),
            _sort_key(r.arg2),
            r.explicit,
            r.senses,
            sorted(set(r.connective)),
            r.connective_text,
            _sort_key(r.written1),
            _sort_key(r.written2),
        ),
    )
