"""Usage: python -m shallow.train TASK LANGUAGE TRAIN_FOLDER MODEL_FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import joblib

from .documents import read_documents, read_relations
from .parser import Parser
from .senses import Senses


def train(task: str, language: str, dataset: Path, model_folder: Path) -> None:
    by_name = read_documents(dataset)
    for record, relation in read_relations(dataset / "relations.json"):
        by_name[record["DocID"]].relations.append(relation)
    documents = list(by_name.values())
    count = sum(len(document.relations) for document in documents)
    print(f"Training on {count} relations in {len(documents)} documents", flush=True)
    senses = Senses(documents, language)
    model = senses if task == "conll16-sense" else Parser(documents, senses)
    joblib.dump(model, model_folder / "model.joblib", compress=1)


if __name__ == "__main__":
    train(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
