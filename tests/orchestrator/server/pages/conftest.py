import pytest

from blindrun.server.app import create_app
from support.page_reader import Reader
from support.served import set_up


@pytest.fixture
def served(tmp_path):
    """Each test has its own, since most of them change it."""
    return set_up(tmp_path)


@pytest.fixture
def app(served):
    return create_app(served.comp)


@pytest.fixture
def ada(served, app):
    return Reader(app, served.tokens["ada"])


@pytest.fixture
def chair(served, app):
    return Reader(app, served.tokens["organizer"])
