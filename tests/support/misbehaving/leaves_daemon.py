"""Leaves a process in a session of its own, which keeps the log open."""

import os
import time
from pathlib import Path

ready, tell = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.write(tell, b".")
        time.sleep(120)
    os._exit(0)
os.read(ready, 1)
Path(os.environ["TIRA_OUTPUT_DIR"], "output.json").write_text("{}")
