import pytest

from blindrun.competition.access import NotFound, Refused
from blindrun.competition.names import web_address
from blindrun.competition.rankings.release import release
from blindrun.competition.records.systems import EntryRequest
from blindrun.competition.submissions.descriptions import Describing
from blindrun.competition.submissions.systems import describe, enter
from blindrun.competition.teams import teams
from blindscore.problems import InputError
from support.contest import BOARD, COPY_ANSWERS, ORGANIZER

PAPER = "https://example.org/2027.task-1.2/?a=1&b=2#top"


def test_a_row_tells_what_its_team_said_and_the_team_can_change_that_after_the_release(contest):
    comp = contest.comp
    teams.add_team(comp, ORGANIZER, "ada", affiliation="Uni <b>")
    contest.submit("ada", description=" A parser,\r\nwith rules. ")
    contest.run("blind")
    release(comp, ORGANIZER)
    ada, bo = contest.team("ada"), contest.team("bo")
    [before] = contest.standing(bo).rows
    assert (before.affiliation, before.description) == ("Uni <b>", "A parser, with rules.")

    describe(comp, ada, Describing(system="sys", paper=PAPER))
    [row] = contest.standing(bo).rows
    assert (row.description, row.paper, row.score) == (before.description, PAPER, before.score)
    with pytest.raises(NotFound):
        describe(comp, bo, Describing(system="ada/sys", description="theirs"))
    describe(comp, ORGANIZER, Describing(system="ada/sys", description=""))
    assert contest.standing(bo).rows[0].description == ""
    teams.disqualify(comp, ORGANIZER, "ada", "late")
    with pytest.raises(Refused, match="disqualified"):
        describe(comp, ada, Describing(system="sys", description="again"))


def test_a_description_follows_its_system_to_another_board_and_can_differ_there(contest):
    contest.submit("ada", description="Rules.", paper=PAPER)
    ada, other = contest.team("ada"), "en-main-closed"
    enter(contest.comp, ada, "sys", EntryRequest(boards=(other,), command=COPY_ANSWERS))
    view = describe(contest.comp, ada, Describing(system="sys", boards=(other,), description="B"))
    said = {entry.board: (entry.description, entry.paper) for entry in view.entries}
    assert said == {BOARD: ("Rules.", PAPER), other: ("B", PAPER)}
    for wrong, message in [
        ({"paper": "javascript:alert(1)"}, "starts with https://"),
        ({"description": "\x1b[2J"}, "control character"),
        ({"description": "x" * 1001}, "at most 1,000"),
    ]:
        with pytest.raises(InputError, match=message):
            contest.submit("ada", **wrong)


@pytest.mark.parametrize(
    "link",
    [
        "data:text/html,x",
        "//example.org",
        "example.org/paper.pdf",
        "https://",
        "https://trusted.org@example.org/",
        'https://example.org/"onclick="x',
        "https://example.org/a b",
        "https://example.org/\u202efdp.exe",
        "httpſ://example.org",
    ],
)
def test_a_link_is_a_plain_web_address(link):
    with pytest.raises(InputError):
        web_address(link, "the link")
