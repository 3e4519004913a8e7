"""Choosing conda packages and unpacking them, which runs none of their code."""

import json
import os
import re
import sys
from pathlib import Path, PurePosixPath
from typing import Any

from packaging.version import Version

from blindrun.backends.interface import BackendError
from blindrun.environments import download
from blindrun.environments.context import BuildContext, BuildFailed, run, scratch
from blindrun.environments.lock import PREFIX, Package, python_among
from blindrun.environments.origins import origin_of, redacted
from blindrun.environments.platforms import GLIBC_MINOR, conda_platform
from blindrun.environments.recipe import Recipe
from blindrun.storage.folders import remove
from blindscore.units import counted

_VIRTUAL = {"__unix": "0", "__linux": "5.10", "__glibc": f"2.{GLIBC_MINOR}"}
_CUDA = {"__cuda": "12.9"}
# An export lists these too, at the versions of its own system and channel. Whatever needs one of
# them brings it in again.
_RUNTIME = re.compile(
    r"_.*|lib(?!rosa|svm|linear|sass|clang$).*|(vc|vs)\d*(_.*)?|vcomp.*|ucrt|m2w64-.*|msys2-.*"
    r"|ld_impl_.*|(llvm|intel)-openmp|(lib)?blas|mkl.*|tbb|bzip2|ca-certificates|expat|icu|ncurses"
    r"|openssl|readline|sqlite|tk|tzdata|xz|zlib|zstd|xorg-.*|python_abi|pthread-stubs"
    r"|appnope|pyobjc.*|pywin.*|win_inet_pton|wincertstore|winpty"
)


def needs_pip(python: str) -> bool:
    """uv cannot install for a Python this old."""
    return Version(python).release < (3, 8)


def solve(recipe: Recipe, context: BuildContext) -> tuple[Package, ...]:
    context.log(f"Choosing conda packages for {', '.join(recipe.conda[:5])}"[:200])
    packages = _solve(recipe, list(recipe.conda), context)
    python = python_among(packages)
    if python and recipe.requirements and needs_pip(python):
        packages = _solve(recipe, [*recipe.conda, "pip"], context)
    return packages


def _solve(recipe: Recipe, specs: list[str], context: BuildContext) -> tuple[Package, ...]:
    origins = [origin_of("channel", label, context.settings) for label in recipe.channels]
    request = {
        "action": "solve",
        "cache": str(context.cache.absolute() / "repodata"),
        "channels": [origin.url for origin in origins],
        "platform": recipe.platform,
        "specs": specs,
        "virtual": _VIRTUAL,
        "may_lack": False,
    }
    answer = _call(request, context)
    if "unsolvable" in answer and recipe.exported:
        kept, libraries = _loosened(specs)
        context.log("The exported builds do not fit here: keeping only their versions")
        if libraries:
            context.log(f"Leaving out, unless another package needs them: {', '.join(libraries)}")
        request |= {"specs": kept, "may_lack": True}
        answer = _call(request, context)
    if "__cuda" in answer.get("unsolvable", ""):
        answer = _call(request | {"virtual": _VIRTUAL | _CUDA}, context)
    if "unsolvable" in answer:
        names = ", ".join(origin.name for origin in origins)
        raise BuildFailed(
            f"{redacted(answer['unsolvable'], context.settings).strip()[:3000]}\n"
            f"Check these names and versions against {names} for {recipe.platform}. "
            "`conda env export --from-history` writes a file that suits any system."
        )
    for name in answer["lacking"]:
        context.log(f"Leaving out {name}, which the channels do not have for Linux")
    packages = []
    for found in sorted(answer["packages"], key=lambda found: found["name"]):
        origin = origins[found.pop("channel")]
        if not found["sha256"]:
            url = f"{origin.url}/{found['file']}"
            found["sha256"] = download.cached(url, origin, found["file"], "", context).name
        packages.append(Package(**found, source="conda", origin=origin.label))
    return tuple(packages)


def _loosened(specs: list[str]) -> tuple[list[str], list[str]]:
    """The specs without their builds, and the names of the system libraries that are left out."""
    kept, libraries = [], []
    for spec in specs:
        name = re.split(r"[=<>!~ ]", spec)[0]
        # A build such as py312_0 marks a Python package, whatever its name.
        if _RUNTIME.fullmatch(name) and not re.fullmatch(r"lib.*=py\w+", spec):
            libraries.append(name)
        else:
            kept.append(re.sub(r"^([\w.+-]+)==?([\w.*+!]+)(=[^=]+)?$", r"\1=\2", spec))
    return kept, libraries


def install(packages: tuple[Package, ...], target: Path, context: BuildContext) -> None:
    """Unpack into `target`, with the paths inside the files set to where a run sees them."""
    with scratch(context) as folder:
        files, spent = [], 0
        for package in packages:
            origin = origin_of("channel", package.origin, context.settings)
            name = PurePosixPath(package.file).name
            url = f"{origin.url}/{package.file}"
            archive = download.cached(url, origin, name, package.sha256, context, spent)
            spent += archive.stat().st_size
            os.link(archive, folder / name)
            files.append(str(folder / name))
        context.log(f"Unpacking {counted(len(files), 'conda package')}")
        request = {
            "action": "install",
            "files": files,
            "target": str(target),
            "cache": str(folder / "unpacked"),
            "platform": conda_platform(),
            "prefix": PREFIX,
        }
        _call(request, context, fills=(folder / "unpacked", target))
    # These records hold paths of this machine.
    remove(target / "conda-meta")


def _call(
    request: dict[str, Any], context: BuildContext, fills: tuple[Path, ...] = ()
) -> dict[str, Any]:
    with scratch(context) as folder:
        answer = folder / "answer"
        code, said = run(
            [sys.executable, "-P", str(Path(__file__).with_name("conda_program.py"))],
            context,
            variables=os.environ,
            given=json.dumps(request | {"answer": str(answer)}).encode(),
            fills=fills,
        )
        if code:
            said = said.replace(str(context.cache.absolute()), "")
            raise BackendError(f"rattler could not {request['action']} the packages: {said}")
        return dict(json.loads(answer.read_text()))
