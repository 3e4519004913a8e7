"""Finding the files CORPUS_SPLIT.KIND of a dataset, of a release, and of a folder of outputs."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from blindscore.problems import InputError, Place, Reading
from blindscore.reading.folders import find_file, is_litter
from blindscore.reading.text import read_chunks, read_utf8
from blindscore.task import CorpusFiles
from blindscore.tasks.disrpt.tags import SCHEMES

WORD_KINDS = ("tok", "conllu")
KINDS = (*WORD_KINDS, "rels")
SPLITS = ("train", "dev", "test")
RELATIONS = "disrpt-rel"

_NAME = re.compile(rf"(\w[\w.-]*)_({'|'.join(SPLITS)})\.({'|'.join(KINDS)})(?:\.gz)?")
_NAMING = "named like eng.rst.gum_test.tok, .conllu or .rels"
_DEEPEST_WRAPPING = 4


class Split(Struct, frozen=True):
    """`files` goes by kind."""

    corpus: str
    part: str
    files: dict[str, Path]

    @property
    def name(self) -> str:
        return f"{self.corpus}_{self.part}"


def corpus_of(file: Path) -> str | None:
    match = _NAME.fullmatch(file.name)
    return match[1] if match else None


def kind_of(file: Path) -> str:
    return file.name.lower().removesuffix(".gz").rpartition(".")[2]


def find_split(source: Path) -> Split:
    """The split that a file belongs to, or the only one in a folder."""
    if source.is_dir():
        splits = find_splits(source)
        if len(splits) > 1:
            names = ", ".join(split.name for split in splits[:6]) + ", ..." * (len(splits) > 6)
            raise InputError(f"{source}: holds several datasets ({names}); give a file of one")
        return splits[0]
    match = _NAME.fullmatch(source.name)
    if match is None:
        raise InputError(f"{source}: the name must give the corpus and split; have it {_NAMING}")
    beside = {kind: find_file(source.parent, [f"{match[1]}_{match[2]}.{kind}"]) for kind in KINDS}
    beside[match[3]] = source
    return Split(match[1], match[2], {kind: file for kind, file in beside.items() if file})


def find_splits(top: Path) -> list[Split]:
    """Those in a folder and its subfolders. Only if there are none does it look deeper."""
    if not top.is_dir():
        raise InputError(f"{top}: is not a folder")
    level = _children([top])
    for _ in range(_DEEPEST_WRAPPING):
        below = _children(level)
        if splits := _splits_among([*level, *below]):
            return splits
        level = below
    raise InputError(f"{top}: holds no file {_NAMING}")


def tasks_of(split: Split, reading: Reading) -> tuple[str, ...]:
    """By its tags. A file with none counts for both tasks, which refuse it in plain words."""
    file = next((split.files[kind] for kind in WORD_KINDS if kind in split.files), None)
    tasks: list[str] = []
    if file:
        try:
            start = next(read_chunks(file, reading.limits), b"")
            tasks = _tagged_for(start) or _tagged_for(read_utf8(file, reading))
        except InputError:
            tasks = []
        tasks = tasks or [scheme.task for scheme in SCHEMES]
    return (*tasks, RELATIONS) if "rels" in split.files else tuple(tasks)


def pair_corpora(
    gold: Path, output: Path, task: str, kinds: tuple[str, ...], reading: Reading
) -> dict[str, CorpusFiles]:
    splits = find_splits(gold)
    near = _children([output])
    near += _children(near)
    part = _part_to_score(splits, near, kinds)
    splits = [split for split in splits if split.part == part]
    if not (splits := [split for split in splits if task in tasks_of(split, reading)]):
        raise InputError(f"{gold}: holds no {part} set for the task {task}")
    pairs, kinds_found = {}, set()
    for split in splits:
        found = _outputs_for(split, output, kinds, alone=len(splits) == 1)
        kinds_found |= set(map(kind_of, found))
        preferred = (*map(kind_of, found), *kinds)
        truth = next(split.files[kind] for kind in preferred if kind in split.files)
        names = f"{split.name}.{kinds[0]} or {split.corpus}/output.{kinds[0]}"
        fault = f"{output}: has no output for {split.corpus}; add one, such as {names}"
        for first, second in pairwise(found):
            # One of them is often the gold or the input, in a copy of the corpus's folder.
            if kind_of(first) == kind_of(second):
                found, fault = [], f"either of {first} and {second} could be the output; keep one"
        pairs[split.corpus] = (
            CorpusFiles(truth, found[0]) if found else CorpusFiles(truth, None, fault)
        )
    if len(kinds_found) > 1:
        message = "holds both .tok and .conllu outputs; where a corpus has both, the .tok is scored"
        remedy = "Plain and treebanked are ranked apart, so give each a folder of its own."
        reading.warn("mixed kinds", Place(message, str(output)), remedy)
    return pairs


def _outputs_for(split: Split, output: Path, kinds: tuple[str, ...], *, alone: bool) -> list[Path]:
    """In the order of `kinds`. An input is named for the test set, whatever its split."""

    def named(name: str, *folders: Path) -> list[Path]:
        return [file for folder in folders if (file := find_file(folder, [name]))]

    both, found = (output / split.corpus, output), []
    for kind in kinds:
        found += named(f"{split.name}.{kind}", *both) or named(f"{split.corpus}_test.{kind}", *both)
        found += named(f"output.{kind}", *(both if alone else both[:1]))
    return found


def _part_to_score(splits: list[Split], outputs: list[Path], kinds: tuple[str, ...]) -> str:
    """The latest split that the outputs are named for, or else the gold's latest."""
    parts = [part for part in reversed(SPLITS) if any(split.part == part for split in splits)]
    matches = (_NAME.fullmatch(file.name) for file in outputs)
    named = {match[2] for match in matches if match and match[3] in kinds}
    return next((part for part in parts if part in named), parts[0])


def _tagged_for(data: bytes) -> list[str]:
    return [
        scheme.task
        for scheme in SCHEMES
        if any(tag.encode() in data for tag in scheme.meanings if not tag.endswith("=O"))
    ]


def _children(paths: Iterable[Path]) -> list[Path]:
    folders = (path for path in paths if path.is_dir())
    return [path for one in folders for path in sorted(one.iterdir()) if not is_litter(path.name)]


def _splits_among(paths: Iterable[Path]) -> list[Split]:
    splits: dict[tuple[str, int], Split] = {}
    for path in paths:
        if match := _NAME.fullmatch(path.name):
            corpus, part, kind = match.groups()
            split = splits.setdefault((corpus, SPLITS.index(part)), Split(corpus, part, {}))
            if (first := split.files.setdefault(kind, path)).parent != path.parent:
                raise InputError(f"{first} and {path} are the same dataset; give a folder with one")
    return [splits[key] for key in sorted(splits)]
