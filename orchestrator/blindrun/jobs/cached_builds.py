"""Building a system's environment and models on its author's machine, each once."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event

import msgspec

from blindrun.backends.images.cache import build_once, cache_folder
from blindrun.backends.interface import BackendError, Mount
from blindrun.environments.build import build_layer, resolve
from blindrun.environments.context import BuildContext, BuildFailed
from blindrun.environments.isolation import require_bubblewrap
from blindrun.environments.lock import Layer, Lock
from blindrun.environments.recipe import Wanted, read_recipe
from blindrun.environments.settings import BuildSettings
from blindrun.jobs.system_file import SystemFile
from blindrun.storage.store import Store


def built_mounts(
    folder: Path, described: SystemFile, settings: BuildSettings, log: Callable[[str], None]
) -> dict[Mount, Path]:
    wanted = Wanted(described.environment, described.python, described.models)
    recipe = read_recipe(folder, wanted, settings)
    if recipe.conda:
        _require_builder()
    root = cache_folder() / "builds"
    deadline = time.monotonic() + settings.time
    context = BuildContext(settings, root / "downloads", log, Event(), deadline)

    def write_lock(file: Path) -> None:
        file.write_bytes(msgspec.json.encode(resolve(recipe, folder, context)))

    lock_file = build_once(root / "locks" / f"{recipe.key}.json", write_lock)
    store = Store(root / "store")
    try:
        lock = msgspec.json.decode(lock_file.read_bytes(), type=Lock)
        digests = {one.name: _kept(lock, one, folder, store, context) for one in lock.layers}
    except (BuildFailed, msgspec.DecodeError):
        # An index may have replaced a file, so the next attempt chooses anew.
        lock_file.unlink(missing_ok=True)
        raise
    return {Mount(name=name, digest=one): store.path(one) for name, one in digests.items()}


def _require_builder() -> None:
    try:
        require_bubblewrap()
    except BackendError as error:
        raise BackendError(
            f"this machine cannot build the system's environment: {error}\n"
            "Rehearse on Linux (WSL will do) with bubblewrap, or `submit` the system and `run` it "
            "on a dev set: the competition's machine then builds it"
        ) from None


def _kept(lock: Lock, layer: Layer, folder: Path, store: Store, context: BuildContext) -> str:
    """The layer's digest, once it lies whole in the store."""

    def build(file: Path) -> None:
        with store.staging.temporary() as scratch:
            (scratch / "layer").mkdir()
            build_layer(lock, layer, folder, scratch / "layer", context)
            staged = store.stage_pooled(scratch / "layer")
            store.keep(staged)
        file.write_text(staged.digest)

    pointer = store.objects.with_name("layers") / layer.key
    if pointer.exists() and (not pointer.read_text() or store.fault(pointer.read_text())):
        pointer.unlink(missing_ok=True)
    return build_once(pointer, build).read_text()
