import json

import pytest

from blindscore.cli.output import show, show_error, show_json, show_problems, show_rows, tell, warn
from blindscore.problems import InputError, Place, Problem


def test_columns_line_up_under_wide_and_combining_characters(capsys):
    show_rows(["name", "n"], [("北京", 10), ("cafe\u0301", 2), ("a", None)], numeric=["n"])
    assert capsys.readouterr().out == "name   n\n北京  10\ncafe\u0301   2\na\n"


def test_a_listing_keeps_spaces_and_spells_out_control_characters(capsys):
    show_rows(["command", ""], [("a  b\x1b\n", "remark")])
    assert capsys.readouterr().out == "command\na  b\\x1b   remark\n"


@pytest.mark.parametrize("character", "\x1b\x7f\x85\x9b\u2028\u2029\u202e\u2066")
def test_no_output_holds_a_character_that_drives_a_terminal(capsys, character):
    value = {character: f"北\\{character}"}
    show_json(value)
    printed = capsys.readouterr().out
    assert json.loads(printed) == value
    assert "北" in printed
    show(character)
    show_rows(["a"], [[character]])
    assert character not in printed + capsys.readouterr().out


def test_users_text_cannot_start_a_line(capsys):
    text = "a\nforged\r\nforged\rforged\u2028forged"
    for print_it in (show, tell, warn):
        print_it(text)
    show_error(InputError(text))
    show_problems([Problem("warning", "kind", 1, [Place(text, file=text)])])
    lines = "".join(capsys.readouterr()).splitlines()
    assert [line[:2] for line in lines] == ["a\\", "a\\", "wa", "er", "  ", "  ", "wa"]
