"""Writing the sample corpus in the layout of the CoNLL-2016 datasets.

That includes everything by which a dataset gives its answers away (Linkers, implicit connectives,
the relation columns of conll_format), so that `demo` hides what a real competition has to hide.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from blindscore.tasks.conll16.samples.notation import (
    PUNCTUATION_TAGS,
    Document,
    Phrase,
    Relation,
    Word,
    read_documents,
    words_of,
)

_PUNCTUATION_TYPES = {"，": "Comma", "。": "Period"}
_CLAUSAL = ("VP", "S", "IP")


class _Text:
    """A document's raw text, and the gold token of each of its words."""

    def __init__(self, document: Document, language: str) -> None:
        self.raw = ".START \n\n" if language == "en" else ""
        self.tokens: list[list[int]] = []
        for number, sentence in enumerate(document.sentences):
            for position, word in enumerate(words_of(sentence)):
                if language == "en" and word.tag in PUNCTUATION_TAGS:
                    self.raw = self.raw.removesuffix(" ")
                end = len(self.raw) + len(word.text)
                self.tokens.append([len(self.raw), end, word.index, number, position])
                self.raw += word.text + " "
            if language == "zh":
                self.raw += "\n"
        self.raw = self.raw.removesuffix("\n") + "\n"

    def span(self, indices: list[int]) -> dict[str, Any]:
        stretches: list[list[int]] = []
        for index in indices:
            begin, end = self.tokens[index][:2]
            if index - 1 in indices:
                stretches[-1][1] = end
            else:
                stretches.append([begin, end])
        return {
            "CharacterSpanList": stretches,
            "RawText": " ".join(self.raw[begin:end] for begin, end in stretches),
            "TokenList": [self.tokens[index] for index in indices],
        }


def write_sample(language: str, role: str, folder: Path) -> None:
    source = Path(__file__).with_name(f"{language}-{role}.txt").read_text(encoding="utf-8")
    parses = {}
    relations: list[dict[str, Any]] = []
    for document in read_documents(source, language):
        text = _Text(document, language)
        records = [
            _record(relation, number, document, text, language)
            for number, relation in enumerate(document.relations, len(relations))
        ]
        relations += records
        parses[document.name] = {
            "sentences": [_sentence(tree, text, records) for tree in document.sentences]
        }
        _write(folder / "raw" / document.name, text.raw)
        _write(
            folder / "conll_format" / f"{document.name}.conll", _columns(document, text, records)
        )
    _write(folder / "parses.json", json.dumps(parses))
    _write(folder / "relations.json", _lines(relations))
    unlabelled = ({**record, "Sense": [], "Type": ""} for record in relations)
    _write(folder / "relations-no-senses.json", _lines(unlabelled))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def _lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def _record(
    relation: Relation, number: int, document: Document, text: _Text, language: str
) -> dict[str, Any]:
    record: dict[str, Any] = {
        "Arg1": text.span(relation.arg1),
        "Arg2": text.span(relation.arg2),
        "Connective": text.span(relation.connective),
        "DocID": document.name,
        "ID": number,
        "Sense": relation.senses,
        "Type": relation.type,
    }
    if relation.type == "Implicit":
        record["Connective"]["RawText"] = relation.wording
    if language == "zh":
        earlier = min(relation.arg1, relation.arg2)
        mark = next(word for word in document.words[earlier[-1] :] if word.tag == "PU")
        record["Punctuation"] = text.span([mark.index])
        if not relation.connective:
            record["Punctuation"]["PunctuationType"] = _PUNCTUATION_TYPES[mark.text]
    return record


def _parts_at(token: list[int], record: dict[str, Any]) -> list[str]:
    """The parts of a relation that hold a token, under their names in Linkers."""
    names = {"Connective": "conn", "Punctuation": "punct", "Arg1": "arg1", "Arg2": "arg2"}
    return [
        name for key, name in names.items() if key in record and token in record[key]["TokenList"]
    ]


def _sentence(tree: Phrase, text: _Text, records: list[dict[str, Any]]) -> dict[str, Any]:
    words = []
    for word in words_of(tree):
        token = text.tokens[word.index]
        facts = {
            "CharacterOffsetBegin": token[0],
            "CharacterOffsetEnd": token[1],
            "Linkers": [f"{part}_{r['ID']}" for r in records for part in _parts_at(token, r)],
            "PartOfSpeech": word.tag,
        }
        words.append([word.text, facts])

    def named(word: Word) -> str:
        return f"{word.text}-{text.tokens[word.index][4] + 1}"

    links = [["dep", named(head), named(word)] for head, word in _dependencies(tree)]
    return {
        "dependencies": [["root", "ROOT-0", named(_head(tree))], *links],
        "parsetree": f"( {_bracketed(tree)} )\n",
        "words": words,
    }


def _bracketed(node: Phrase | Word) -> str:
    if isinstance(node, Word):
        return f"({node.tag} {node.text})"
    return f"({node.label} {' '.join(map(_bracketed, node.children))})"


def _head(node: Phrase | Word) -> Word:
    """A rough head: the last word of a noun phrase, else the first verb or clause."""
    if isinstance(node, Word):
        return node
    words = [c for c in node.children if isinstance(c, Word) and c.tag not in PUNCTUATION_TAGS]
    phrases = [child for child in node.children if isinstance(child, Phrase)]
    if node.label == "NP":
        return words[-1] if words and words[-1].tag != "CC" else _head(phrases[-1])
    verbs = [word for word in words if word.tag.startswith(("V", "MD"))]
    clauses = [phrase for phrase in phrases if phrase.label in _CLAUSAL]
    candidates: list[Phrase | Word] = [*verbs, *clauses, *words, *phrases]
    return _head(candidates[0])


def _dependencies(phrase: Phrase) -> list[tuple[Word, Word]]:
    head = _head(phrase)
    links = []
    for child in phrase.children:
        if isinstance(child, Phrase):
            links += _dependencies(child)
        word = _head(child)
        if word != head and word.tag not in PUNCTUATION_TAGS:
            links.append((head, word))
    return links


def _columns(document: Document, text: _Text, records: list[dict[str, Any]]) -> str:
    lines = []
    for word, token in zip(document.words, text.tokens, strict=True):
        if word.index and token[4] == 0:
            lines.append("")
        cells = [_cell(token, record) for record in records]
        lines.append("\t".join([*map(str, token[2:]), word.text, word.tag, *cells]))
    return "\n".join(lines) + "\n\n"


def _cell(token: list[int], record: dict[str, Any]) -> str:
    """The sense stands on the connective, else on the punctuation, else on Arg2's first word."""
    part = next(iter(_parts_at(token, record)), "_")
    senses, connective = ",".join(record["Sense"]), record["Connective"]
    if part == "conn":
        return f"{'altlex' if record['Type'] == 'AltLex' else part}|{senses}"
    if connective["TokenList"]:
        return part
    if part == "punct":
        return f"{part}|{senses}"
    if "Punctuation" not in record and token == record["Arg2"]["TokenList"][0]:
        return "|".join(filter(None, [part, connective["RawText"], senses]))
    return part
