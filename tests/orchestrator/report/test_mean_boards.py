"""How a board with a mean is shown: in the report, on the pages and in the terminal."""

import pytest
from msgspec.structs import replace

from blindrun.cli.progress import show_grids
from blindrun.cli.rank import show_standings
from blindrun.competition.records.systems import Declaration, Used
from blindrun.competition.runs.views import list_runs
from blindrun.competition.teams.teams import add_team
from blindrun.competition.teams.tokens import issue_token
from blindrun.report.rankings import declarations_table, packages_table
from blindrun.report.writing import write_report
from blindrun.server.app import create_app
from support.contest import ORGANIZER
from support.means import BOARD, Corpora
from support.page_reader import Reader
from support.reports import read_csv


@pytest.fixture
def corpora(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.play("a", b1=4, b2=4, b3=10)
    corpora.play("b;=1", b1=0, b2=4, b3=20)
    return corpora


def test_the_report_has_a_row_for_each_dataset_group_and_the_mean(corpora, tmp_path):
    index = write_report(corpora.comp, ORGANIZER, tmp_path / "site").index
    stem = index.parent / "boards" / BOARD / "datasets"
    rows = read_csv(stem.with_suffix(".csv"))
    assert [(row["name"], float(row["system:a/sys@1"])) for row in rows] == [
        *{"b1": 1, "b2": 0.5, "b3": 0.5, "en": 0.75, "id": 0.5, "mean": 2 / 3}.items()
    ]
    assert '"system:b;=1/sys@1"' in stem.with_suffix(".csv").read_text()
    latex = stem.with_suffix(".tex").read_text()
    assert r"b3 & 0.5000 & \textbf{1.0000} \\" + "\n\\midrule\nLanguage en (2)" in latex
    assert r"Mean (3) & \textbf{0.6667} & 0.5000" in latex
    assert '<td class="number strong">0.7500</td>' in index.read_text()


def test_the_terminal_shows_the_grid(corpora, capsys):
    show_standings([corpora.standing()], {})
    assert show_grids(list_runs(corpora.comp, ORGANIZER))
    text = " ".join(capsys.readouterr().out.split())
    assert "Language id (1) 0.5000 1.0000 Mean (3) 0.6667 0.5000" in text
    assert "all a/sys@1 b;=1/sys@1 b1 1.0000 0.0000" in text


def test_a_package_that_a_declaration_repeats_is_listed_once(corpora):
    standing = corpora.standing()
    tools = (Used("numpy 2.0", "pkg:pypi/numpy@2.0"), Used("tagger", "pkg:pypi/tagger@1"))
    row = replace(standing.rows[0], packages=("numpy 2.0",), declaration=Declaration(tools=tools))
    standing = replace(standing, rows=[row])
    assert declarations_table(standing).rows[0]["tools"] == "tagger (pkg:pypi/tagger@1)"
    assert [one["name"] for one in packages_table(standing).rows] == ["numpy 2.0"]


def test_one_button_runs_all_of_a_boards_sets(corpora):
    corpora.add("t", "train", 4)
    app = create_app(corpora.comp)
    team = Reader(app, add_team(corpora.comp, ORGANIZER, "c").token)
    chair = Reader(app, issue_token(corpora.comp, ORGANIZER, "organizer", "chair").token)
    corpora.enter("c")
    assert team.read("/systems").count("Run on") == 1
    said = team.send("/systems/run", system="c/sys@1", role="dev", board=BOARD)
    assert "Queued 2 runs on every dev set" in said
    assert "testing" in team.read("/finals")
    assert "d1, d2" not in team.read("/leaderboard")
    assert "on 3 datasets" in chair.read("/launch?role=blind")
    assert "Queued 3 runs" in chair.send("/launch", role="blind")
    assert "3 pending" in team.read("/")
    assert "b3 0.5000 1.0000 queued" in chair.read("/organizer")
    assert 'value="t"' not in chair.get("/organizer").text
    results = chair.read("/results")
    assert "Mean (3) 0.6667 0.5000" in results
    assert "Training declared" in results
    assert "0.6667" not in team.read("/results")
