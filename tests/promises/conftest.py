import pytest

from promises.stored import RELEASES, read_json, unpack


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def tokens(release):
    return read_json(release / "tokens.json")


@pytest.fixture
def folder(release, tmp_path):
    """The competition as the release left it."""
    return unpack(release / "folder.tar.gz", tmp_path / "contest")


@pytest.fixture(autouse=True)
def _apart_from_the_machine(monkeypatch, tmp_path):
    """`doctor` says the same everywhere, and a saved login reaches no other test."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
