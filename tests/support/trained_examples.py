"""Training and running an example by its blindrun.toml, on this Python and with no sandbox."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path


def run_step(folder, step, **variables):
    """`step` is "train" or "command". Any message on standard error, even a warning, fails."""
    command = tomllib.loads((folder / "blindrun.toml").read_text())[step]
    Path(variables["modelDir" if step == "train" else "outputDir"]).mkdir(parents=True)
    environment = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "OMP_NUM_THREADS": "1",
        **{name: str(value) for name, value in variables.items()},
    }
    done = subprocess.run(
        ["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
