"""Boards whose score is a loss: -3 for a right answer and 197 for a wrong one."""

import re
from statistics import fmean
from xml.etree import ElementTree

import pytest

from blindrun.report.contents import gather
from blindrun.report.formats import to_markdown
from blindrun.report.latex import to_latex
from blindrun.report.layout import Layout
from blindrun.report.plots import draw_plots
from blindscore.metrics import mean_counts, stated_counts
from blindscore.registry import get_task
from blindscore.table import Notation
from support.contest import ORGANIZER
from support.means import Corpora
from support.own_tasks import OwnContest
from support.papers import command
from support.reports import Quiz, compile_latex

PERCENT = Layout(notation=Notation(percent=True))


@pytest.fixture
def score_by(monkeypatch):
    def score_by(counts_of):
        task = type(get_task("copa"))
        usual = task.count

        def count(*arguments):
            units = usual(*arguments).units
            return counts_of({unit: 197.0 - 200 * one.correct for unit, one in units.items()})

        monkeypatch.setattr(task, "count", count)

    return score_by


def loss(units):
    return mean_counts("Loss", units, higher_is_better=False, figures={"seconds": 0.5})


def stated_loss(units):
    return stated_counts("Loss", fmean(units.values()), higher_is_better=False)


def played(root):
    quiz = Quiz(root)
    for team, right in {"worst": 10, "best": 40, "near": 39}.items():
        quiz.score(team, range(right))
    return quiz


def plots(section):
    drawn = draw_plots(section, suffixes=("svg",))
    return {plot.name: ElementTree.fromstring(plot.files["svg"]) for plot in drawn}


def texts(drawing):
    return [element.text for element in drawing.iterfind(".//{*}text")]


def test_a_loss_is_never_a_percentage_and_its_lowest_is_best(score_by, tmp_path):
    score_by(loss)
    report = gather(played(tmp_path).comp, ORGANIZER, layout=PERCENT)
    [section] = report.sections
    ranking = to_markdown(section.ranking)
    assert re.search(r"\| 3 \| worst \| sys@1 \| 147.0000 \| 1\d\d.\d{4} to ", ranking)
    assert "| 0.5000 |" in ranking
    assert "percentages" not in ranking
    assert "Lower scores are better." in ranking
    assert next(report.leaders.texts())[1:4] == ["best", "-3.0000", "Loss (lower is better)"]
    assert re.findall(r"\\textbf\{(.*?)\}", to_latex(section.compact)) == ["$-$3.0000"]

    drawn = plots(section)
    said = texts(drawn["intervals"])
    assert "Loss with its 95% interval; lower is better" in said
    ticks = [float(text) for text in said[: said.index("1. best")]]
    assert ticks[0] <= section.standing.rows[1].low < 0
    assert ticks[-1] >= section.standing.rows[2].high > 147
    fills = re.findall(
        r"fill: (#\w+); stroke: #fff", ElementTree.tostring(drawn["significance"]).decode()
    )
    # After the diagonal come the pairs best-near and best-worst, each in both directions.
    better, worse, alike = fills[-3:]
    assert fills[3:7] == [alike, alike, better, worse]


@pytest.mark.needs("pdflatex", "pdftotext")
def test_a_board_without_units_claims_no_interval_and_no_test(score_by, tmp_path):
    score_by(stated_loss)
    quiz = played(tmp_path)
    report = gather(quiz.comp, ORGANIZER)
    [section] = report.sections
    assert report.leaders.rows[0]["like_leader"] is None
    assert [one.heading for one in section.compact.shown] == ["#", "Team", "Loss"]
    assert section.ranking.notes[-1].startswith("Signature: ")
    [drawing] = plots(section).values()
    printed = command(quiz.folder, "rank").output
    for text in (to_markdown(section.ranking), " ".join(texts(drawing)), printed):
        assert not re.search("95%|Cannot tell|significantly|paired test", text)
        assert "147.0000" in text
    command(quiz.folder, "report", "--out", tmp_path / "site")
    assert "no intervals and no tests" in " ".join(compile_latex(tmp_path / "site").split())


def test_beside_an_accuracy_a_figure_of_unknown_range_stays_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(type(get_task("copa")), "figures", lambda *_: {"seconds": 0.5})
    ranking = to_markdown(gather(played(tmp_path).comp, ORGANIZER, (), PERCENT).sections[0].ranking)
    assert re.search(r"\| worst \| sys@1 \| 25.00 \|.*\| 0.5000 \|", ranking)
    assert "Scores are percentages, except seconds." in ranking
    assert "chance: 50.00%" in ranking


def test_a_mean_of_losses_has_the_lowest_of_each_row_in_bold(score_by, tmp_path):
    score_by(loss)
    corpora = Corpora(tmp_path)
    corpora.play("ada", b1=4, b2=8, b3=10)
    corpora.play("bo", b1=1, b2=8, b3=20)
    table = gather(corpora.comp, ORGANIZER, layout=PERCENT).sections[0].datasets
    assert next(table.texts()) == ["b1", "-3.0000", "147.0000"]
    bold = sorted((at, key[7:-6]) for at, key in table.best if at < 3)
    assert bold == [(0, "ada"), (1, "ada"), (1, "bo"), (2, "bo")]
    assert "lowest score" in table.shown_notes[0]


@pytest.mark.needs("bwrap")
def test_a_scoring_programs_board_says_in_every_format_who_prepared_its_input(tmp_path):
    contest = OwnContest(tmp_path)
    contest.enter("twos", "always-two")
    contest.run("blind")
    command(contest.folder, "release", "--early")
    command(contest.folder, "report", "--out", tmp_path / "site", "--percent")
    board = tmp_path / "site" / "boards" / contest.board
    files = [*board.glob("ranking.*"), board / "compact.tex", tmp_path / "site" / "index.html"]
    own = command(contest.folder, "results", "--team", "twos", "--latex", "--percent").stdout
    assert len(files) == 6
    for text in (*(path.read_text() for path in files), own):
        assert "The organizer prepared the input" in text
        assert "Lower scores are better." in text
    assert f"& {contest.scores()['twos']:.4f} &" in own


@pytest.mark.needs("bwrap")
def test_a_board_ranked_by_macro_f1_has_percentages_and_its_labels(tmp_path):
    contest = OwnContest(tmp_path, "labels")
    contest.configure(f"boards.{contest.board}", metric="macro-f1")
    contest.enter("a", "keywords")
    contest.run("blind")
    [section] = gather(contest.comp, ORGANIZER, layout=PERCENT).sections
    [row], [labels] = section.standing.rows, section.breakdowns
    assert "Scores are percentages." in section.ranking.shown_notes
    assert f"| {100 * row.score:.2f} |" in to_markdown(section.ranking)
    by_label = [value for key, value in labels.rows[0].items() if key.startswith("label:")]
    assert fmean(by_label) == pytest.approx(row.score)
    assert "Macro-F1 (%) with its 95% interval" in texts(plots(section)["intervals"])
