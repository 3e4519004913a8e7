"""Every page, and every form with the page that it is on."""

from collections.abc import Callable

from fastapi import Response

from blindrun.server.pages import (
    downloads,
    home,
    launch,
    mail_login,
    organizer,
    outbox,
    own_results,
    own_team,
    rankings,
    registration,
    runs,
    site,
    site_results,
    systems,
    teams,
    tokens,
    vms,
)
from blindrun.server.pages.context import PageContext

Handler = Callable[[PageContext], Response]

ORGANIZERS = "/organizer"
"""Paths that start so are for organizers alone. Each other page can also be viewed as a team."""

_RUN, _TEAM = "/runs/{run_id}", "/organizer/teams/{team_id}"
_REQUESTS = "/organizer/registrations"

PAGES: dict[str, Handler] = {
    "/": home.overview,
    "/data": home.boards_and_data,
    "/data/{dataset}": downloads.download,
    "/submit": systems.submit_page,
    "/systems": systems.systems_page,
    "/systems/enter": systems.enter_page,
    "/systems/describe": systems.describe_page,
    "/systems/export": downloads.export_system,
    "/builds/{build_id}": systems.build_page,
    "/finals": systems.finals_page,
    "/launch": launch.launch_page,
    "/runs": runs.runs_page,
    _RUN: runs.run_page,
    f"{_RUN}/log": runs.log,
    f"{_RUN}/output": runs.output,
    f"{_RUN}/errors": runs.errors,
    "/leaderboard": rankings.leaderboard,
    "/leaderboard/{board}": rankings.leaderboard,
    "/results": rankings.results,
    "/results/{board}": rankings.results,
    "/results/{board}/own": own_results.own_page,
    "/results/{board}/own/latex": own_results.latex,
    "/vms": vms.vms_page,
    "/team": own_team.team_page,
    "/organizer": organizer.grid,
    "/organizer/teams": teams.teams_page,
    _TEAM: teams.team_page,
    _REQUESTS: registration.requests_page,
    "/organizer/mail": outbox.outbox_page,
    "/organizer/tokens": tokens.tokens_page,
    "/organizer/release": rankings.release_page,
    "/organizer/release/confirm": rankings.confirm_release,
    "/organizer/site": site.organizer_page,
    "/organizer/workers": organizer.workers,
    "/organizer/audit": organizer.audit_log,
}

FORMS: dict[str, tuple[Handler, str]] = {
    "/systems/enter": (systems.enter, "/systems/enter"),
    "/systems/describe": (systems.describe, "/systems/describe"),
    "/systems/share": (systems.share, "/systems"),
    "/systems/withdraw": (systems.withdraw, "/systems"),
    "/builds/{build_id}/cancel": (systems.cancel_build, "/builds/{build_id}"),
    "/systems/run": (launch.run_system, "/systems"),
    "/finals": (systems.choose_final, "/finals"),
    "/launch": (launch.launch, "/launch"),
    f"{_RUN}/again": (launch.run_again, _RUN),
    f"{_RUN}/cancel": (runs.cancel, _RUN),
    "/vms": (vms.create, "/vms"),
    "/vms/{name}/rebuild": (vms.rebuild, "/vms"),
    "/vms/{name}/delete": (vms.delete, "/vms"),
    "/vms/{name}/start": (vms.start, "/vms"),
    "/vms/{name}/stop": (vms.stop, "/vms"),
    "/vms/{name}/key": (vms.set_key, "/vms"),
    "/team": (own_team.edit, "/team"),
    "/team/token": (own_team.replace_token, "/team"),
    f"/organizer{_RUN}/note": (runs.send_note, _RUN),
    f"/organizer{_RUN}/supersede": (runs.supersede, _RUN),
    "/organizer/teams": (teams.add, "/organizer/teams"),
    f"{_TEAM}/edit": (teams.edit, _TEAM),
    f"{_TEAM}/remove": (teams.remove, _TEAM),
    f"{_TEAM}/token": (teams.replace_token, _TEAM),
    f"{_TEAM}/tokens/{{token_id}}/revoke": (tokens.revoke, _TEAM),
    f"{_TEAM}/extend": (teams.extend, _TEAM),
    f"{_TEAM}/grant": (teams.grant, _TEAM),
    f"{_TEAM}/licences": (teams.record_licence, _TEAM),
    f"{_TEAM}/licences/withdraw": (teams.withdraw_licence, _TEAM),
    f"{_TEAM}/reopen": (teams.reopen, _TEAM),
    f"{_TEAM}/disqualify": (teams.disqualify, _TEAM),
    f"{_TEAM}/reinstate": (teams.reinstate, _TEAM),
    f"{_REQUESTS}/{{registration_id}}/approve": (registration.approve, _REQUESTS),
    f"{_REQUESTS}/{{registration_id}}/reject": (registration.reject, _REQUESTS),
    "/organizer/mail/retry": (outbox.retry, "/organizer/mail"),
    "/organizer/mail/{mail_id}/discard": (outbox.discard, "/organizer/mail"),
    "/organizer/announcements": (site.announce, "/organizer/site"),
    "/organizer/announcements/{announcement_id}/remove": (
        site.remove_announcement,
        "/organizer/site",
    ),
    "/organizer/tokens": (tokens.issue, "/organizer/tokens"),
    "/organizer/tokens/{token_id}/revoke": (tokens.revoke, "/organizer/tokens"),
    "/organizer/release": (rankings.release_results, "/organizer/release/confirm"),
}
"""A form that is refused shows its page again, with the reason and what was typed."""

SITE_PAGES: dict[str, Handler] = {
    "/site": site.home,
    "/site/pages/{page}": site.page,
    "/site/files/{file:path}": site.page_file,
    "/site/boards": site.boards,
    "/site/rules": site.rules,
    "/site/news": site.news,
    "/site/kit": site.kit_page,
    "/site/kit.zip": site.kit_zip,
    "/site/kit/examples/{example}.zip": site.example_zip,
    "/site/kit/files/{file:path}": site.kit_file,
    "/site/leaderboard": site_results.leaderboard,
    "/site/leaderboard/{board}": site_results.leaderboard,
    "/site/results": site_results.overview,
    "/site/results/{board}": site_results.results,
    "/site/results/{board}/tables/{table}": site_results.table,
    "/site/results/{board}/plots": site_results.plots,
    "/site/results/{board}/plots/{plot}.svg": site_results.plot,
}
"""Open like OPEN_PAGES. A visitor also gets /site/X at /X, if a team has a page there."""

OPEN_PAGES: dict[str, Handler] = {
    "/register": registration.register_page,
    "/registration": registration.own_page,
    "/registration/link": registration.link_page,
    "/sign-in/mail": mail_login.request_page,
    "/sign-in/link": mail_login.link_page,
}
"""These need no token. A visitor whom one refuses as Forbidden is asked to sign in."""

OPEN_FORMS: dict[str, tuple[Handler, str]] = {
    "/register": (registration.register, "/register"),
    "/registration/link": (registration.follow_link, "/registration/link"),
    "/sign-in/mail": (mail_login.request_link, "/sign-in/mail"),
    "/sign-in/link": (mail_login.follow_link, "/sign-in/link"),
}
