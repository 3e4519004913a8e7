"""Holds the given number of megabytes for the given number of seconds, then answers."""

import os
import sys
import time
from pathlib import Path

held = [b"x" * 2**20 for _ in range(int(sys.argv[1]))]
time.sleep(float(sys.argv[2]))
Path(os.environ["TIRA_OUTPUT_DIR"], "output.json").write_text("{}")
