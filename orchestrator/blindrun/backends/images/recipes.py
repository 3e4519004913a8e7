"""Finding the files of vm_images/."""

from pathlib import Path


def recipe(name: str) -> Path:
    """A wheel has the folder inside the package; a checkout has it at the top."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "vm_images"
    return (installed if installed.is_dir() else package.parents[1] / "vm_images") / name


def listed_packages(name: str) -> list[str]:
    lines = recipe(name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]
