import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from blindscore import InputError, Reading
from blindscore.reading.text import decode, read_text

WESTERN = ["café", "ÅÄÖ", "“CAFÉ”", "„groß“", "«\xa0été\xa0»", "it’s", "€5", "Ibu memasak"]
PLAIN = ["name", "7 1 0", '{"a": [1]}', "[]", "<?xml", "# ", "%$#", "\x1a", "\x1b[0m", "\r\n", ","]
DECLARATIONS = ['encoding="utf-16"', "coding: cp1252"]
OTHER = ["浦东", "北京大学", "😀", "Привет", "a\ufeff"]


def texts(*words):
    return st.lists(st.sampled_from([*PLAIN, *DECLARATIONS, *words]), min_size=1).map(" ".join)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data)
        reading = Reading()
        return read_text(tmp_path / "file", reading), reading.problems

    return read


@settings(max_examples=300)
@given(
    texts(*WESTERN, *OTHER) | st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
)
@example("Bush hid the facts")
def test_unicode_is_read_as_written(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert str(decode(text.encode(encoding))) == text
    for encoding in ("utf-16-be", "utf-32-be"):
        assert str(decode(f"\ufeff{text}".encode(encoding))) == text


@given(st.characters(min_codepoint=1, max_codepoint=127), texts(*WESTERN, *OTHER))
def test_utf16_needs_no_mark_if_it_starts_in_ascii(first, rest):
    for encoding in ("utf-16-le", "utf-16-be"):
        assert str(decode((first + rest).encode(encoding))) == first + rest


@settings(max_examples=300)
@given(texts(*WESTERN))
def test_windows_1252_is_read_as_written(text):
    assert str(decode(text.encode("cp1252"))) == text


@settings(max_examples=300)
@given(texts(*OTHER), st.sampled_from(["é", "’", *OTHER]), st.integers(0x80, 0xFF), texts())
def test_utf8_with_a_stray_byte_is_never_read(before, word, stray, after):
    assert decode(f"{before}{word} ".encode() + bytes([stray]) + after.encode()) is None


def test_the_line_of_a_stray_byte_is_named(read):
    with pytest.raises(InputError, match=r"line 3: is damaged.*save the file as UTF-8"):
        read("name\nTübingen\n".encode() + b"caf\xe9\n")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32"])
def test_wide_text_that_is_cut_short_is_refused(read, encoding):
    with pytest.raises(InputError, match="is damaged"):
        read("idx,label\n1,0\n".encode(encoding)[:-1])


@pytest.mark.parametrize(("encoding", "warned"), [("utf-8", []), ("cp1252", [1_000_001])])
def test_an_accent_at_the_end_of_a_large_file_is_read(read, encoding, warned):
    text = "1234567 1 0\n" * 1_000_000 + "café\n"
    found, problems = read(text.encode(encoding))
    assert (found[-6:], len(found)) == ("\ncafé\n", len(text))
    assert [problem.places[0].line for problem in problems] == warned
