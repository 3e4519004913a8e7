from blindscore.cli.output import show_rows


def test_columns_line_up_under_wide_and_combining_characters(capsys):
    show_rows(["name", "n"], [("北京", 10), ("cafe\u0301", 2), ("a", None)], numeric=["n"])
    assert capsys.readouterr().out == "name   n\n北京  10\ncafe\u0301   2\na\n"


def test_a_listing_keeps_spaces_and_spells_out_control_characters(capsys):
    show_rows(["command", ""], [("a  b\x1b\n", "remark")])
    assert capsys.readouterr().out == "command\na  b\\x1b   remark\n"
