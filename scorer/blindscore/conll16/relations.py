"""Discourse relations, as both metrics see them."""

from collections.abc import Sequence

from msgspec import Struct

TYPES = ("Explicit", "Implicit", "AltLex", "EntRel")
SCOPES = ("all", "explicit", "non_explicit")

Span = range | tuple[int, ...]
"""Token indices. Consecutive ones are always a range, so equal spans compare equal."""


def span_of(tokens: list[int]) -> Span:
    """The tokens in the order given."""
    if tokens and tokens[-1] - tokens[0] == len(tokens) - 1:
        run = range(tokens[0], tokens[-1] + 1)
        if tokens == list(run):
            return run
    return tuple(tokens)


def as_set(span: Span) -> Span:
    """The span's distinct tokens in ascending order."""
    return span if type(span) is range else span_of(sorted(set(span)))


class Relation(Struct, frozen=True, gc=False):
    """`arg1` and `arg2` ascend without repeats; `written1` and `written2` are as in the file."""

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
    written1, written2 = span_of(arg1), span_of(arg2)
    return Relation(
        doc,
        line,
        id,
        kind,
        kind == "Explicit",
        senses,
        as_set(written1),
        as_set(written2),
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


def in_canonical_order(relations: list[Relation]) -> list[Relation]:
    """An order that owes nothing to the order of lines."""
    return sorted(
        relations,
        key=lambda r: (
            tuple(r.arg1),
            tuple(r.arg2),
            r.explicit,
            r.senses,
            sorted(set(r.connective)),
            r.connective_text,
            tuple(r.written1),
            tuple(r.written2),
        ),
    )
