"""Usage: python -m multilingual.train TASK TRAIN_FOLDER MODEL_FOLDER"""

from __future__ import annotations

import sys
from pathlib import Path

import joblib

from .relations import RelationClassifier
from .tagger import Tagger

if __name__ == "__main__":
    task, folder = sys.argv[1], Path(sys.argv[2])
    model = RelationClassifier(folder) if task == "disrpt-rel" else Tagger(task, folder)
    joblib.dump(model, Path(sys.argv[3], "model.joblib"), compress=1)
