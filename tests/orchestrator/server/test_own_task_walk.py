"""Every route, in a competition whose scoring program repeats the gold wherever it can."""

import re

import pytest

from blindrun.competition.rankings.release import release
from blindrun.programs.datasets import reference_digest
from blindrun.server.app import create_app
from blindrun.storage.archives import stream_tree
from support.own_tasks import ORGANIZER, OwnContest
from support.route_walk import Call, calls, send

pytestmark = pytest.mark.needs("bwrap")

QUOTES = """\
import json, os, sys
gold = open("/app/input/ref/syllables.txt").read()
print(gold)
if os.path.exists("/app/input/res/bad"):
    sys.exit(gold)
json.dump({"error": 1, "note": gold}, open("/app/output/scores.json", "w"))
json.dump({gold + "a": 0, gold + "b": 2}, open("/app/output/units.json", "w"))
open("/app/output/detailed_results.html", "w").write(gold)
"""
MARKERS = {"dev": "Zq7Dev", "blind": "Zq7Blind"}
# No team is let in at these, as route_walk/ shows.
SKIPPED = re.compile("/organizer|/as/|/static|/api/v1/(worker|openapi)")


def test_no_route_gives_a_team_or_a_visitor_the_gold_that_a_program_quotes(tmp_path):
    files = {f"data/{role}/reference_data/syllables.txt": text for role, text in MARKERS.items()}
    contest = OwnContest(tmp_path, files={"scoring_program/scoring.py": QUOTES, **files})
    contest.configure("site", public=True, leaderboard=True)
    contest.enter("good")
    contest.enter("bad", writes={"bad": "x"})
    runs = contest.run("dev") + contest.run("blind")
    assert sorted(run.verdict for run in runs) == ["invalid_output"] * 2 + ["ok"] * 2
    release(contest.comp, ORGANIZER, ())
    values = {
        "run_id": [run.id for run in runs],
        "board": ["syllables"],
        "dataset": list(MARKERS),
        "download": list(MARKERS),
        "table": ["ranking", "ranking.json", "unranked.csv"],
        **{name: ["1"] for name in ("checksum", "build_id", "system", "name", "plot", "file")},
    }
    (output := tmp_path / "output").mkdir()
    (output / "bad").touch()
    route = "/api/v1/tasks/syllables/results"
    trials = [
        Call("POST", route, f"{route}?reference={digest}", (("content", tar),))
        for role in MARKERS
        for digest in [reference_digest(contest.folder / "data" / role / "reference_data")]
        for tar in [b"".join(stream_tree(output, "output"))]
    ]

    def found(*teams):
        app = create_app(contest.comp)
        reading = [
            call
            for call in calls(app, values)
            if call.method == "GET" and "?" not in call.url and not SKIPPED.match(call.route)
        ]
        tokens = [{"authorization": f"Bearer {contest.tokens[team]}"} for team in teams]
        asked = [(call, headers) for call in reading + trials for headers in [*tokens, {}]]
        answers = list(zip(asked, send(app, asked), strict=True))
        assert [str(call) for (call, _), got in answers if got.status_code >= 500] == []
        return {
            (call.route, role)
            for (call, _), got in answers
            for role, marker in MARKERS.items()
            if marker in got.text
        }

    assert found("good", "bad") == set()
    contest.configure("rules", share_dev_data=True)
    shared = found("bad")
    assert {role for _, role in shared} == {"dev"}
    assert shared >= {(route, "dev"), ("/runs/{run_id}", "dev"), ("/api/v1/runs/{run_id}", "dev")}
