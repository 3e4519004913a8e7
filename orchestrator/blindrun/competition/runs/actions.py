"""Cancelling a run, superseding it, and passing a note on to its team."""

from blindrun.competition import audit
from blindrun.competition.access import Actor, Forbidden, Refused, require_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.names import required_text
from blindrun.competition.records.runs import change_run, end_runs_awaiting, find_runs
from blindrun.competition.runs.views import find_run, is_sealed


def cancel_run(comp: Competition, actor: Actor, run_id: int) -> None:
    """A queued run ends now; a running one when its runner next looks, within seconds."""
    with comp.db.transaction():
        run = find_run(comp, actor, run_id)
        # Whether it worked would tell the team whether the run had ended.
        if is_sealed(actor, run):
            raise Forbidden("only the organizer may cancel a run on hidden data")
        if any(is_sealed(actor, one) for one in find_runs(comp.db, training_id=run_id)):
            raise Forbidden(
                "a run on hidden data uses this training, so only the organizer may cancel it"
            )
        if not run.unfinished:
            raise Refused(f"run {run_id} is already {run.state}")
        state = "cancelled" if run.state == "queued" else "running"
        change_run(comp.db, run_id, state=state, cancelling=True)
        end_runs_awaiting(comp.db, run_id)
        audit.record(comp, actor, "cancelled", f"run {run_id}")


def supersede_run(comp: Competition, actor: Actor, run_id: int, reason: str) -> None:
    """Set a result aside, so that the entry's next ok run ranks. Reports give the reason."""
    require_organizer(actor, "supersede a run")
    reason = required_text(reason, "the reason")
    with comp.db.transaction():
        run = find_run(comp, actor, run_id)
        if run.state != "finished" or run.superseded:
            raise Refused(f"run {run_id} is {'superseded' if run.superseded else run.state}")
        change_run(comp.db, run_id, superseded=reason)
        audit.record(comp, actor, "superseded", f"run {run_id}: {reason}")


def send_note(comp: Competition, actor: Actor, run_id: int, text: str) -> None:
    """The team sees it at once. It is the one way that word of a hidden run reaches them."""
    require_organizer(actor, "send a note")
    text = required_text(text, "the note")
    with comp.db.transaction():
        find_run(comp, actor, run_id)
        change_run(comp.db, run_id, note=text)
        audit.record(comp, actor, "sent note", f"run {run_id}: {text}")
