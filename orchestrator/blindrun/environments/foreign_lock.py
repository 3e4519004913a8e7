"""Checking a lock that was made elsewhere, before anything is built from it."""

import re

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from blindrun.environments.lock import ENVIRONMENT, Lock, Model, Package, environment_key
from blindrun.environments.models import key_of
from blindrun.environments.platforms import conda_platform
from blindscore.problems import InputError

_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_MODEL_LAYER = re.compile(r"hub/models--\w[\w.-]{0,200}", re.ASCII)
_CONDA_FILE = re.compile(r"[\w-]+/([\w.+-]+)-([\w.+!]+)-[\w.+]+\.(conda|tar\.bz2)", re.ASCII)


def check_lock(lock: Lock) -> None:
    """Its names become paths and addresses, and teams share a layer by its key."""
    if lock.packages and lock.platform != conda_platform():
        raise InputError(f"its lock is for {lock.platform[:40]!r}, not for {conda_platform()}")
    faulty = [
        *(f"the package {one.name[:80]!r}" for one in lock.packages if not _is_package(one)),
        *(f"the model {one.name[:80]!r}" for one in lock.models if not _is_model(one)),
        *(f"the path {one[:80]!r}" for one in lock.import_paths if not _stays_inside(one)),
    ]
    model_keys = {key_of(model) for model in lock.models}
    environment = environment_key(lock.platform, lock.packages, lock.import_paths)
    for layer in lock.layers:
        is_model = _MODEL_LAYER.fullmatch(layer.name) and layer.key in model_keys
        if not (is_model or (layer.name, layer.key) == (ENVIRONMENT, environment)):
            faulty.append(f"the layer {layer.name[:80]!r}")
    names, keys = [one.name for one in lock.layers], {one.key for one in lock.layers}
    if len(set(names)) < len(names) or keys != model_keys | {environment for _ in lock.packages}:
        faulty.append("its list of layers")
    if faulty:
        raise InputError(f"its lock is not one that blindrun wrote: see {faulty[0]}")


def _is_package(package: Package) -> bool:
    """The key covers only the file, so the name and version that are installed must follow it."""
    if not (re.fullmatch(r"[0-9a-f]{64}", package.sha256) and _stays_inside(package.file)):
        return False
    try:
        if package.source == "conda":
            match = _CONDA_FILE.fullmatch(package.file)
            if not match or match[1].lower() != package.name:
                return False
            return package.name != "python" or Version(match[2]) == Version(package.version)
        name, version, *_ = parse_wheel_filename(package.file.split("/")[-1])
        wanted = canonicalize_name(package.name, validate=True), Version(package.version)
        return (name, version) == wanted
    except ValueError:
        return False


def _is_model(model: Model) -> bool:
    return bool(
        _NAME.fullmatch(model.name)
        and re.fullmatch(r"[0-9a-f]{40}", model.commit)
        and (model.parameters or 0) in range(2**62)
        and all(map(_stays_inside, (*model.files, *model.refs)))
    )


def _stays_inside(path: str) -> bool:
    return path.isprintable() and not path.startswith("/") and ".." not in path.split("/")
