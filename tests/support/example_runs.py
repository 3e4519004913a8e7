"""Running an example system directly, with no sandbox."""

import os
import subprocess

from blindscore.registry import get_task


def run_example(task, name, language, input_folder, output_folder, *, folder=None, **variables):
    """Run its command as a backend would, and return the finished process."""
    example = next(example for example in get_task(task).examples() if example.name == name)
    output_folder.mkdir(parents=True, exist_ok=True)
    environment = {
        "PATH": os.pathsep.join([os.defpath, os.environ["PATH"]]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "language": language,
        "inputDataset": str(input_folder),
        "outputDir": str(output_folder),
        **variables,
    }
    return subprocess.run(
        ["sh", "-c", example.command],
        cwd=folder or example.folder,
        env=environment,
        capture_output=True,
        text=True,
    )
