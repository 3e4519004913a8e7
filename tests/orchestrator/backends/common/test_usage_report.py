import pytest

from blindrun.backends.common.disk_space import FreeSpace
from blindrun.backends.common.usage_report import ReportReader, UsageReport


def test_a_report_is_read_however_it_is_cut_into_pieces():
    reader = ReportReader()
    line = b'{"final": true, "exit_code": 3, "peak_memory": 0, "free_space": {"/tmp":[4096,2,9]}}'
    for byte in b"stat: not found\n" + line + b"\n":
        reader.read(bytes([byte]))
    free_space = {"/tmp": FreeSpace(block_size=4096, blocks=2, files=9)}
    assert reader.latest == UsageReport(final=True, exit_code=3, free_space=free_space)


@pytest.mark.parametrize(
    "line", [b"\xff", b"[]", b'{"peak_memory": -1}', b'{"files_in_memory": 1%s}' % (b"0" * 400)]
)
def test_a_line_that_is_no_report_leaves_the_latest_one(line):
    reader = ReportReader()
    reader.read(b'{"peak_memory": 5}\n' + line + b"\n")
    assert reader.latest == UsageReport(peak_memory=5)
