"""Counting a system's parameters, for a board with `max_parameters`."""

import stat
from math import prod
from pathlib import Path

import msgspec
from msgspec import Struct

from blindrun.competition.access import Refused
from blindrun.competition.config.settings import Board
from blindrun.competition.records.systems import Parameters
from blindrun.environments.lock import Lock
from blindrun.storage.folders import walk
from blindscore.units import MB

# The safetensors format allows a header of 100 MB. The largest real ones are far below this.
_LARGEST_HEADER = 16 * MB
_MOST_DIMENSIONS = 16
_OTHER_WEIGHTS = (
    *(".bin", ".ckpt", ".gguf", ".h5", ".joblib", ".keras", ".msgpack"),
    *(".npy", ".npz", ".onnx", ".pickle", ".pkl", ".pt", ".pth"),
)


class _Tensor(Struct):
    shape: tuple[int, ...]


def count_parameters(folder: Path) -> Parameters:
    """Counted only if it has weights, and all of them are safetensors files that can be read."""
    names = [name for name, status in walk(folder) if stat.S_ISREG(status.st_mode)]
    counts = [_in_file(folder / name) for name in names if name.endswith(".safetensors")]
    unread = None in counts or any(name.endswith(_OTHER_WEIGHTS) for name in names)
    return Parameters(sum(filter(None, counts)), bool(counts) and not unread)


def system_parameters(folder: Path | None, lock: Lock | None, declared: int | None) -> Parameters:
    """Those of its folder and its hub models together, or what it declares if that is more."""
    models = [model.parameters for model in lock.models] if lock else []
    own = count_parameters(folder) if folder else Parameters()
    number = own.number + sum(filter(None, models))
    has_other_weights = not own.counted and (folder is None or _has_weights(folder))
    counted = number > 0 and None not in models and not has_other_weights
    return Parameters(number, counted) if number >= (declared or 0) else Parameters(declared or 0)


def why_too_large(board: Board | None, size: Parameters) -> str | None:
    if board and board.max_parameters and size.number > board.max_parameters:
        return (
            f"{board.name} allows {board.max_parameters:,} parameters, but this has {size.number:,}"
        )
    return None


def check_size(board: Board, size: Parameters) -> None:
    if excess := why_too_large(board, size):
        raise Refused(excess)


def _has_weights(folder: Path) -> bool:
    return any(name.endswith((".safetensors", *_OTHER_WEIGHTS)) for name, _ in walk(folder))


def _in_file(path: Path) -> int | None:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        try:
            header = msgspec.json.decode(
                file.read(min(length, _LARGEST_HEADER)), type=dict[str, msgspec.Raw]
            )
            header.pop("__metadata__", None)
            shapes = [msgspec.json.decode(one, type=_Tensor).shape for one in header.values()]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None
    if any(len(shape) > _MOST_DIMENSIONS or min(shape, default=0) < 0 for shape in shapes):
        return None
    return min(sum(map(prod, shapes)), 2**62)
