import pytest

from blindrun.competition.access import Refused
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.teams.csv_import import import_teams
from blindrun.competition.teams.registration import Application, approve, register
from blindrun.competition.teams.teams import add_team, list_teams, replace_token
from blindrun.competition.teams.tokens import authenticate
from blindscore import InputError
from support.contest import ORGANIZER

EXPECTED = [("=1+1", "a@example.org"), ("Tübingen, NLP", ""), ("北京", "b@example.org")]


@pytest.fixture
def comp(tmp_path):
    return create_competition(tmp_path / "c")


def imported(comp, data):
    path = comp.folder.parent / "teams.csv"
    path.write_bytes(data)
    return import_teams(comp, ORGANIZER, path)


@pytest.mark.parametrize(
    "data",
    [
        'team,email\n=1+1,a@example.org\n"Tübingen, NLP",\n北京,b@example.org'.encode(),
        "Sign-ups;;\r\n;;\r\nName;Team Name;E-Mail\r\nx;=1+1;a@example.org\r\n;;\r\n"
        "y; Tübingen,  NLP ;\r\nz;北京;b@example.org\r\n".encode("utf-8-sig"),
        "TEAM\tContact\n=1+1\ta@example.org\nTübingen, NLP\n北京\tb@example.org\n".encode("utf-16"),
        '```\nteam,email\n=1+1,a@example.org\n"Tübingen, NLP",\n北京,b@example.org\n```'.encode(),
    ],
    ids=["clean", "excel", "unicode text", "pasted from a chat"],
)
def test_a_sheet_as_people_save_it_gives_the_same_teams(comp, data):
    imported(comp, data)
    assert [(team.name, team.contact) for team in list_teams(comp, ORGANIZER)] == EXPECTED


def test_one_bad_row_adds_no_team(comp):
    with pytest.raises(InputError, match="line 3: a team needs a name"):
        imported(comp, b"team,email\na,\n,x@example.org\n")
    assert list_teams(comp, ORGANIZER) == []


def test_importing_again_adds_only_the_new_teams(comp):
    [first] = imported(comp, b"team\na\n").added
    again = imported(comp, b"team\nA\nb\nb\n")
    assert [new.name for new in again.added] == ["b"]
    assert len(again.warnings) == 2
    assert authenticate(comp, first.token).name == "a"


@pytest.mark.parametrize("twin", ["TEAM  ONE", "ｔｅａｍ one"])
def test_names_that_look_alike_are_one_name(comp, twin):
    add_team(comp, ORGANIZER, "Team One")
    with pytest.raises(Refused, match="already"):
        add_team(comp, ORGANIZER, twin)


def test_a_token_is_stored_only_as_a_hash_and_dies_when_replaced(comp):
    old = add_team(comp, ORGANIZER, "a").token
    new = replace_token(comp, ORGANIZER, "a").token
    assert (authenticate(comp, old), authenticate(comp, new).name) == (None, "a")
    stored = b"".join(path.read_bytes() for path in comp.folder.glob("*.sqlite*"))
    assert b"revoked token" in stored
    assert new.encode() not in stored


def test_a_waiting_request_that_is_taken_for_a_team_gets_a_remedy(comp):
    settings = comp.folder / "competition.toml"
    settings.write_text(
        settings.read_text().replace('registration = "closed"', 'registration = "approval"')
    )
    comp = Competition(comp.folder)
    register(comp, Application(team="Ada", email="ada@example.org"))
    with pytest.raises(InputError, match="`team approve`"):
        replace_token(comp, ORGANIZER, "Ada")
    add_team(comp, ORGANIZER, "ada")
    with pytest.raises(Refused, match="'ada'; rename or remove it"):
        approve(comp, ORGANIZER, "Ada")
