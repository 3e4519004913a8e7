import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from blindrun.competition.access import Forbidden
from blindrun.competition.data.importing import update_dataset
from blindrun.competition.data.resources import add_resource
from blindrun.competition.rankings.release import release
from blindrun.competition.rankings.rescoring import rescore
from blindrun.competition.teams import teams
from blindrun.report.writing import write_report
from support.browser import chromium
from support.command import blindrun
from support.contest import ORGANIZER
from support.reports import ITEMS, Quiz, compile_latex, files_in, pdf_text, read_csv
from support.two_choice import items, written

NAMES = [
    "=1+1",
    "<script>",
    "a_b & 100%",
    "北京大学",
    "臺灣大學",
    r"$x^2$ \input{no}",
    "[x](y) | *b* `c`",
    '"><img src=x>',
    "@SUM(1);=2",
    "Łódź -- Zoë",
]
REASON = "copied\n\n<b>gold</b> & #1 \x1b[31m"
TOOL = "<i>tagger</i>=https://example.org/a_b%20c#~x"
BOARD = "boards/copa-en"


@pytest.fixture(scope="module")
def quiz(tmp_path_factory):
    quiz = Quiz(tmp_path_factory.mktemp("site"))
    (quiz.root / "words").write_text("words")
    add_resource(quiz.comp, ORGANIZER, "words", quiz.root / "words", language="en", about="=2+2")
    for number, name in enumerate(NAMES):
        quiz.enter(name, "-s_1", tools=(TOOL,))
        protocol = "generated" if number else "log-likelihood"
        quiz.answer(name, range(40 - 3 * number), fields={"protocol": protocol})
    quiz.score("org", range(5), "<u>$a$", baseline=True)
    quiz.score("cheat", range(40))
    teams.disqualify(quiz.comp, ORGANIZER, "cheat", REASON)
    update_dataset(quiz.comp, ORGANIZER, "blind", None, public=True)
    return quiz


@pytest.fixture(scope="module")
def site(quiz):
    reported = write_report(quiz.comp, ORGANIZER, quiz.root / "site")
    assert [warning for warning in reported.warnings if "release" not in warning] == []
    return reported.index.parent


@pytest.mark.needs("chromium")
def test_the_page_shows_names_as_text_fetches_nothing_and_fits_a_phone(site):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 375, "height": 700})
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((site / "index.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.locator(".ranking td.team").all_inner_texts() == [*NAMES, "org"]
        assert page.locator("script, b, u, td i, td img").count() == 0
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
        anchors = page.evaluate("[...document.querySelectorAll('[id]')].map(e => '#' + e.id)")
        text = page.inner_text("body")
    assert all(url.startswith(site.as_uri()) for url in fetched)
    assert set(links) - set(anchors) == files_in(site).keys() - {"index.html", ".blindrun-report"}
    for statement in (
        "copied <b>gold</b> & #1",
        "<i>tagger</i> (https://example.org/a_b%20c#~x)",
        "Training cannot be verified",
        "The labels of blind are public",
        "This board mixes protocols",
        "chance: 0.5000",
        "Signature: task:copa|",
    ):
        assert statement in text


def test_json_holds_names_as_written_and_figures_unrounded(site):
    rows = json.loads((site / BOARD / "ranking.json").read_text())["rows"]
    assert [row["team"] for row in rows] == [*NAMES, "org"]
    assert [row["fact:protocol"] for row in rows[:2]] == ["log-likelihood", "generated"]
    assert [(row["rank"], row["baseline"], row["score"]) for row in (rows[1], rows[-1])] == [
        (2, False, 37 / 40),
        (None, True, 5 / 40),
    ]


def test_no_csv_cell_can_be_taken_for_a_formula(site):
    rows = read_csv(site / BOARD / "ranking.csv")
    assert [row["team"].removeprefix("'") for row in rows] == [*NAMES, "org"]
    assert (site / BOARD / "ranking.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    cells = {
        cell for path in site.rglob("*.csv") for row in read_csv(path) for cell in row.values()
    }
    assert {"'=1+1", "'=2+2", "'-s_1"} <= cells
    assert not [cell for cell in cells if re.match(r"\s*[=+@]|-\D", cell)]


def test_markdown_renders_names_as_text(site):
    def cells(name):
        tokens = MarkdownIt().enable("table").parse((site / BOARD / name).read_text())
        inline = [token.children for token in tokens if token.type == "inline"]
        assert {child.type for children in inline for child in children} == {"text"}
        return ["".join(child.content for child in children) for children in inline]

    assert [cell for cell in cells("ranking.md") if cell in NAMES] == NAMES
    assert "copied <b>gold</b> & #1 [31m" in cells("unranked.md")


@pytest.mark.needs("pdftotext")
@pytest.mark.parametrize("plot", ["intervals", "significance", "heat-map"])
def test_plots_hold_names_as_text(site, plot):
    wanted = [f"{rank}. {name}" for rank, name in enumerate(NAMES, 1)] + ["<u>$a$ (baseline)"]
    drawing = ElementTree.parse(site / BOARD / f"{plot}.svg")
    assert set(wanted) <= {element.text for element in drawing.iterfind(".//{*}text")}
    printed = "".join(pdf_text(site / BOARD / f"{plot}.pdf").split())
    assert [name for name in wanted if "".join(name.split()) not in printed] == []


@pytest.mark.needs("pdffonts")
@pytest.mark.parametrize("plot", ["intervals", "significance", "heat-map"])
def test_pdf_plots_embed_only_truetype_fonts_even_for_chinese(site, plot):
    done = subprocess.run(
        ["pdffonts", site / BOARD / f"{plot}.pdf"], capture_output=True, text=True
    )
    fonts = [line.split() for line in done.stdout.splitlines()[2:]]
    assert done.stderr == ""
    assert {" ".join(font[1:5]) for font in fonts} == {"CID TrueType Identity-H yes"}
    assert any("NotoSansCJKsc" in font[0] for font in fonts)


def test_the_matrix_colours_each_pair_as_its_test_came_out(site):
    significant = sum(row["significant"] == "true" for row in read_csv(site / BOARD / "pairs.csv"))
    fills = re.findall(
        r"fill: (#\w+); stroke: #fff", (site / BOARD / "significance.svg").read_text()
    )
    better, worse, alike = fills[-3:]
    assert 0 < significant < 55
    assert [fills[:-3].count(colour) for colour in (better, worse, alike)] == [
        significant,
        significant,
        2 * (55 - significant),
    ]


@pytest.mark.needs("pdflatex", "pdftotext")
def test_pdflatex_sets_every_name_as_written(site, tmp_path):
    typeset = "".join(compile_latex(shutil.copytree(site, tmp_path / "copy")).split())
    # pdftotext cannot read some symbols and accents back from bitmap fonts.
    plain = [name for name in NAMES if not set(name) & set("$`Ł")]
    assert [name for name in plain if "".join(name.split()) not in typeset] == []
    assert r"\input{no}" in typeset
    assert "<b>gold</b>&#1" in typeset


@pytest.mark.slow
def test_the_same_results_give_the_same_bytes_in_another_process(quiz, site, tmp_path):
    settings = tmp_path / "matplotlibrc"
    settings.write_text("font.size: 30\ntext.usetex: True\nsavefig.bbox: tight\n")
    env = {"MATPLOTLIBRC": str(settings), "PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    done = blindrun("-C", quiz.folder, "report", "--out", tmp_path / "again", env=env)
    assert done.stdout == f"Report: {tmp_path / 'again' / 'index.html'}\n"
    assert "teams have not been shown" in done.stderr
    assert files_in(tmp_path / "again") == files_in(site)


def test_a_character_that_no_font_has_gets_a_warning_with_the_remedy(tmp_path, monkeypatch):
    quiz = Quiz(tmp_path)
    quiz.score("北 ש", range(30))
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    *_, fonts, latex = write_report(quiz.comp, ORGANIZER, tmp_path / "site").warnings
    assert re.match("no installed font has 北, .*fonts-noto-cjk", fonts)
    assert latex.startswith("pdflatex cannot set ש,")
    assert "(U+05E9)" in (tmp_path / "site" / BOARD / "ranking.tex").read_text()


def test_a_competition_with_no_result_gets_a_page_that_says_so(tmp_path):
    blindrun("init", tmp_path / "new")
    done = blindrun("-C", tmp_path / "new", "report", "--out", tmp_path / "site")
    assert "no system has a score on en-main-closed" in done.stderr
    assert "it has no blind set yet" in (tmp_path / "site" / "index.html").read_text()


def test_a_team_cannot_write_a_report(quiz, tmp_path):
    with pytest.raises(Forbidden):
        write_report(quiz.comp, teams.as_team(quiz.comp, ORGANIZER, "org"), tmp_path / "site")
    assert not (tmp_path / "site").exists()


def test_a_correction_after_the_release_is_stated_wherever_the_ranking_is(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.score("a", range(30))
    release(quiz.comp, ORGANIZER)
    corrected = written(tmp_path / "corrected.jsonl", items([1] + [0] * (ITEMS - 1)))
    update_dataset(quiz.comp, ORGANIZER, "blind", corrected)
    rescore(quiz.comp, ORGANIZER)
    site = write_report(quiz.comp, ORGANIZER, tmp_path / "site").index.parent
    files = ["index.html", "tables.tex", *(f"{BOARD}/ranking.{s}" for s in ("json", "md", "tex"))]
    texts = [(site / name).read_text() for name in files]
    for text in (*texts, blindrun("-C", quiz.folder, "rank").stdout):
        assert "blind, gold version 2" in text
        assert "after the release" in text
