"""Made-up gold and outputs with the shape of the PDTB: about 1.4 kB a gold line."""

import json
from pathlib import Path
from random import Random

from blindscore.tasks.conll16.senses import SENSES

RELATIONS_PER_DOCUMENT = 19
_CONNECTIVES = ["but", "and", "because", "However", "as a result", "two weeks after", "even if"]


def write_corpus(
    folder: Path,
    relations: int,
    systems: int = 1,
    prefix: str = "wsj",
    per_document: float = RELATIONS_PER_DOCUMENT,
) -> tuple[Path, list[Path]]:
    """The gold file and each system's output. A later system makes more mistakes."""
    folder.mkdir(parents=True)
    gold_path = folder / "relations.json"
    paths = [folder / f"system-{number:02}.json" for number in range(systems)]
    outputs = [path.open("w") for path in paths]
    random, start = Random(relations), 0
    with gold_path.open("w") as gold:
        for number in range(relations):
            document, position = divmod(number, per_document)
            start = start if position >= 1 else 0
            relation, start = _relation(random, f"{prefix}_{document:05.0f}", number, start)
            print(json.dumps(_as_gold(relation)), file=gold)
            for system, output in enumerate(outputs):
                print(
                    json.dumps(_as_output(_spoiled(random, relation, 0.2 + system / 100))),
                    file=output,
                )
    for output in outputs:
        output.close()
    return gold_path, paths


def write_copies(folder: Path, source: Path, copies: int) -> Path:
    """A gold or output file several times over, each time under new document names."""
    folder.mkdir(exist_ok=True)
    with (folder / source.name).open("wb") as target:
        for copy in range(copies):
            with source.open("rb") as lines:
                target.writelines(line.replace(b'"wsj_', b'"wsj%d_' % copy) for line in lines)
    return folder / source.name


def write_overlapping(folder: Path, golds: int, predictions: int) -> tuple[Path, Path]:
    """One document in which every prediction overlaps every gold relation."""
    folder.mkdir(parents=True)
    random = Random(0)

    def relation(number: int) -> dict:
        arg1, arg2 = (
            list(range(base + random.randrange(12), base + 28 + random.randrange(12)))
            for base in (0, 50)
        )
        return _fields("wsj_00000", number, random.choice(SENSES["en"]), arg1, arg2, [], "")

    paths = folder / "relations.json", folder / "output.json"
    for path, form, count in zip(paths, (_as_gold, _as_output), (golds, predictions), strict=True):
        path.write_text("".join(json.dumps(form(relation(n))) + "\n" for n in range(count)))
    return paths


def _relation(random: Random, doc: str, number: int, start: int) -> tuple[dict, int]:
    text = random.choice(_CONNECTIVES) if random.random() < 0.45 else ""
    middle = start + random.randint(6, 28)
    second = middle + 1 + len(text.split())
    arg1, arg2 = list(range(start, middle)), list(range(second, second + random.randint(6, 28)))
    if random.random() < 0.12:
        del arg1[2:4]
    connective = list(range(middle + 1, second))
    return _fields(doc, number, random.choice(SENSES["en"]), arg1, arg2, connective, text), second


def _fields(doc, number, sense, arg1, arg2, connective, text) -> dict:
    return {
        "DocID": doc,
        "ID": number,
        "Type": "Explicit" if connective else "Implicit",
        "Sense": [sense],
        "spans": {"Arg1": arg1, "Arg2": arg2, "Connective": connective},
        "text": text,
    }


def _spoiled(random: Random, relation: dict, rate: float) -> dict:
    spans = {
        key: tokens[1:] if key != "Connective" and random.random() < rate else tokens
        for key, tokens in relation["spans"].items()
    }
    sense = [random.choice(SENSES["en"])] if random.random() < rate else relation["Sense"]
    return relation | {"spans": spans, "Sense": sense}


def _as_output(relation: dict) -> dict:
    spans = {key: {"TokenList": tokens} for key, tokens in relation["spans"].items()}
    return {key: relation[key] for key in ("DocID", "ID", "Type", "Sense")} | spans


def _as_gold(relation: dict) -> dict:
    line = _as_output(relation)
    for key, tokens in relation["spans"].items():
        line[key] = {
            "CharacterSpanList": [[tokens[0] * 6, tokens[-1] * 6 + 5]] if tokens else [],
            "RawText": relation["text"] if key == "Connective" else "words " * len(tokens),
            "TokenList": [[t * 6, t * 6 + 5, t, t // 24, t % 24] for t in tokens],
        }
    return line
