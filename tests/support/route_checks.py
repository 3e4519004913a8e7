"""The values that the walk over all routes tries, and what it looks for in the answers."""

import re
from contextlib import closing
from sqlite3 import connect

from blindrun.competition.runs import views as runs
from blindrun.server.pages.urls import OPEN_PAGES
from support.hidden_fates import (
    BOARDS,
    BUILDS,
    DEV_RUN,
    HIDDEN_RUNS,
    KEY,
    MARKER,
    PRIVATE,
    QUEUED_RUN,
)
from support.served import ORGANIZER

OPEN_TO_STRANGERS = {"/sign-in", "/static", "/api/v1/openapi.json", *OPEN_PAGES}


OWN_REQUEST = "/api/v1/registration"


WORKER_ROUTES = "/api/v1/worker"


VALUES = {
    "run_id": [DEV_RUN, *HIDDEN_RUNS, QUEUED_RUN],
    "build_id": BUILDS,
    "download": ["dev", "blind", f"model:{HIDDEN_RUNS[0]}"],
    "checksum": ["0" * 64],
    "licence": ["ldc"],
    "team_id": [1],
    "token_id": [1],
    "mail_id": [1],
    "registration_id": [1],
    "email": ["di@example.org"],
    "description": ["It guesses."],
    "team": ["ada"],
    "board": BOARDS[:2],
    "boards": BOARDS[:1],
    "dataset": ["blind", "dev"],
    "name": ["guess"],
    "system": ["ada/guess@1"],
    "key": [KEY],
    "command": ["true"],
    "again": [True],
    "statistics": ["true"],
    "offset": [1],
    "job_id": ["0" * 32],
    "part": ["input"],
    "task": ["conll16-sense"],
    "page": ["task", "terms.draft"],
    "file": ["logo.png", "gold.png", "..%2Fcompetition.toml"],
    "example": ["frequent-sense"],
    "table": ["ranking", "ranking.json", "unranked.csv"],
    "plot": ["intervals"],
    "title": ["News"],
    "announcement_id": [1],
}


def whole(response):
    return f"{response.status_code} {response.headers.multi_items()}\n{response.text}"


def disclosures(fates, answers):
    """What a search finds that the caller must never get."""
    never = [
        MARKER,
        "invalid_output",
        "no_output",
        "crashed",
        f"{fates.root}/copy-",
        *fates.tokens.values(),
    ]
    return {
        f"{actor}: {call} holds {secret}"
        for actor, call, response in answers
        for secret in (*never, *([PRIVATE] if actor != "ada" else []))
        if secret in whole(response) and call.route not in ("/static", "/api/v1/openapi.json")
    }


def differences(these, those):
    def text(call, response):
        # What a call itself makes bears the time of that call.
        made = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?" if call.method != "GET" else r"^$"
        return re.sub(made, "TIME", whole(response))

    return {
        f"{actor}: {call}"
        for (actor, call, this), (_, _, that) in zip(these, those, strict=True)
        if text(call, this) != text(call, that)
    }


def admitted(response):
    to_sign_in = response.headers.get("location", "").startswith("/sign-in")
    return response.status_code < 400 and not to_sign_in


def rows(comp):
    caches = ('INSERT INTO "comparisons"', 'INSERT INTO "partial_scores"')
    with closing(connect(comp.db.path)) as connection:
        return [line for line in connection.iterdump() if not line.startswith(caches)]


def hidden_results(comp):
    views = runs.list_runs(comp, ORGANIZER)
    return [(view.verdict, view.score) for view in views if view.id in HIDDEN_RUNS]
