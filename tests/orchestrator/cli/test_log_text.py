import pytest

from blindrun.jobs.log_text import LogText
from support.command import blindrun, blindrun_json


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\r 10%\r100%\r\ndone\n", " 10%\n100%\ndone\n"),
        ("a\r\r\n\r\nb", "a\n\nb"),
        ("1/2\b\b\b\r2/2\n", "1/2\n2/2\n"),
        ("\x1b[1;31m错\x1b(B\x1b[m\x1b[2A\x1b[?25l\tx\n", "错\tx\n"),
        ("\x1b]0;x\x07\x9b2J\x1b[3", "\\x1b]0;x\\x07\\x9b2J\\x1b[3"),
    ],
)
def test_a_log_reads_the_same_wherever_it_is_cut(written, shown):
    data = written.encode()
    for cut in range(len(data) + 1):
        log = LogText()
        assert log.feed(data[:cut]) + log.feed(data[cut:], final=True) == shown
        assert log.raw == written


def test_logs_and_show_print_a_systems_text_harmlessly(contest):
    contest.submit("a", command="printf '1\\r\\033[32m2\\n'; exit 3\nverdict    ok")
    [run] = contest.run("dev")
    here = ("-C", contest.folder)
    assert blindrun(*here, "logs", run.id, "--follow").stdout == "1\n2\n"
    assert blindrun_json(*here, "logs", run.id)["log"] == "1\r\x1b[32m2\n"
    lines = blindrun(*here, "show", run.id).stdout.splitlines()
    assert [line for line in lines if line.startswith("verdict")] == ["verdict    crashed"]
