"""The organizer's page of the mail that waits."""

from fastapi import Response

from blindrun.competition.config.mail import addresses_in
from blindrun.competition.mail import outbox
from blindrun.competition.teams.teams import list_teams
from blindrun.server.pages.context import PageContext


def outbox_page(context: PageContext) -> Response:
    comp, actor = context.comp, context.actor
    waiting = outbox.unsent_mail(comp, actor)
    return context.show(
        "organizer/mail.html",
        settings=comp.config.mail,
        paging=context.newest_first(waiting),
        waiting=len(waiting),
        unreached=[team for team in list_teams(comp, actor) if not addresses_in(team.contact)],
        sent=outbox.count_sent(comp, actor),
    )


def retry(context: PageContext) -> Response:
    outbox.retry_mail(context.comp, context.actor)
    return context.done("The waiting mail is being tried again.")


def discard(context: PageContext) -> Response:
    outbox.discard_mail(context.comp, context.actor, context.id("mail_id"))
    return context.done("The mail is discarded.")
