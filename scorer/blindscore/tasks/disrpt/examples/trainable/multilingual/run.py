"""Usage: python -m multilingual.run TASK CORPUS MODEL_FOLDER INPUT_FOLDER OUTPUT_FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import joblib

from .tagger import Tagger


def run(task: str, corpus: str, model_folder: Path, dataset: Path, output_folder: Path) -> None:
    extensions = ["rels"] if task == "disrpt-rel" else ["conllu", "tok"]
    paths = [dataset / corpus / f"{corpus}_test.{extension}" for extension in extensions]
    source = next((path for path in paths if path.is_file()), paths[-1])
    saved = model_folder / "model.joblib"
    untrained = task != "disrpt-rel" and not saved.is_file()
    lines = (Tagger(task, model_folder) if untrained else joblib.load(saved)).answer(corpus, source)
    (output_folder / f"output{source.suffix}").write_bytes("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    run(sys.argv[1], sys.argv[2], *map(Path, sys.argv[3:]))
