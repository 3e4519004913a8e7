"""Two teams with blind scores, on the presets `labels` and `program`."""

import pytest

from support.edited_contest import EditedContest


@pytest.fixture
def labels(tmp_path):
    contest = EditedContest(tmp_path, "labels")
    contest.enter("a", "keywords")
    contest.enter("b", "always-favor")
    contest.run("blind")
    return contest


@pytest.fixture
def program(tmp_path):
    contest = EditedContest(tmp_path)
    contest.enter("a", "vowels")
    contest.enter("b", "always-two")
    contest.run("blind")
    assert contest.scores() == {"a": 0.375, "b": 0.525}
    return contest
