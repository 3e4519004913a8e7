import pytest

from blindrun.competition.access import Forbidden, Refused
from blindrun.competition.data.datasets import open_data
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.teams.csv_import import import_teams
from blindrun.competition.teams.licences import record_licence, withdraw_licence
from blindrun.competition.teams.teams import list_teams
from blindrun.competition.teams.tokens import issue_token
from blindrun.server.app import create_app
from blindscore import InputError
from support.command import blindrun, blindrun_json
from support.contest import ORGANIZER
from support.route_walk import Call, send


def held(contest):
    return {team.name: team.licences for team in list_teams(contest.comp, ORGANIZER)}


@pytest.mark.slow
def test_a_licence_opens_its_data_until_it_is_withdrawn(contest):
    contest.configure("rules", share_dev_data=True)
    comp, team, here = contest.comp, contest.team("a"), ("-C", contest.folder)
    blindrun(*here, "dataset", "update", "dev", "--licence", "PDTB")
    with pytest.raises(Forbidden, match="only the organizer"):
        record_licence(comp, team, "a", "pdtb")
    blindrun(*here, "team", "licence", "a", "Pdtb")
    assert open_data(comp, team, "dev").is_dir()
    assert blindrun_json(*here, "team", "list")[0]["licences"] == ["pdtb"]
    withdraw_licence(comp, ORGANIZER, "a", "pdtb")
    with pytest.raises(Forbidden, match="pdtb"):
        open_data(comp, team, "dev")
    with pytest.raises(Refused, match="holds no licence"):
        withdraw_licence(comp, ORGANIZER, "a", "pdtb")
    log = blindrun(*here, "audit").stdout
    assert all(text in log for text in ("licence: pdtb", "recorded licence", "withdrew licence"))
    update_dataset(comp, ORGANIZER, "dev", None, licence="")
    assert open_data(comp, team, "dev").is_dir()


def test_a_csv_column_records_licences_also_for_teams_that_exist(contest):
    update_dataset(contest.comp, ORGANIZER, "dev", None, licence="pdtb")
    contest.team("old")
    record_licence(contest.comp, ORGANIZER, "old", "cdtb")
    path = contest.root / "teams.csv"
    path.write_text('Team,License\nold,PDTB\nnew,"pdtb; ptdb"\nbare,none\n')
    imported = import_teams(contest.comp, ORGANIZER, path)
    assert held(contest) == {"bare": (), "new": ("pdtb", "ptdb"), "old": ("cdtb", "pdtb")}
    assert "no dataset or resource needs the licence 'ptdb'" in imported.warnings[0]
    path.write_text("team,licences\nbare,pdtb\nold,(soon)\n")
    with pytest.raises(InputError, match="cannot name a licence"):
        import_teams(contest.comp, ORGANIZER, path)
    assert held(contest)["bare"] == ()


def test_the_teams_page_records_and_withdraws_a_licence(contest):
    update_dataset(contest.comp, ORGANIZER, "dev", None, licence="pdtb")
    page, app = f"/organizer/teams/{contest.team('a').team_id}", create_app(contest.comp)
    token = issue_token(contest.comp, ORGANIZER, "organizer", "me").token

    def after(form):
        calls = [
            Call("POST", "", page + form, (("data", {"licence": "pdtb"}),)),
            Call("GET", "", page),
        ]
        return send(app, [(call, {"authorization": f"Bearer {token}"}) for call in calls])[1].text

    assert "Withdraw pdtb" in after("/licences")
    assert held(contest) == {"a": ("pdtb",)}
    assert "Record pdtb" in after("/licences/withdraw")
    assert held(contest) == {"a": ()}
