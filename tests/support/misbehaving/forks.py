"""Starts the given number of children, and fails if it cannot."""

import os
import sys
import time
from pathlib import Path

for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        time.sleep(60)
        os._exit(0)
time.sleep(float(sys.argv[2]))
Path(os.environ["TIRA_OUTPUT_DIR"], "output.json").write_text("{}")
