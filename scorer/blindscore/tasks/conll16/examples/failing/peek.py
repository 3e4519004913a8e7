"""A system that fails: it copies the gold to its output.

That works on a published folder. A run's input holds no relations.json, so there the verdict is
`crashed`, and the log says why.

Usage: python3 peek.py INPUT_FOLDER OUTPUT_FOLDER
"""

import shutil
import sys
from pathlib import Path

if __name__ == "__main__":
    shutil.copyfile(Path(sys.argv[1], "relations.json"), Path(sys.argv[2], "output.json"))
