import json
import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from blindrun.cli.main import cli
from blindscore.registry import get_task
from support.command import blindrun
from support.reports import read_csv


@pytest.mark.needs("bwrap")
def test_the_demo_ends_on_the_rankings_and_the_reports_path(tmp_path):
    printed = blindrun("demo", tmp_path / "demo").stdout
    report = tmp_path / "demo" / "report"
    assert printed.splitlines()[-1] == f"Report: {report / 'index.html'}"
    leaders = read_csv(report / "leaders.csv")
    assert len(leaders) == printed.count("Not ranked: team-failing") == 8
    assert all(f"{float(board['score']):.4f}" in printed for board in leaders)
    assert printed.count("Not ranking") == 1
    assert "made-up, model-labelled" in (report / "index.html").read_text()
    assert len(list(report.rglob("*.pdf"))) == 8 * 3


@pytest.mark.needs("bwrap")
def test_as_json_the_demo_prints_only_the_rankings(tmp_path):
    done = blindrun("demo", tmp_path / "demo", "--preset", "copal-id", "--format", "json")
    assert [len(board["rows"]) for board in json.loads(done.stdout)] == [2, 2]
    assert "index.html" in done.stderr.splitlines()[-1]
    assert len(read_csv(tmp_path / "demo" / "report" / "gap-1.csv")) == 2


@pytest.mark.needs("bwrap")
def test_the_demo_fails_with_the_logs_last_words_if_nothing_ranks(tmp_path, monkeypatch):
    task = get_task("copa")
    broken = [replace(one, command="echo SyntaxError >&2; exit 1") for one in task.examples()]
    monkeypatch.setattr(type(task), "examples", lambda _: broken)
    done = CliRunner().invoke(cli, ["demo", str(tmp_path / "demo"), "--preset", "copa"])
    assert done.exit_code == 1
    assert re.search(r"(?s)nothing ranks on copa-en.*crashed\s+SyntaxError", done.stderr)
