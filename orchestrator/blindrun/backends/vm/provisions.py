"""What a team's VM is given beside its data: the resources, and the means to rehearse a run.

None of it is on the VM's own disk, so a VM of any age gets it at its next start.
"""

import shutil
from importlib.resources import files
from pathlib import Path

from msgspec import Struct

from blindrun.backends.images.recipes import recipe
from blindrun.backends.vm.disks import Disk

RESOURCES = "resources"
"""The folder of /data on which start-development.sh mounts them."""


class Provisions(Struct, frozen=True, kw_only=True):
    """The content of `files` joins the seed disk. `resources` is the disk after it.

    They are not on the seed disk, which each VM has to itself, and which takes no file over 4 GB.
    """

    files: Path | None = None
    resources: Disk | None = None


def write_tools(target: Path) -> None:
    """`blindrun-try`, and this very scorer. The plan that they follow is the caller's to add."""
    target.mkdir()
    shutil.copyfile(recipe("vm/rehearse.py"), target / "blindrun-try")
    (target / "blindrun-try").chmod(0o755)
    shutil.copyfile(recipe("vm/rehearse_score.py"), target / "rehearse_score.py")
    for package in ("blindscore", "charset_normalizer"):
        shutil.copytree(str(files(package)), target / package, ignore=_not_for_scoring)
    # This one has no form in pure Python, so it serves only a guest whose Python is like ours.
    shutil.copytree(str(files("msgspec")), target / "compiled/msgspec", ignore=_caches)


_caches = shutil.ignore_patterns("__pycache__")


def _not_for_scoring(folder: str, names: list[str]) -> list[str]:
    """The samples' data stays out, as it holds the labels of the demo's blind sets."""
    if Path(folder).name == "samples":
        return [name for name in names if not name.endswith(".py")]
    return [name for name in names if name in ("__pycache__", "examples") or name.endswith(".so")]
