"""Choosing one format among the copies of its weights that a model's repository holds."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

# Best first. Other .bin and .pt files are parts of a model, not copies of it, and are kept.
_FORMATS = (
    r".*\.safetensors",
    r"(.*pytorch_model.*|adapter_model)\.bin|(model|consolidated.*)\.pth?",
    r".*\.(h5|keras)",
    r".*\.msgpack",
    r".*\.onnx([._]data.*)?",
    r".*\.gguf",
    r".*\.ckpt(\..*)?|.*\.nemo",
    r"openvino_.*\.(bin|xml)",
    r".*\.(tflite|ot|mlmodel)",
)
_EXPORTS = re.compile(r"(onnx|openvino|coreml|original|metal|gguf|tflite|checkpoint-\d+)/", re.I)
_VARIANT = re.compile(r"[._](b?fp?16|fp32|non_ema|quantized|u?int8|q\d\w*|bnb4|O\d)(?=[.-])")


def one_format(files: Iterable[str]) -> tuple[str, ...]:
    """Each folder keeps its best format, since the parts of one model may differ in theirs."""
    names = sorted(files)
    main = [name for name in names if not _EXPORTS.match(name)]
    if any(_format(name) is not None for name in main):
        names = main
    else:
        best = min((rank for name in names if (rank := _format(name)) is not None), default=None)
        names = [name for name in names if _format(name) in (None, best)]
    best_in: dict[PurePosixPath, int] = {}
    for name in names:
        if (rank := _format(name)) is not None:
            folder = PurePosixPath(name).parent
            best_in[folder] = min(rank, best_in.get(folder, rank))
    kept = {n for n in names if _format(n) in (None, best_in.get(PurePosixPath(n).parent))}
    return tuple(name for name in names if name in kept and not _is_second_copy(name, kept))


def _format(path: str) -> int | None:
    name = re.sub(r"\.index(\.\w+)?\.json$", "", PurePosixPath(path).name)
    return next((rank for rank, form in enumerate(_FORMATS) if re.fullmatch(form, name)), None)


def _is_second_copy(name: str, files: set[str]) -> bool:
    if _format(name) is None:
        return False
    if name.startswith("consolidated"):
        return bool(files & {"model.safetensors", "model.safetensors.index.json"})
    plain = _VARIANT.sub("", name)
    return plain != name and plain in files
