import json
import re
import subprocess

import httpx
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from blindrun.cli.main import cli
from blindscore.registry import get_task
from support.command import BLINDRUN, blindrun, blindrun_json
from support.reports import read_csv
from support.waiting import until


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


@pytest.mark.needs("bwrap")
def test_the_served_demo_has_public_results_and_tokens_that_work(tmp_path):
    command = [*BLINDRUN, "demo", tmp_path / "demo", "--preset", "labels", "--serve", "--port", "0"]
    log = tmp_path / "log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as demo:
        try:
            until(lambda: "as the team" in log.read_text() or demo.poll() is not None, 120)
            url = re.search(r"demo at (\S+)", log.read_text())[1]
            chair, team = (
                {"BLINDRUN_SERVER": url, "BLINDRUN_TOKEN": token}
                for token in re.findall(r"br_\S+", log.read_text())
            )
            assert "team-keywords" in httpx.get(f"{url}/results", trust_env=False, timeout=90).text

            (tmp_path / "news.md").write_text("Café\r\nopens", encoding="utf-16", newline="")
            blindrun("announce", "Lunch", "--file", tmp_path / "news.md", env=chair)
            assert "only the organizer" in blindrun("announce", "Mine", env=team, status=1).stderr
            blindrun("-C", tmp_path / "demo", "announce", "--remove", 1)
            [left] = blindrun_json("news", env=team)
            assert (left["id"], left["title"], left["text"]) == (2, "Lunch", "Café\nopens")
        finally:
            demo.terminate()
    assert demo.returncode == 0, log.read_text()
