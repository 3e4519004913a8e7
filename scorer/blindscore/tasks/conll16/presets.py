"""The boards of the CoNLL-2016 task, its made-up sample data, and systems to start from."""

from pathlib import Path

from blindscore.task import BoardPlan, Example, Preset, SampleDataset
from blindscore.tasks.conll16.senses import SENSES

_TASKS = {"main": "conll16", "sense": "conll16-sense"}
_LANGUAGES = {"en": "English", "zh": "Chinese"}
_TITLES = {"main": "discourse parsing", "sense": "sense classification"}
_FOLDERS = Path(__file__).with_name("examples")
_ARGUMENTS = '"$language" "$inputDataset" "$outputDir"'

_FAILING = Example(
    name="failing",
    folder=_FOLDERS / "failing",
    command='python3 peek.py "$inputDataset" "$outputDir"',
    about="Crashes, because it reads the gold, which no run is given",
)
_TRAINABLE = Example(
    name="trainable-parser",
    folder=_FOLDERS / "trainable",
    command='python -m shallow.run "$task" "$modelDir" "$inputDataset" "$outputDir"',
    about="Learns connectives, arguments and senses from the training set, with scikit-learn",
    in_demo=False,
)
EXAMPLES = {
    "conll16": (
        Example(
            name="adjacent-sentences",
            folder=_FOLDERS / "adjacent_sentences",
            command=f"python3 adjacent.py {_ARGUMENTS}",
            about="Links each sentence to the next",
            baseline=True,
        ),
        Example(
            name="rule-parser",
            folder=_FOLDERS / "rule_based",
            command=f"python3 -m discourse.parse {_ARGUMENTS}",
            about="Finds connectives, and their arguments in the parse tree",
        ),
        _TRAINABLE,
        _FAILING,
    ),
    "conll16-sense": (
        Example(
            name="frequent-sense",
            folder=_FOLDERS / "frequent_sense",
            command=f"python3 frequent.py {_ARGUMENTS}",
            about="Gives every relation the most frequent sense",
            baseline=True,
        ),
        Example(
            name="sense-classifier",
            folder=_FOLDERS / "rule_based",
            command=f"python3 -m discourse.classify {_ARGUMENTS}",
            about="Names senses from connectives and cue words",
        ),
        _TRAINABLE,
        _FAILING,
    ),
}


def write_samples(folder: Path) -> list[SampleDataset]:
    """Write a dev and a blind set for each language. They are made up and model-labelled."""
    from blindscore.tasks.conll16.samples.dataset import write_sample

    datasets = [
        SampleDataset(
            name=f"{language}-{role}",
            path=folder / f"{language}-{role}",
            tasks=tuple(_TASKS.values()),
            language=language,
            role=role,
        )
        for language in SENSES
        for role in ("dev", "blind")
    ]
    for dataset in datasets:
        write_sample(dataset.language, dataset.role, dataset.path)
    return datasets


_BOARDS = tuple(
    BoardPlan(
        name=f"{language}-{short}-{track}",
        title=f"{_LANGUAGES[language]} {_TITLES[short]}, {track} track",
        task=task,
        language=language,
        track=track,
    )
    for language in SENSES
    for short, task in _TASKS.items()
    for track in ("closed", "open")
)
PRESET = Preset(
    boards=_BOARDS, write_samples=write_samples, pages=Path(__file__).with_name("pages")
)
