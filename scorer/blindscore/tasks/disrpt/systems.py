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


EXAMPLES = {
    "disrpt-seg": (_trivial("seg", "Starts a unit at each sentence, and after punctuation"),),
    "disrpt-conn": (_trivial("conn", "Marks a few common conjunctions"),),
    "disrpt-rel": (_trivial("rel", "Calls every relation an elaboration"),),
}
