"""Systems to start from, by task. Their folders are in examples/."""

from pathlib import Path

from blindscore.task import Example

_FOLDERS = Path(__file__).with_name("examples")


def _trivial(short: str, about: str) -> Example:
    return Example(
        name=f"trivial-{short}",
        folder=_FOLDERS / "trivial",
        command=f'python3 trivial.py {short} "$inputDataset" "$outputDir"',
        about=about,
        baseline=True,
    )


_TRAINABLE = Example(
    name="trainable-multilingual",
    folder=_FOLDERS / "trainable",
    command='python -m multilingual.run "$task" "$corpus" "$modelDir" "$inputDataset" "$outputDir"',
    about="Learns one model from the training sets of all corpora, with scikit-learn",
    in_demo=False,
)
EXAMPLES = {
    "disrpt-seg": (
        _trivial("seg", "Starts a unit at each sentence, and after punctuation"),
        _TRAINABLE,
    ),
    "disrpt-conn": (_trivial("conn", "Marks a few common conjunctions"), _TRAINABLE),
    "disrpt-rel": (_trivial("rel", "Calls every relation an elaboration"), _TRAINABLE),
}
