"""`mail`."""

import click

from blindrun.cli.context import local
from blindrun.competition.config.datetimes import format_datetime
from blindrun.competition.mail import outbox
from blindrun.workers import mailer
from blindscore.cli.options import format_option
from blindscore.cli.output import show_done, show_list
from blindscore.problems import InputError
from blindscore.units import counted


@click.group()
def mail() -> None:
    """Try the mail settings, and look after mail that waits."""


@mail.command()
@click.argument("address")
@format_option
def test(address: str, as_json: bool) -> None:
    """Send a mail to ADDRESS now, or say why that fails."""
    mailer.send_test(local()[0], address)
    show_done(as_json, {"sent": address}, f"The mail server took a mail for {address}.")


@mail.command("list")
@format_option
def list_(as_json: bool) -> None:
    """List the mail that has not been sent, and why."""
    waiting = outbox.unsent_mail(*local())
    rows = [
        (one.id, one.address, one.subject, format_datetime(one.created), one.failures, one.error)
        for one in waiting
    ]
    headings = ["id", "to", "subject", "queued", "failures", "error"]
    show_list(as_json, waiting, headings, rows, numeric=["id", "failures"])


@mail.command()
@format_option
def send(as_json: bool) -> None:
    """Try all waiting mail now, as a server does by itself. Exits with 1 if some is left."""
    comp, actor = local()
    outbox.retry_mail(comp, actor)
    sent, left = mailer.send_due(comp), len(outbox.unsent_mail(comp, actor))
    show_done(as_json, {"sent": sent, "waiting": left}, f"Sent {counted(sent, 'mail')}.")
    if left:
        raise InputError(f"{counted(left, 'mail')} could not be sent; `mail list` says why")


@mail.command()
@click.argument("mail_id", metavar="ID", type=int)
@format_option
def discard(mail_id: int, as_json: bool) -> None:
    """Give up on a mail that waits."""
    outbox.discard_mail(*local(), mail_id)
    show_done(as_json, {"discarded": mail_id}, f"Discarded mail {mail_id}.")
