"""Measure `dataset add` on made-up data with the size of the PDTB's training section.

python benchmarks/scoring_import.py
"""

import json
import tempfile
from pathlib import Path

from scoring import BLINDRUN, PDTB_TRAIN, row, run_once
from scoring_data import write_corpus

_SENTENCE = 24
_MOST_MEGABYTES = 500


def write_release(folder: Path, relations: int, prefix: str) -> int:
    """Gold, parses and raw text, written a document at a time. Returns the number of tokens."""
    gold, (output,) = write_corpus(folder, relations, prefix=prefix, per_document=18.53)
    output.unlink()
    sizes: dict[str, int] = {}
    with gold.open() as lines:
        for relation in map(json.loads, lines):
            last = relation["Arg2"]["TokenList"][-1][2]
            sizes[relation["DocID"]] = max(sizes.get(relation["DocID"], 530), last + 1)
    (folder / "raw").mkdir()
    with (folder / "parses.json").open("w") as parses:
        for number, (doc, size) in enumerate(sizes.items()):
            tokens = range(size)
            sentences = [_sentence(tokens[t : t + _SENTENCE]) for t in tokens[::_SENTENCE]]
            parses.write(
                f'{", " if number else "{"}"{doc}": {json.dumps({"sentences": sentences})}'
            )
            (folder / "raw" / doc).write_text("".join(f"{_word(t)} " for t in tokens))
        parses.write("}")
    return sum(sizes.values())


def _word(token: int) -> str:
    return f"w{token:04}"


def _sentence(tokens: range) -> dict:
    words = [
        [
            _word(t),
            {
                "CharacterOffsetBegin": t * 6,
                "CharacterOffsetEnd": t * 6 + 5,
                "Linkers": ["arg1_14997"],
                "PartOfSpeech": "NN",
            },
        ]
        for t in tokens
    ]
    return {
        "dependencies": [["nn", f"{_word(t)}-1", f"{_word(t)}-2"] for t in tokens],
        "parsetree": f"( (S {' '.join(f'(NP (NN {_word(t)}))' for t in tokens)}) )",
        "words": words,
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        dev, blind, competition = (Path(name, part) for part in ("dev", "blind", "competition"))
        write_release(dev, 1_436, "dev")
        tokens = write_release(blind, PDTB_TRAIN, "wsj")
        run_once([*BLINDRUN, "init", competition])
        add = [*BLINDRUN, "-C", competition, "dataset", "add"]
        tasks = ["--task", "conll16", "--task", "conll16-sense"]
        # With a dev set there, the hidden one is checked for overlap.
        run_once([*add, "dev", dev, "--role", "dev", *tasks])
        cost = run_once([*add, "blind", blind, "--role", "blind", *tasks])
        documents = len(list((blind / "raw").iterdir()))
        megabytes = (blind / "parses.json").stat().st_size / 2**20
    work = f"`dataset add`, {PDTB_TRAIN:,} relations, both tasks"
    result = f"{documents:,} documents, {tokens:,} tokens, {megabytes:.0f} MB of parses"
    print("| Work | Time | Memory | Result | Target | |\n|---|---|---|---|---|---|")
    row(work, cost, result, f"{_MOST_MEGABYTES} MB", cost.megabytes < _MOST_MEGABYTES)


if __name__ == "__main__":
    main()
