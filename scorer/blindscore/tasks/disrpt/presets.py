"""DISRPT's five boards, and the datasets of a release."""

from pathlib import Path

from blindscore.problems import Reading
from blindscore.task import BoardPlan, Preset, SampleDataset
from blindscore.tasks.disrpt.files import RELATIONS, find_splits, tasks_of
from blindscore.tasks.disrpt.gold import language_of
from blindscore.tasks.disrpt.tags import CONNECTIVES, SEGMENTS


def find_datasets(release: Path, *, public: bool = True) -> list[SampleDataset]:
    """Every edition has published its test gold."""
    return [
        SampleDataset(
            name=split.name,
            path=next(iter(split.files.values())),
            tasks=tasks_of(split, Reading()),
            language=language_of(split.corpus),
            role="train" if split.part == "train" else "dev" if split.part == "dev" else "blind",
            public=public,
        )
        for split in find_splits(release)
    ]


def write_samples(folder: Path) -> list[SampleDataset]:
    """Write a small release. Its texts are made up and model-labelled."""
    from blindscore.tasks.disrpt.samples.release import write_release

    write_release(folder)
    return find_datasets(folder, public=False)


_WORD_BOARDS = (
    BoardPlan(
        name=f"{short}-{given}",
        title=f"{title}, {given}",
        task=scheme.task,
        language="",
        inputs={"treebanked": given == "treebanked"},
        aggregate="mean",
    )
    for short, title, scheme in (
        ("seg", "Segmentation", SEGMENTS),
        ("conn", "Connective detection", CONNECTIVES),
    )
    for given in ("plain", "treebanked")
)
PRESET = Preset(
    name="disrpt",
    boards=(
        *_WORD_BOARDS,
        BoardPlan(
            name="rel",
            title="Relation classification",
            task=RELATIONS,
            language="",
            aggregate="mean",
        ),
    ),
    write_samples=write_samples,
    find_datasets=find_datasets,
    pages=Path(__file__).with_name("pages"),
)
