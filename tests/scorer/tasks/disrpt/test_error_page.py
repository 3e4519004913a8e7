import pytest

from blindscore import score
from support.browser import chromium
from support.command import blindrun
from support.disrpt import CONN, CONN_TAGS, REL, SEG, SEG_TAGS, rels, tok, word, written
from support.error_pages import page_and_scores, report_in

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")


@pytest.mark.parametrize(
    ("task", "tags", "gold", "output"),
    [
        (SEG, SEG_TAGS, "BOOBOOOOBOOOOO", "BOOOBOOOOOOOOB"),
        (CONN, CONN_TAGS, "BOOBIOOOBOOOOO", "BOOOBOOOOOOOBI"),
    ],
)
def test_each_wrong_span_gets_one_kind_and_its_gain(task, tags, gold, output, tmp_path):
    files = [written(tmp_path / text, tok(tags, a=text)) for text in (gold, output)]
    report = report_in(page_and_scores(*files, task)[0])
    assert [case["kinds"] for case in report["cases"]] == [
        *(["correct"], ["connective"], ["missed"], ["spurious"])
    ]
    gains = {
        cost["kind"]: cost["gain"] + score(*files, task=task).value for cost in report["costs"]
    }
    assert gains == pytest.approx({"connective": 4 / 6, "missed": 4 / 7, "spurious": 2 / 5})


def test_the_text_of_relations_comes_from_beside_the_gold_or_from_its_rows(tmp_path):
    gold = written(
        tmp_path / "a.b.c_dev.rels", rels(("a", "1-2", "3,5", "mode"), ("a", "_", "7", "mode"))
    )
    output = written(tmp_path / "output.rels", "label\nmode\n</script>")
    page, _ = page_and_scores(gold, output, REL)
    assert page.count("</script>") == 2
    report = report_in(page)
    assert report["rebuilt"]
    assert report["confusion"] == [["mode", "(unknown)", 1], ["mode", "mode", 1]]
    assert report["cases"][0]["gold"]["arg2"] == [[3, 3], [5, 5]]
    written(tmp_path / "a.b.c_dev.tok", tok(SEG_TAGS, a="BOO"))
    report = report_in(page_and_scores(gold, output, REL)[0])
    assert not report["rebuilt"]
    assert report["documents"][0]["stretches"] == [[1, ["a1 ", "a2 ", "a3 "]]]


@pytest.mark.slow
def test_right_to_left_text_starts_at_the_right_even_after_a_latin_word(tmp_path):
    forms = ["GPS", "قطار", "دیر", "رسید", "چون", "برف", "بود"]
    for name, starts in (("gold.tok", (1, 5)), ("output.tok", (1,))):
        lines = (word(n, f, "Seg=B-seg" if n in starts else "_") for n, f in enumerate(forms, 1))
        written(tmp_path / name, "\n".join(lines))
    blindrun("errors", "gold.tok", "output.tok", "--task", SEG, "--out", "e.html", cwd=tmp_path)
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("pageerror", faults.append)
        page.goto((tmp_path / "e.html").as_uri())
        assert page.inner_text("#gold mark") == "چون"
        box, before, mark = (
            page.locator(f"#gold .text{part}").first.bounding_box()
            for part in ("", " span", " mark")
        )
        assert box["x"] + box["width"] / 2 < before["x"] + before["width"]
        assert mark["x"] < before["x"]
        assert page.is_hidden("#confusion")
        assert page.is_hidden("#sense")
        assert not faults
