"""Writing the sample corpora in the format of 2025. README.md describes their notation."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

_HEADER = (
    "doc unit1_toks unit2_toks unit1_txt unit2_txt u1_raw u2_raw s1_toks s2_toks "
    "unit1_sent unit2_sent dir rel_type orig_label label"
)


class Passage(Struct, frozen=True):
    span: str
    text: str


class Unit(Struct, frozen=True):
    own: Passage
    sentence: Passage
    label: str | None
    rel_type: str


def write_release(folder: Path) -> None:
    for source in sorted(Path(__file__).parent.glob("*.txt")):
        notation = source.read_text(encoding="utf-8")
        files: dict[str, list[str]] = {}
        for document in notation.split("# ")[1:]:
            heading, *sentences = document.strip().split("\n")
            split, name = heading.split()
            tok, conllu, units = _read_document(name, sentences, "[" in notation)
            files.setdefault(f"{split}.tok", []).extend(tok)
            files.setdefault(f"{split}.conllu", []).extend(conllu)
            rows = files.setdefault(f"{split}.rels", [_HEADER.replace(" ", "\t")])
            rows.extend(_rows(name, units))
        corpus = folder / source.stem
        corpus.mkdir(parents=True, exist_ok=True)
        for ending, lines in files.items():
            (corpus / f"{source.stem}_{ending}").write_bytes("\n".join([*lines, ""]).encode())


def _read_document(
    name: str, sentences: list[str], has_connectives: bool
) -> tuple[list[str], list[str], list[Unit]]:
    tok, conllu = [f"# newdoc id = {name}"], [f"# newdoc id = {name}"]
    units, words = [], 0
    for number, sentence in enumerate(sentences, 1):
        forms = [word.strip("[]") for word in sentence.split() if word[0] not in "@|"]
        start, whole = words, _passage(words, forms)
        conllu += [f"# sent_id = {name}-{number}", f"# text = {whole.text}"]
        for unit in sentence.split("|"):
            written = unit.split()
            label = written.pop(0)[1:] if written[0].startswith("@") else None
            rel_type = "none" if not has_connectives else "explicit" if "[" in unit else "implicit"
            own = [word.strip("[]") for word in written]
            units.append(Unit(_passage(words, own), whole, label, rel_type))
            for form, tag in zip(own, _tags(written, has_connectives), strict=True):
                words += 1
                syntax = ("0", "root") if words == start + 1 else ("1", "dep")
                tok.append("\t".join((str(words), form, *"_" * 7, tag)))
                columns = (form, form.lower(), "X", "_", "_", *syntax, "_", tag)
                conllu.append("\t".join((str(words - start), *columns)))
        conllu.append("")
    return [*tok, ""], conllu, units


def _passage(before: int, forms: list[str]) -> Passage:
    first, last = before + 1, before + len(forms)
    return Passage(f"{first}-{last}" if last > first else str(first), " ".join(forms))


def _tags(words: list[str], has_connectives: bool) -> Iterator[str]:
    inside = False
    for index, word in enumerate(words):
        if not has_connectives:
            yield "Seg=O" if index else "Seg=B-seg"
        else:
            yield "Conn=B-conn" if word[0] == "[" else "Conn=I-conn" if inside else "Conn=O"
            inside = (inside or word[0] == "[") and word[-1] != "]"


def _rows(name: str, units: list[Unit]) -> Iterator[str]:
    for a, b in pairwise(units):
        if b.label:
            own = (a.own.span, b.own.span, *(a.own.text, b.own.text) * 2)
            sentences = (a.sentence.span, b.sentence.span, a.sentence.text, b.sentence.text)
            yield "\t".join((name, *own, *sentences, "1<2", b.rel_type, b.label, b.label))
