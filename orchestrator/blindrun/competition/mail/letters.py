"""What teams are told by mail. Call these inside the transaction of the event.

A mail says that something happened, and where to read more. It quotes no log, message or score,
and no mail depends on how or when a hidden run ended.
"""

import time

from blindrun.competition.folder import Competition
from blindrun.competition.mail.outbox import Letter, drop_unsent, queue_mail, queued_since
from blindrun.competition.records.builds import Build
from blindrun.competition.records.runs import find_runs

_HOUR = 3600
_ANNOUNCEMENT = "announcement:{}"
_READERS = "teams WHERE id IN (SELECT team_id FROM tokens WHERE revoked IS NULL)"
"""Only a team that can sign in could read the same on the pages."""


def mail_first_waiting(comp: Competition, team: str) -> None:
    if mail := comp.config.mail:
        body = (
            f"{team} has asked to take part. No other mail comes while a request is waiting.\n\n"
            f"{mail.link('/organizer/registrations')}"
        )
        queue_mail(comp, mail.organizer, Letter("A registration is waiting", body))


def mail_approval(comp: Competition, team_id: int, contact: str, team: str) -> None:
    body = f"Your team {team} can now take part. If you did not register it, ignore this mail."
    queue_mail(comp, contact, Letter(f"{team} is registered", body, signs_in=True), team_id)


def mail_rejection(comp: Competition, address: str, team: str, reason: str) -> None:
    body = f"The organizer has declined the request of {team}:\n\n{reason}"
    queue_mail(comp, address, Letter(f"The request of {team} was declined", body))


def mail_failed_run(comp: Competition, run_id: int) -> None:
    """If it is a dev run or a training job, and has failed."""
    if not (mail := comp.config.mail):
        return
    [run] = find_runs(comp.db, id=run_id)
    if run.hidden or run.state != "finished" or run.verdict in (None, "ok"):
        return
    system, what = f"{run.system}@{run.version}", "training job" if run.training else "dev run"
    body = (
        f"The {what} of {system} on {run.dataset}, for the board {run.board}, ended with the "
        f"verdict {run.verdict}.\n\n{mail.link(f'/runs/{run.id}')}"
    )
    _mail_failure(comp, run.team_id, f"A {what} of {system} failed", body, f"run of {system}")


def mail_failed_build(comp: Competition, build: Build) -> None:
    if mail := comp.config.mail:
        name, link = build.submission.name, mail.link(f"/builds/{build.id}")
        body = f"Build {build.id} failed, so no version of {name} was made.\n\n{link}"
        _mail_failure(comp, build.team_id, f"The build of {name} failed", body, f"build of {name}")


def mail_release(comp: Competition, boards: list[str], *, status_only: bool) -> None:
    """Every team gets the same words, the first time that a board's status or scores are out."""
    if not (mail := comp.config.mail):
        return
    if status_only:
        subject, path = "The status of the hidden runs is out", "/finals"
    else:
        subject, path = "The results are out", "/results"
    for team_id, contact in _contacts(comp):
        topics = "SELECT topic FROM outbox WHERE team_id = ? AND subject = ? AND topic NOT NULL"
        told = {name for [topic] in comp.db.all(topics, team_id, subject) for name in topic.split()}
        if new := [name for name in boards if name not in told]:
            body = f"{subject}, for {', '.join(new)}.\n\n{mail.link(path)}"
            queue_mail(comp, contact, Letter(subject, body, " ".join(new)), team_id)


def mail_announcement(comp: Competition, number: int, title: str, text: str) -> None:
    if mail := comp.config.mail:
        letter = Letter(title, f"{text}\n\n{mail.link('/')}", _ANNOUNCEMENT.format(number))
        for team_id, contact in _contacts(comp):
            queue_mail(comp, contact, letter, team_id)


def recall_announcement(comp: Competition, number: int) -> None:
    drop_unsent(comp, _ANNOUNCEMENT.format(number))


def _mail_failure(comp: Competition, team_id: int, subject: str, body: str, topic: str) -> None:
    """One fault can fail a run on each of forty datasets."""
    contact = comp.db.value(f"SELECT contact FROM {_READERS} AND id = ? AND mail_failures", team_id)
    if contact and comp.config.mail and not queued_since(comp, topic, team_id, time.time() - _HOUR):
        body += (
            f"\n\nIf another {topic} fails within an hour, no mail is sent. To turn these mails "
            f"off:\n{comp.config.mail.link('/team')}"
        )
        queue_mail(comp, contact, Letter(subject, body, topic), team_id)


def _contacts(comp: Competition) -> list[tuple[int, str]]:
    query = f"SELECT id, contact FROM {_READERS} ORDER BY id"
    return [(team_id, contact) for team_id, contact in comp.db.all(query)]
