import json
import re

import pytest

from blindrun.competition.data.importing import update_dataset
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.runs import partial_match
from blindrun.report.contents import gather
from blindrun.report.formats import to_csv, to_json, to_markdown
from blindrun.report.latex import fits_one_column, to_latex
from blindrun.report.layout import Layout
from blindscore.problems import InputError
from blindscore.table import Column, Notation, Table
from support.contest import BOARD, ORGANIZER
from support.means import Corpora
from support.papers import ANSWERS, TEST_SIZE, Overview, command, in_one_column
from support.reports import Quiz, compile_latex, read_csv

PERCENT = Notation(percent=True)


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    contest = Overview(tmp_path_factory.mktemp("overview"))
    contest.run("wsj")
    return contest


def section(contest, **layout):
    return gather(contest.comp, ORGANIZER, (BOARD,), Layout(**layout)).sections[0]


def column(table, key):
    return [row.get(key) for row in table.rows]


def f1s(gold, partial=False):
    return [
        2 * (right + near * partial) / (right + near + gold) for right, near in ANSWERS.values()
    ]


@pytest.mark.parametrize(
    ("value", "notation", "text"),
    [
        (0.534496, Notation(True, 1), "53.4"),  # By way of 0.5345 it would be 53.5.
        (0.28035, PERCENT, "28.03"),  # The double is just below, but 100 times it is not.
        (1 / 32, PERCENT, "3.13"),
        (1.0, PERCENT, "100.00"),
        (0.0, Notation(False, 10), "0.0000000000"),
        (0.996, Notation(True, 0), "100"),
    ],
)
def test_a_score_is_rounded_once_from_its_exact_value(value, notation, text):
    columns = [Column("a", "A", "score", fraction=True)]
    assert list(Table(columns=columns, rows=[{"a": value}], notation=notation).texts()) == [[text]]


def test_percentages_are_for_people_and_programs_keep_the_fractions(contest):
    plain, percent = section(contest), section(contest, notation=PERCENT)
    row = percent.standing.rows[0]
    assert f"| {100 * row.score:.2f} | {100 * row.low:.2f} to " in to_markdown(percent.ranking)
    for before, after in zip(plain.tables, percent.tables, strict=True):
        assert (to_json(before), to_csv(before)) == (to_json(after), to_csv(after))
        if after.name not in ("pairs", "declarations"):
            assert not re.search(r"\b0\.\d{4}", to_markdown(after)), after.name
            assert "Scores are percentages." in to_latex(after)


def test_columns_come_in_the_order_given_and_programs_lose_none(contest):
    ranking = section(contest, columns=("team", "recall", "precision", "wsj", "arg1")).ranking
    assert [one.heading for one in ranking.shown] == ["Team", "Recall", "Precision", "wsj", "arg1"]
    assert column(ranking, "precision") == [8 / 9, 5 / 11]
    assert column(ranking, "recall") == [right / len(contest.gold()) for right in (8, 5)]
    assert ranking.records()[0].keys() > section(contest).ranking.records()[0].keys()


def test_a_wrong_column_lists_the_right_ones_and_writes_nothing(contest, tmp_path):
    for arguments in (["rank"], ["report", "--out", tmp_path / "site"]):
        done = command(contest.folder, *arguments, "--columns", "team, precison", status=1)
        message = " ".join((done.output + str(done.exception)).split())
        assert "did you mean 'precision'" in message
        names = re.search("the columns are ([\\w, ]+)", message)[1].strip().split(", ")
        assert {"rank", "system", "affiliation", "wsj", "scorer2016", "explicit"} <= set(names)
    assert not (tmp_path / "site").exists()


def test_the_test_set_has_its_components_in_the_order_of_the_blind_ranking(contest):
    tables = {table.name: table for table in section(contest, cutoff=0.7).tables}
    size = len(contest.gold())
    assert column(tables["test-wsj-components"], "component:parser") == f1s(TEST_SIZE)
    assert column(tables["test-wsj-components"], "recall") == [8 / TEST_SIZE, 5 / TEST_SIZE]
    assert column(tables["partial-components"], "component:parser") == f1s(size, partial=True)
    assert column(tables["ranking"], "partial") == f1s(size, partial=True)
    exact, partial = tables["overview"], tables["overview-partial"]
    assert column(exact, "wsj:score") == f1s(TEST_SIZE)
    assert column(partial, "wsj:score") == f1s(TEST_SIZE, partial=True)
    # By partial match the second team is ahead, which changes the bold and not the ranks.
    assert column(partial, "rank") == [1, 2]
    bold = [[at for at, key in one.best if key == "blind:score"] for one in (exact, partial)]
    assert bold == [[0], [1]]


def test_partial_match_is_computed_once_and_follows_the_boards_gold(tmp_path, monkeypatch):
    contest = Overview(tmp_path)
    size = len(contest.gold())
    update_dataset(contest.comp, ORGANIZER, "blind", contest.corrected(list.pop))
    assert column(section(contest, cutoff=0.7).ranking, "partial") == f1s(size, partial=True)
    with monkeypatch.context() as patched:
        patched.delattr(partial_match, "_computed")
        patched.setattr(partial_match, "scorer_version", lambda revision: "99")
        assert column(section(contest, cutoff=0.7).ranking, "partial") == f1s(size, partial=True)
        other = section(contest, cutoff=0.8).ranking
        assert column(other, "partial") == [None, None]
        assert "Partial match on blind needs today's scorer; run `rescore`." in other.notes

    rescore(contest.comp, ORGANIZER)
    assert column(section(contest, cutoff=0.7).ranking, "partial") == f1s(size - 1, partial=True)
    assert column(section(contest, cutoff=1.0).ranking, "partial") == f1s(size - 1)
    assert verify(contest.comp, ORGANIZER).faults == []
    contest.comp.db.change("UPDATE partial_scores SET cutoff = 0.5 WHERE cutoff = 1")
    assert "partial match" in verify(contest.comp, ORGANIZER).faults[0]
    rescore(contest.comp, ORGANIZER)
    assert verify(contest.comp, ORGANIZER).faults == []


def test_a_cutoff_out_of_range_is_refused():
    with pytest.raises(InputError, match="above 0 and at most 1"):
        Layout(cutoff=70)


def test_rank_takes_the_options_too(contest):
    options = ["--board", BOARD, "--percent", "--decimals", 1, "--affiliations", "--partial"]
    lines = command(contest.folder, "rank", *options, "--columns", "team,precision,partial").output
    partial = 100 * f1s(len(contest.gold()), partial=True)[0]
    assert re.search(rf"ada +Ada & Co. University +88.9 +{partial:.1f}\n", lines)
    assert "F1 by component, by partial match (cutoff 0.7)" in lines
    [found] = json.loads(command(contest.folder, "rank", *options, "--format", "json").stdout)
    assert found["details"][0]["rows"][0]["precision"] == 1.0


@pytest.mark.needs("pdflatex", "pdftotext")
def test_a_report_with_every_option_compiles(contest, tmp_path):
    options = ["--board", BOARD, "--percent", "--affiliations", "--partial"]
    command(contest.folder, "report", "--out", tmp_path, *options)
    assert read_csv(tmp_path / "boards" / BOARD / "overview.csv")[0]["affiliation"].startswith(
        "Ada"
    )
    assert "F1 (%) with its" in (tmp_path / "boards" / BOARD / "intervals.svg").read_text()
    typeset = compile_latex(tmp_path)
    assert all(text in typeset for text in ("for one column", "on wsj, by partial match", "88.89"))


@pytest.mark.needs("pdflatex", "pdftotext")
def test_the_compact_table_fits_one_column_whatever_the_names(tmp_path):
    names = [
        "W" * 64,
        "北京大学" * 16,
        "Laboratoire_d’Informatique_de_l’Université-Paris-Saclay & Co.",
    ]
    names += ["Donaudampfschifffahrtsgesellschaft [1] 100%", "שלוםשלום"]
    quiz = Quiz(tmp_path)
    for number, name in enumerate(names):
        quiz.score(name, range(39 - 4 * number))
    quiz.score("org", range(5), "M" * 64, baseline=True)
    update_dataset(quiz.comp, ORGANIZER, "blind", None, public=True)
    compact = gather(quiz.comp, ORGANIZER).sections[0].compact
    assert fits_one_column(compact)
    text, faults = in_one_column(to_latex(compact), tmp_path)
    assert faults == []
    assert [text.count(letter) for letter in "W京M"] == [64, 16, 64]
    assert re.search(r"0.9750 +0.\d{4}–1.0000", text)
    assert "The labels of blind are public" in " ".join(text.split())
    assert [row["team"].endswith("†") for row in compact.rows[:2]] == [False, True]


@pytest.mark.needs("pdflatex", "pdftotext")
def test_the_report_warns_just_when_the_chosen_columns_cannot_fit(contest, tmp_path):
    usual = section(contest, cutoff=0.7, affiliations=True).compact
    assert [one.heading for one in usual.shown] == ["#", "Team", "P", "R", "F1", "Partial"]
    assert fits_one_column(usual)
    assert in_one_column(to_latex(usual), tmp_path)[1] == []
    columns = ("team", "connective", "arg1", "arg2", "precision", "recall", "score", "interval")
    wide = section(contest, columns=columns).compact
    assert not fits_one_column(wide)
    assert in_one_column(to_latex(wide), tmp_path)[1] != []


def test_a_boards_notes_and_its_teams_descriptions_are_in_every_format(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.score("a", range(30), description="<b>Rules</b> & 5%", paper="https://example.org/a_b")
    update_dataset(quiz.comp, ORGANIZER, "blind", None, public=True)
    command(quiz.folder, "report", "--out", site := tmp_path / "site")
    board = site / "boards" / "copa-en"
    for path in (*board.glob("ranking.*"), board / "compact.tex", site / "index.html"):
        assert "The labels of blind are public" in path.read_text(), path.name
    assert "&lt;b&gt;Rules&lt;/b&gt; &amp; 5%" in (site / "index.html").read_text()
    assert read_csv(board / "systems.csv")[0]["paper"] == "https://example.org/a_b"
    assert "<b>Rules</b> & 5% https://example.org/a_b" in command(quiz.folder, "rank").output


def test_a_mean_has_its_test_mean_beside_it_only_for_a_system_that_ran_on_every_set(tmp_path):
    corpora = Corpora(tmp_path)
    for name in ("t1", "t2"):
        corpora.add(name, "test", 4, language="en")
    corpora.play("ada", b1=4, b2=8, b3=20, t1=1)
    corpora.play("bo", b1=2, b2=4, b3=10, t1=1, t2=2)
    overview = gather(corpora.comp, ORGANIZER).sections[0].overviews[0]
    assert overview.groups()[1:] == [("3 blind sets", 1), ("2 test sets", 1)]
    assert list(overview.texts()) == [["1", "ada", "1.0000", ""], ["2", "bo", "0.5000", "0.3750"]]


def test_a_late_entry_stands_apart_with_its_date_and_its_team_gets_no_figures_of_it(tmp_path):
    corpora = Corpora(tmp_path)
    corpora.play("ada", b1=2, b2=4, b3=10)
    corpora.configure("rules", afterwards=True, late_entries=1)
    release(corpora.comp, ORGANIZER)
    corpora.enter("latecomer")
    corpora.finish(corpora.queue(role="blind", team="latecomer"), 20)
    ranking, late = command(corpora.folder, "rank", "--percent").output.split("Late entries")
    assert "latecomer" not in ranking
    assert re.search(r"\d{4}-\d\d-\d\d +latecomer +sys@1 +100.00", late)
    tables = gather(corpora.comp, ORGANIZER).tables_by_stem()
    assert [stem for stem, one in tables.items() if "latecomer" in one.words()] == [
        "boards/all/late"
    ]
    command(corpora.folder, "results", "--team", "latecomer", status=1)
