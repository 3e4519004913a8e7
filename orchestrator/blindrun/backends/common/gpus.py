"""This machine's NVIDIA GPUs, and which run has which."""

import os
from pathlib import Path


def device_folder() -> Path:
    """Where the device files are. BLINDRUN_DEVICES names a folder of stand-ins."""
    return Path(os.environ.get("BLINDRUN_DEVICES") or "/dev")
