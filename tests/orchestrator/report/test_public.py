from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from blindrun.competition.rankings.release import release
from blindrun.competition.teams import teams
from blindrun.report.public import published, published_plots
from support.contest import ORGANIZER
from support.reports import Quiz

BOARD = "copa-en"


@pytest.fixture
def quiz(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.add_dataset("dev", "dev")
    quiz.add_dataset("reference", "test")
    teams.add_team(quiz.comp, ORGANIZER, "ada", "ada@example.org")
    quiz.score("ada", range(30))
    quiz.answer("ada", range(11), "dev")
    quiz.score("bo", range(20))
    return quiz


def test_only_what_was_released_is_published_even_to_an_organizer(quiz):
    assert published(quiz.comp, ORGANIZER, BOARD) is None
    release(quiz.comp, ORGANIZER, status_only=True)
    assert published(quiz.comp, ORGANIZER, BOARD) is None
    release(quiz.comp, ORGANIZER)
    before = published(quiz.comp, ORGANIZER, BOARD)
    assert [row["score"] for row in before.section.ranking.rows] == [0.75, 0.5]
    for secret in (b"example.org", b"0.275", b'"chance"'):
        assert secret not in msgspec.json.encode(before)
    assert (
        published(quiz.comp, ORGANIZER, BOARD, dev=True).section.ranking.rows[0]["dataset:dev"]
        == 0.275
    )

    quiz.answer("ada", range(13), "reference")
    assert published(quiz.comp, ORGANIZER, BOARD).digest == before.digest
    release(quiz.comp, ORGANIZER)
    after = published(quiz.comp, ORGANIZER, BOARD)
    assert after.section.ranking.rows[0]["dataset:reference"] == 0.325
    assert after.digest != before.digest


def test_threads_share_one_drawing_which_outlasts_unrelated_changes(quiz):
    def plots(_=None):
        return published_plots(published(quiz.comp, ORGANIZER, BOARD))

    release(quiz.comp, ORGANIZER)
    first = plots()
    teams.add_team(quiz.comp, ORGANIZER, "newcomer")
    with ThreadPoolExecutor(4) as pool:
        assert all(one is first for one in pool.map(plots, range(4)))
    assert [(plot.name, list(plot.files)) for plot in first] == [
        (name, ["svg"]) for name in ("intervals", "significance", "heat-map")
    ]
    assert b"1. ada" in first[0].files["svg"]
