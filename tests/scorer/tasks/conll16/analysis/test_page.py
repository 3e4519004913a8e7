from contextlib import ExitStack

import pytest

from blindscore.tasks.conll16.presets import write_samples
from support.browser import chromium
from support.error_pages import (
    CONTRAST,
    REASON,
    page_and_scores,
    relation,
    write_lines,
)
from support.example_runs import run_example

pytestmark = pytest.mark.needs("chromium")

WORDS = ["we", "all", "left", "because", "it", "rained", "hard", "but", "they", "stayed", "on"]
GOLD = [
    relation([0, 1, 2], [4, 5, 6], [3], words=WORDS),
    relation([0, 1, 2], [8, 9, 10], [7], CONTRAST, words=WORDS),
    relation([0, 1, 2], [4, 5, 6], [3], words=WORDS, doc="e"),
    relation([0, 1, 2], [8, 9, 10], [7], CONTRAST, words=WORDS, doc="e"),
]
OUTPUT = [
    relation([1, 2], [4, 5, 6], [3]),
    relation([0, 1, 2], [8, 9, 10], [7], REASON),
    relation([0, 1, 2], [4, 5, 6], [3], doc="e"),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Open the page for two files or lists. It may raise no error, and may load nothing."""
    complaints = []

    def opened(gold, output, task="conll16", width=1280):
        if isinstance(gold, list):
            gold = write_lines(tmp_path / "gold.json", gold)
            output = write_lines(tmp_path / "output.json", output)
        file = tmp_path / "errors.html"
        file.write_bytes(page_and_scores(gold, output, task)[0].encode())
        page = pages.enter_context(browser.new_page(viewport={"width": width, "height": 800}))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda sent: sent.url == file.as_uri() or complaints.append(sent.url))
        page.goto(file.as_uri())
        return page

    with ExitStack() as pages:
        yield opened
    assert complaints == []


def listed(page):
    return page.locator("#list b").all_inner_texts()


def marked(page, selector):
    return "".join(page.locator(selector).all_text_contents())


def test_both_sides_are_labelled_in_the_text_and_their_difference_is_underlined(show):
    page = show(GOLD, OUTPUT)
    assert page.inner_text("#figures dd >> nth=0") == "28.57%"
    assert marked(page, "#gold .arg1") == "we all left"
    assert marked(page, "#predicted .arg1") == "all left"
    assert marked(page, "#predicted .connective") == "because"
    assert marked(page, "#gold .text .differs").strip() == "we"
    labels = page.locator("#gold [data-opens]").evaluate_all(
        "marks => marks.map(mark => getComputedStyle(mark, '::before').content)"
    )
    assert labels == ['"Arg1"', '"Conn"', '"Arg2"']
    assert page.locator("[style]").count() == 0


def test_filters_combine_and_reset(show):
    page = show(GOLD, OUTPUT)
    assert listed(page) == ["Arg1 boundary", "Sense", "Missed"]
    page.select_option("#connective", "but")
    assert listed(page) == ["Sense", "Missed"]
    page.select_option("#sense", REASON)
    assert listed(page) == ["Sense"]
    page.select_option("#document", label="e (0)")
    assert page.inner_text("#status") == "No relation matches"
    assert "they stayed on" in page.inner_text("#gold .text")
    page.click("#reset")
    page.select_option("#kind", label="Correct (1)")
    assert listed(page) == ["Correct"]


def test_a_cost_and_a_heat_map_cell_lead_to_their_relations_by_keyboard(show):
    page = show(GOLD, OUTPUT)
    page.get_by_role("button", name="Missed").press("Enter")
    assert listed(page) == ["Missed"]
    page.get_by_label(f"Gold {CONTRAST}, predicted {REASON}: 1").press("Enter")
    assert listed(page) == ["Sense"]
    assert page.evaluate("document.activeElement.id") == "list"


def test_the_sense_task_is_told_its_dearest_confusion(show):
    page = show(GOLD, [{"Sense": [REASON]}] * 4, "conll16-sense")
    row = page.locator("#costs tr", has_text="Contrast taken for Reason")
    assert row.locator("b").inner_text() == "+50.00"
    row.get_by_role("button").click()
    assert page.inner_text("#status") == "1 of 2: Contrast → Reason"


def test_two_thousand_relations_are_drawn_as_the_keys_reach_them(show):
    page = show([{**GOLD[n % 2], "DocID": f"d{n // 2:04}"} for n in range(2000)], [])
    assert page.locator("#list li").count() < 200
    page.press("#list", "ArrowDown")
    assert page.inner_text("#status") == "2 of 2,000"
    assert marked(page, "#gold .connective") == "but"
    page.press("#list", "End")
    assert page.inner_text("#status") == "2,000 of 2,000"
    assert "d0999" in page.inner_text("#verdict")


def test_markup_in_the_corpus_and_the_output_stays_text(show):
    markup = "</script><!--<img/src=x>$data&amp;"
    gold = [relation([0], [2], [1], words=[markup] * 3, doc=markup)]
    page = show(gold, [relation([0], [2, 2**60], [1], markup, doc=markup)])
    assert marked(page, "#gold .arg1") == markup
    assert markup in page.inner_text("#verdict")
    assert markup in page.inner_text("#predicted .facts")
    assert "1 token not in the text" in page.inner_text("#predicted .facts")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("task", "system", "measure"),
    [("conll16", "rule-parser", "F1"), ("conll16-sense", "frequent-sense", "Accuracy")],
)
def test_chinese_fits_a_phone_in_both_tasks(show, task, system, measure, tmp_path):
    write_samples(tmp_path)
    run_example(task, system, "zh", tmp_path / "zh-dev", tmp_path)
    page = show(tmp_path / "zh-dev", tmp_path / "output.json", task, width=360)
    page.select_option("#kind", "")
    page.select_option("#connective", "虽然 但是")
    assert page.inner_text("#figures dt >> nth=0") == measure
    assert marked(page, "#gold .connective:lang(zh)") == "虽然但是"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
