"""Records the installed version as a release. Run it once, at the release's commit:

    PYTHONPATH=tests python -m promises.record SAMPLES /srv/task

SAMPLES holds the made-up `en-dev` and `en-blind` of the conll16 demo, and `en-dev.jsonl` and
`en-blind.jsonl` of the copa demo. The second folder is made and removed; its path is stored in the
database. Then add `commit.txt`, `pages.txt` and `plugin/`, as the earlier releases have them.
"""

import gzip
import json
import os
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from blindscore import __version__
from promises import interface, recipe
from support.command import blindrun_json
from support.server import serving


def pack(folder, archive):
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, ".")


def record(samples, work, release):
    pack(samples, release / "samples.tar.gz")
    with chdir(work):
        do = recipe.Organizer(blindrun_json)
        tokens = recipe.make_competition(do, shutil.copytree(samples, "samples"))
        printed = {
            view: recipe.show("contest", view, blindrun_json) for view in recipe.views("contest")
        }
        pack("contest", release / "folder.tar.gz")
        do("backup", "backup.tar.gz")
        shutil.copyfile("backup.tar.gz", release / "backup.tar.gz")
    (release / "tokens.json").write_text(json.dumps(tokens, indent=2) + "\n")
    (release / "printed.json.gz").write_bytes(gzip.compress(json.dumps(printed).encode()))

    lines = {*interface.commands(), *interface.settings(), *interface.python_names()}
    with serving(work / "contest", "--jobs", 0) as server:
        lines.update(interface.routes(server, tokens["organizer"]))
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(samples, Path(folder, "samples"))
        lines.update(interface.outputs(recipe.tour(folder, copy)))
    (release / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    samples, work = (Path(argument).resolve() for argument in sys.argv[1:])
    release = Path(__file__).resolve().with_name("releases") / __version__
    release.mkdir(exist_ok=True)
    work.mkdir()
    os.environ.update(LOGNAME="chair", XDG_CONFIG_HOME=f"{work}/config")
    os.environ.update(DOCKER_HOST=f"unix://{work}/no-engine")
    try:
        record(samples, work, release)
    finally:
        shutil.rmtree(work)
