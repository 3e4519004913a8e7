import pytest

from support.command import blindrun
from support.error_pages import relation, report_in, write_lines


@pytest.fixture
def gold(tmp_path):
    return write_lines(tmp_path / "gold.json", [relation([0], [1], words=["café", "open"])])


def test_the_page_is_written_as_utf8_into_a_new_folder(gold, tmp_path):
    output = write_lines(tmp_path / "output.json", [relation([1], [0])])
    page = tmp_path / "new" / "errors.html"
    assert str(page) in blindrun("errors", gold, output, "--out", page).stdout
    report = report_in(page.read_text("utf-8"))
    assert [case["kinds"] for case in report["cases"]] == [["swapped"]]
    assert report["documents"][0]["stretches"] == [[0, ["café ", "open "]]]


def test_an_invalid_output_gives_a_page_only_when_lenient(gold, tmp_path):
    output = write_lines(tmp_path / "output.json", [relation([0], [1], sense="Nonsense")])
    page = tmp_path / "errors.html"
    assert "Nonsense" in blindrun("errors", gold, output, "--out", page, status=1).stderr
    assert not page.exists()
    blindrun("errors", gold, output, "--out", page, "--lenient")
    assert report_in(page.read_text("utf-8"))["cases"][0]["kinds"] == ["sense"]


def test_a_data_file_is_never_overwritten(gold):
    before = gold.read_bytes()
    assert "not an HTML file" in blindrun("errors", gold, gold, "--out", gold, status=1).stderr
    assert gold.read_bytes() == before
