"""Editing, renaming and removing teams."""

from threading import Event

import pytest

from blindrun.backends.common.ssh_keys import new_private_key, public_half
from blindrun.competition.access import Forbidden, NotFound, Refused
from blindrun.competition.maintenance.team_changes import edit_team, remove_team
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.release import release
from blindrun.competition.submissions import machines
from blindrun.competition.submissions.building import carry_out_build, claim_build
from blindrun.competition.submissions.builds import build_result, show_build
from blindrun.competition.submissions.systems import choose_final, list_systems
from blindrun.competition.teams import teams
from blindrun.competition.teams.sessions import actor_of_session, open_session
from blindrun.competition.teams.teams import TeamEdit
from blindrun.competition.teams.tokens import authenticate
from blindscore.problems import InputError
from support.contest import ORGANIZER
from support.package_index import PackageIndex
from support.vms import blank_disk


def rename(contest, old, new):
    return edit_team(contest.comp, ORGANIZER, TeamEdit(team=old, name=new))


def test_a_team_edits_its_affiliation_but_not_its_name_its_contact_or_another_team(contest):
    comp, ada, _ = contest.comp, contest.team("ada"), contest.team("bo")
    assert edit_team(comp, ada, TeamEdit(affiliation=" Uni\u00a0A ")).affiliation == "Uni A"
    for edit in (
        {"name": "eve"},
        {"contact": "eve@example.org"},
        {"team": "bo", "affiliation": "x"},
    ):
        with pytest.raises(Forbidden):
            edit_team(comp, ada, TeamEdit(**edit))
    edit_team(comp, ORGANIZER, TeamEdit(team="ADA", contact="ada@example.org"))
    team = teams.find_team(comp, ada, None)
    assert (team.name, team.contact, team.affiliation) == ("ada", "ada@example.org", "Uni A")


def test_a_renamed_team_keeps_its_sign_in_and_its_figures_and_frees_its_name(contest):
    comp = contest.comp
    token = teams.add_team(comp, ORGANIZER, "ada").token
    cookie = open_session(comp, under_way := authenticate(comp, token))
    contest.submit("ada", right=12)
    contest.submit("bo", right=9)
    contest.run("blind")
    release(comp, ORGANIZER)
    before = contest.standing()
    with pytest.raises(Refused, match="already a team 'bo'"):
        rename(contest, "ada", "BO")
    rename(contest, "ada", "Ada")
    rename(contest, "ada", "zed")

    after = contest.standing(contest.team("bo"))
    assert [row.label for row in after.rows] == ["zed/sys@1", "bo/sys@1"]
    assert [(r.score, r.low, r.high) for r in after.rows] == [
        (r.score, r.low, r.high) for r in before.rows
    ]
    assert after.comparison.pairs[0].p == before.comparison.pairs[0].p
    assert authenticate(comp, token).name == actor_of_session(comp, cookie).name == "zed"
    assert list_systems(comp, contest.team("ada")) == []
    assert teams.find_team(comp, under_way, None).name == "zed"


@pytest.mark.needs("qemu-img")
def test_a_vm_follows_its_team_and_keeps_it_from_being_removed(contest, tmp_path):
    contest.configure("backends.vm", **blank_disk(tmp_path))
    comp, _ = contest.comp, contest.team("ada")
    machines.create_vm(comp, ORGANIZER, "box", "ada", public_half(new_private_key()))
    with (
        machines.team_vms(comp).renaming_team("ada", "ada"),
        pytest.raises(InputError, match="busy"),
    ):
        rename(contest, "ada", "zed")
    with pytest.raises(OSError, match="full"), machines.renaming_owner(comp, "ada", "zed"):
        raise OSError("full")
    assert [vm.team for vm in machines.list_vms(comp, contest.team("ada"))] == ["ada"]

    rename(contest, "ada", "zed")
    assert [vm.name for vm in machines.list_vms(comp, contest.team("zed"))] == ["box"]
    assert machines.list_vms(comp, contest.team("ada")) == []
    with pytest.raises(Refused, match="still has the VM box"):
        remove_team(comp, ORGANIZER, "zed")


@pytest.mark.needs("bwrap")
def test_a_build_follows_a_renamed_team_and_ends_with_a_removed_one(contest, tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    folder = contest.system()
    (folder / "blindrun.toml").write_text('models = ["lab/tiny"]')
    with PackageIndex() as index:
        index.add_model("lab/tiny", {"config.json": "{}", "model.safetensors": "weights"})
        contest.configure("builds", hub=index.hub)
        comp = contest.comp
        for name, change in (
            ("ada", lambda: rename(contest, "ada", "zed")),
            ("bo", lambda: remove_team(comp, ORGANIZER, "bo")),
        ):
            with comp.store.staging.temporary() as scratch:
                build = claim_build(comp, contest.submit(name, folder=folder).id, scratch.name)
                change()
                namesake = contest.team(name)
                carry_out_build(comp, build, scratch, Event())
            assert list_systems(comp, namesake) == []
    assert build_result(comp, ORGANIZER, 1).system.label == "zed/sys@1"
    assert show_build(comp, ORGANIZER, 2).error == "its team was removed"


def test_nothing_of_a_removed_team_passes_to_the_next_of_that_name(contest):
    comp = contest.comp
    contest.submit("bo")
    contest.run("dev")
    with pytest.raises(Refused, match="has 1 run"):
        remove_team(comp, ORGANIZER, "bo")
    stored = contest.files()
    token = teams.add_team(comp, ORGANIZER, "ada", "ada@example.org").token
    cookie = open_session(comp, old := authenticate(comp, token))
    contest.submit("ada", right=3)
    choose_final(comp, old, "sys", ())
    comp.store.pending(old.team_id).write("0" * 64, 9, 0, b"half")
    with pytest.raises(Forbidden):
        remove_team(comp, old, "ada")

    remove_team(comp, ORGANIZER, "ada")
    assert (authenticate(comp, token), actor_of_session(comp, cookie)) == (None, None)
    assert {path for path in contest.files() - stored if (comp.folder / path).is_file()} == set()
    assert [team.name for team in teams.list_teams(comp, ORGANIZER)] == ["bo"]
    assert [one.team for one in contest.standing().unranked] == ["bo"]
    new = contest.team("ada")
    assert new.team_id != old.team_id
    assert contest.submit("ada").system.label == "ada/sys@1"
    with pytest.raises(NotFound):
        teams.find_team(comp, old, None)
    assert verify(comp, ORGANIZER).faults == []
