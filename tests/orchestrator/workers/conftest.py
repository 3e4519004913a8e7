import pytest


@pytest.fixture
def contest(sandboxed):
    return sandboxed
