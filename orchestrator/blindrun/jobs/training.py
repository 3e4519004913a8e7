"""How a training job finds its data and leaves its model, in a competition and in `try` alike."""

from collections.abc import Sequence

from blindrun.backends.interface import Mount

MODEL_VARIABLE = "modelDir"


def subfolders(sets: Sequence[tuple[str, str | None]]) -> list[str] | None:
    """The folder of each (name, corpus) in its mount, or None if one set is the mount itself."""
    if len(sets) == 1 and not sets[0][1]:
        return None
    names = [corpus or name for name, corpus in sets]
    return names if len(set(names)) == len(names) else [name for name, _ in sets]


def data_mount(role: str, digest: str) -> Mount:
    return Mount(name=role, digest=digest, variable=f"{role}Dataset")


def model_mount(digest: str) -> Mount:
    return Mount(name="model", digest=digest, variable=MODEL_VARIABLE)
