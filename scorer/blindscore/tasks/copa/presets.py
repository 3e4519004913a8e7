"""The boards of COPA and COPAL-ID, their made-up sample data, and systems to start from."""

import shutil
from functools import partial
from pathlib import Path

from blindscore.task import BoardPlan, Example, Preset, SampleDataset
from blindscore.tasks.copa.variants import VARIANTS

_HERE = Path(__file__).parent
_PAGES = _HERE / "pages"
_FOLDERS = '"$inputDataset" "$outputDir"'

EXAMPLES = (
    Example(
        name="always-first",
        folder=_HERE / "examples" / "always_first",
        command=f"python3 first.py {_FOLDERS}",
        about="Always chooses the first alternative",
        baseline=True,
    ),
    Example(
        name="word-association",
        folder=_HERE / "examples" / "word_association",
        command=f"python3 associate.py {_FOLDERS}",
        about="Chooses the alternative whose words go best with the premise's",
    ),
    Example(
        name="log-likelihood",
        folder=_HERE / "examples" / "log_likelihood",
        command=f'python3 choose.py "$language" {_FOLDERS}',
        about="Asks a small Hugging Face model, with PyTorch and transformers",
        in_demo=False,
    ),
)


def _write_samples(boards: list[BoardPlan], suffix: str, folder: Path) -> list[SampleDataset]:
    """A dev and a blind set for each board."""
    folder.mkdir(parents=True, exist_ok=True)
    datasets = []
    for board in boards:
        for role in ("dev", "blind"):
            name = f"{board.variant or board.language}-{role}"
            path = folder / (name + suffix)
            shutil.copyfile(_HERE / "samples" / path.name, path)
            datasets.append(
                SampleDataset(
                    name=name,
                    path=path,
                    tasks=(board.task,),
                    language=board.language,
                    role=role,
                    variant=board.variant,
                )
            )
    return datasets


_COPA = [BoardPlan(name="copa-en", title="COPA in English", task="copa", language="en")]
_COPAL_ID = [
    BoardPlan(
        name=f"copal-id-{variant}",
        title=f"COPAL-ID in {variant} Indonesian",
        task="copal-id",
        language="id",
        variant=variant,
    )
    for variant in VARIANTS
]
COPA = Preset(
    boards=tuple(_COPA), write_samples=partial(_write_samples, _COPA, ".jsonl"), pages=_PAGES
)
COPAL_ID = Preset(
    boards=tuple(_COPAL_ID), write_samples=partial(_write_samples, _COPAL_ID, ".csv"), pages=_PAGES
)
