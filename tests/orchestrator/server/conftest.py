import pytest

from support.served import set_up
from support.server import serving


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return set_up(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(served):
    """It runs nothing, and each module has its own."""
    with serving(served.comp.folder, "--jobs", 0) as server:
        yield server


@pytest.fixture
def settings(served):
    """Replaces text in competition.toml for one test."""
    file = served.comp.folder / "competition.toml"
    original = file.read_text()
    yield served.configure
    file.write_text(original)
