"""Warnings about lines that are scored as written, but were probably not meant so."""

from collections.abc import Sequence

from blindscore.problems import EXAMPLES_PER_KIND, Place, Reading, did_you_mean
from blindscore.reading.json_records import shown
from blindscore.tasks.conll16.io.fields import FROM_ZERO
from blindscore.tasks.conll16.relations import Relation

DocumentSizes = dict[str, int | None]
"""The gold's documents, each with its number of tokens if that is known."""


class OutputWarnings:
    """Notes the doubtful lines of one file. With no `sizes`, any document may exist."""

    def __init__(self, sizes: DocumentSizes | None, file: str, reading: Reading) -> None:
        self._sizes, self._file, self._reading = sizes, file, reading
        self._unknown = 0

    def check_document(self, doc: str, line: int) -> None:
        if self._sizes is None or doc in self._sizes:
            return
        self._unknown += 1
        hint = did_you_mean(doc, self._sizes) if self._unknown <= EXAMPLES_PER_KIND else ""
        message = f"{shown(doc)} is not in the gold{hint}"
        self._warn("unknown document", line, "DocID", message, "Copy each DocID from parses.json.")

    def check_span(self, doc: str | None, line: int, field: str, tokens: Sequence[int]) -> None:
        if not tokens:
            if field != "Connective":
                remedy = "Give each argument at least one token."
                self._warn("empty argument", line, field, "is empty", remedy)
            return
        if type(tokens) is not range and list(tokens) != sorted(set(tokens)):
            remedy = "Sort them and drop repeats: scorer2016 compares arguments as written."
            self._warn("unordered tokens", line, field, "has unordered or repeated tokens", remedy)
        size = self._sizes.get(doc) if self._sizes and doc is not None else None
        if size is not None and max(tokens) >= size:
            message = f"{shown(max(tokens))} is outside the document, which has {size:,} tokens"
            self._warn("index outside", line, field, message, FROM_ZERO)

    def check_relations(self, doc: str, relations: list[Relation]) -> None:
        unmeasured = self._sizes is None or self._sizes.get(doc, 0) is None
        for r in relations:
            plain = type(r.written1) is range and type(r.written2) is range
            if not (unmeasured and plain and len(r.connective) < 2):
                self.check_document(doc, r.line)
                self.check_span(doc, r.line, "Arg1", r.written1)
                self.check_span(doc, r.line, "Arg2", r.written2)
                self.check_span(doc, r.line, "Connective", r.connective)

    def count_hedged(self, relations: list[Relation]) -> int:
        """Warn of one document's repeated and hedged lines, and count the hedged ones."""
        if len({(r.arg1, r.arg2) for r in relations}) == len(relations):
            return 0
        earlier: dict[object, dict[str, int]] = {}
        for r in relations:
            connective = frozenset(r.connective) if r.explicit else None
            lines = earlier.setdefault((r.arg1, r.arg2, connective), {})
            if r.senses[0] in lines:
                message = f"repeats the relation on line {lines[r.senses[0]]}"
                remedy = "Write it once: each line is a prediction."
                self._warn("repeated relation", r.line, "", message, remedy)
                continue
            if lines:
                message = f"differs only in sense from line {next(iter(lines.values()))}"
                remedy = "Choose one sense. Each line is a prediction, and reports give this count."
                self._warn("hedged sense", r.line, "Sense", message, remedy)
            lines[r.senses[0]] = r.line
        return sum(len(lines) - 1 for lines in earlier.values())

    def _warn(self, kind: str, line: int, field: str, message: str, remedy: str) -> None:
        self._reading.warn(kind, Place(message, self._file, line, field), remedy)
