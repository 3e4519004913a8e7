import pytest

from support.package_index import Builder, PackageIndex


@pytest.fixture
def index():
    with PackageIndex() as index:
        yield index


@pytest.fixture
def elsewhere():
    """A server that is not allowed."""
    with PackageIndex() as index:
        yield index


@pytest.fixture
def builder(tmp_path, index):
    return Builder(tmp_path, index.settings())
