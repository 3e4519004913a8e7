"""Usage: python -m shallow.run TASK MODEL_FOLDER INPUT_FOLDER OUTPUT_FOLDER"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib

from .documents import read_documents, read_relations
from .parser import Parser
from .senses import Senses


def parse(parser: Parser, dataset: Path) -> Iterator[dict[str, Any]]:
    for name, document in read_documents(dataset).items():
        for relation in parser.parse(document):
            other = "EntRel" if relation.senses == ["EntRel"] else "Implicit"
            yield {
                "DocID": name,
                "Type": "Explicit" if relation.connective else other,
                "Sense": relation.senses,
                "Arg1": {"TokenList": relation.arg1},
                "Arg2": {"TokenList": relation.arg2},
                "Connective": {"TokenList": relation.connective},
            }


def name_senses(senses: Senses, dataset: Path) -> Iterator[dict[str, Any]]:
    documents = read_documents(dataset)
    for record, relation in read_relations(dataset / "relations-no-senses.json"):
        sense, _ = senses.name(documents[record["DocID"]], relation)
        yield {"ID": record["ID"], "Sense": [sense]}


def run(task: str, model_folder: Path, dataset: Path, output_folder: Path) -> None:
    model = joblib.load(model_folder / "model.joblib")
    records = name_senses(model, dataset) if task == "conll16-sense" else parse(model, dataset)
    with (output_folder / "output.json").open("w", encoding="utf-8") as output:
        for record in records:
            print(json.dumps(record), file=output)


if __name__ == "__main__":
    run(sys.argv[1], *map(Path, sys.argv[2:]))
