"""A team's own figures after the release, and their LaTeX."""

from fastapi import Response

from blindrun.competition.access import NotFound, Refused
from blindrun.competition.rankings.own_results import OwnResult, own_results
from blindrun.report.layout import Layout
from blindrun.report.own import NO_RESULTS, own_latex, own_tables
from blindrun.server.pages.context import PageContext
from blindscore.table import Notation


def own_page(context: PageContext) -> Response:
    tables = [table for result in _results(context) for table in own_tables(result)]
    return context.show("own_results.html", board=context.named("board"), tables=tables)


def latex(context: PageContext) -> Response:
    if not (found := _results(context)):
        raise Refused(NO_RESULTS)
    layout = Layout(notation=Notation(percent=bool(context.text("percent"))))
    headers = {"content-disposition": f'attachment; filename="{found[0].board}.tex"'}
    return Response(own_latex(found, layout), 200, headers, "text/x-tex; charset=utf-8")


def _results(context: PageContext) -> list[OwnResult]:
    """An organizer has none, and sees a team's by viewing the pages as that team."""
    if (board := context.named("board")) not in context.comp.config.boards:
        raise NotFound("there is no such board")
    return [] if context.actor.is_organizer else own_results(context.comp, context.actor, (board,))
