"""Which events cause mail, what it says, and what becomes of it when the mail server fails."""

import time
from threading import Event

import pytest

from blindrun.competition.access import Forbidden
from blindrun.competition.mail import letters, outbox
from blindrun.competition.maintenance.backups import restore_backup, write_backup
from blindrun.competition.maintenance.team_changes import edit_team
from blindrun.competition.rankings.release import release
from blindrun.competition.site.announcements import NewAnnouncement, announce, remove_announcement
from blindrun.competition.submissions.building import carry_out_build, claim_build
from blindrun.competition.teams import sign_in_links, teams
from blindrun.competition.teams.teams import TeamEdit
from blindrun.workers.mailer import send_due
from support.contest import BOARD, ORGANIZER
from support.mail_server import SITE, link_in, mail_server
from support.package_index import PackageIndex

ADA, AL, BO = "ada@example.org", "al@example.org", "bo@example.org"


@pytest.fixture
def inbox(contest):
    with mail_server() as inbox:
        contest.configure("mail", **inbox.settings())
        teams.add_team(contest.comp, ORGANIZER, "ada", f"Ada <{ADA}>, {AL}")
        teams.add_team(contest.comp, ORGANIZER, "bo", BO)
        yield inbox


@pytest.fixture
def delivered(contest, inbox):
    def delivered():
        send_due(contest.comp)
        return inbox.take()

    return delivered


def waiting(comp):
    return [(mail.address, mail.failures) for mail in outbox.unsent_mail(comp, ORGANIZER)]


def test_a_failed_dev_run_is_mailed_once_with_nothing_that_it_wrote(contest, delivered):
    contest.submit("bo", "crash", command='echo "Zq7$?"; exit 3')
    contest.submit("ada", "wrong", command='echo Zq7 > "$outputDir/output.json"')
    contest.submit("ada", "fine", lines=[], boards=("en-main-closed",))
    runs = {run.system: run for run in contest.run("dev")}
    assert runs["fine"].verdict == "ok"
    mails = {mail["to"]: mail for mail in delivered()}
    assert mails.keys() == {ADA, AL, BO}
    for address, run in ((ADA, runs["wrong"]), (BO, runs["crash"])):
        assert mails[address]["subject"].endswith(f"A dev run of {run.system}@1 failed")
        assert f"verdict {run.verdict}.\r\n\r\n{SITE}/runs/{run.id}" in mails[address].get_content()
        assert "Zq7" not in mails[address].get_content()
    assert AL not in str(mails[ADA])

    edit_team(contest.comp, contest.team("ada"), TeamEdit(mail_failures=False))
    contest.submit("ada", "wrong", command="false")
    assert {run.team for run in contest.run("dev", again=True) if run.verdict != "ok"} == {
        "ada",
        "bo",
    }
    assert delivered() == []


@pytest.mark.needs("bwrap")
def test_a_failed_build_is_mailed(contest, delivered, tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDRUN_CACHE", str(tmp_path / "cache"))
    folder = contest.system()
    (folder / "blindrun.toml").write_text('models = ["lab/absent"]')
    with PackageIndex() as index, contest.comp.store.staging.temporary() as scratch:
        contest.configure("builds", hub=index.hub)
        build, comp = contest.submit("bo", folder=folder), contest.comp
        carry_out_build(comp, claim_build(comp, build.id, scratch.name), scratch, Event())
    [mail] = delivered()
    assert (mail["to"], mail["subject"]) == (BO, "[competition] The build of sys failed")
    assert f"{SITE}/builds/{build.id}" in mail.get_content()


def test_no_mail_tells_how_or_when_a_hidden_run_ended(contest, delivered):
    contest.submit("ada")
    contest.submit("bo", command="exit 3")
    assert [run.verdict for run in contest.run("blind")] == ["ok", "crashed"]
    assert delivered() == []
    for status_only, subject in ((True, "status of the hidden runs"), (False, "results are out")):
        release(contest.comp, ORGANIZER, (BOARD,), status_only=status_only)
        mails = delivered()
        assert [mail["to"] for mail in mails] == [ADA, AL, BO]
        [(title, text)] = {(mail["subject"], mail.get_content()) for mail in mails}
        assert subject in title
        assert f"for {BOARD}." in text
        release(contest.comp, ORGANIZER, (BOARD,), status_only=status_only)
        assert delivered() == []


def test_mail_shares_the_fate_of_its_event_and_needs_the_settings(contest):
    teams.add_team(contest.comp, ORGANIZER, "bo", BO)
    letters.mail_announcement(contest.comp, 1, "Before", "There is no mail server.")
    contest.configure("mail", host="127.0.0.1", sender="task@example.org", url=SITE)

    def undone():
        with contest.comp.db.transaction():
            letters.mail_announcement(contest.comp, 2, "Undone", "Never mind.")
            assert waiting(contest.comp) == [(BO, 0)]
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        undone()
    assert waiting(contest.comp) == []


def test_an_announcement_that_is_removed_in_time_is_not_mailed(contest, delivered):
    wrong = announce(contest.comp, ORGANIZER, NewAnnouncement(title="Wrong"))
    announce(contest.comp, ORGANIZER, NewAnnouncement(title="Right"))
    remove_announcement(contest.comp, ORGANIZER, wrong.id)
    assert [mail["subject"].split()[-1] for mail in delivered()] == ["Right"] * 3


def test_mail_that_fails_is_kept_explained_and_tried_again(contest, tmp_path, monkeypatch):
    with mail_server() as inbox:
        contest.configure("mail", **inbox.settings())
    comp = contest.comp
    for name, address in (("ada", ADA), ("bo", "typo@example.org"), ("cy", AL)):
        teams.add_team(comp, ORGANIZER, name, address)
    letters.mail_announcement(comp, 1, "News", "Grüße\n.\nthe chairs")
    assert send_due(comp) == 0
    assert all("refused" in mail.error for mail in outbox.unsent_mail(comp, ORGANIZER))
    with pytest.raises(Forbidden):
        outbox.unsent_mail(comp, contest.team("ada"))

    write_backup(comp, ORGANIZER, tmp_path / "backup.tar")
    comp = restore_backup(tmp_path / "backup.tar", tmp_path / "restored")
    with mail_server(port=inbox.port) as inbox:
        inbox.refusals = {ADA: "451 try later", "typo@example.org": "550 no such user"}
        later = time.time() + 60
        monkeypatch.setattr(time, "time", lambda: later)
        assert (send_due(comp), send_due(comp)) == (1, 0)
        assert waiting(comp) == [(ADA, 2), ("typo@example.org", 2)]
        assert outbox.unsent_mail(comp, ORGANIZER)[1].error.endswith("550 no such user")

        del inbox.refusals[ADA]
        edit_team(comp, ORGANIZER, TeamEdit(team="bo", contact=BO))
        later += 60
        send_due(comp)
        mails = inbox.take()
    assert [mail["to"] for mail in mails] == [AL, ADA, BO]
    assert all(mail.get_content().startswith("Grüße\r\n.\r\nthe chairs") for mail in mails)
    assert waiting(comp) == []


def test_a_sign_in_link_is_stored_nowhere_and_serves_once_for_a_while(
    contest, delivered, tmp_path, monkeypatch
):
    comp = contest.comp

    def secret_for(address):
        sign_in_links.request_link(comp, address)
        [mail] = delivered()
        assert mail["to"] == address.lower()
        return link_in(mail)[1]

    secret = secret_for("ADA@example.org")
    write_backup(comp, ORGANIZER, tmp_path / "backup.tar")
    assert secret.encode() not in (tmp_path / "backup.tar").read_bytes()
    assert sign_in_links.use_link(comp, secret).name == "ada"
    assert sign_in_links.use_link(comp, secret) is None

    secret = secret_for(ADA)
    teams.replace_token(comp, ORGANIZER, "ada")
    assert sign_in_links.use_link(comp, secret) is None
    secret = secret_for(AL)
    edit_team(comp, ORGANIZER, TeamEdit(team="ada", contact=ADA))
    assert sign_in_links.use_link(comp, secret) is None

    for address in (*[BO] * 9, "nobody@example.org", AL):
        sign_in_links.request_link(comp, address)
    mails = delivered()
    assert [mail["to"] for mail in mails] == [BO] * sign_in_links.MOST_PER_LIFETIME
    later = time.time() + sign_in_links.LIFETIME + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert sign_in_links.use_link(comp, link_in(mails[0])[1]) is None
