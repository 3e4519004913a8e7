"""Where things are on the machine that runs the tests."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared"

NO_SHARED = "there is no ../shared folder with the corpora"
NO_HISTORY = "this checkout lacks the commit of a release"
NO_DOCKER = "there is no Docker engine"
