import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from blindrun.backends.common.log import CappedLog


@given(st.lists(st.binary(max_size=400), max_size=8), st.integers(1, 1500))
def test_a_log_is_whole_if_it_fits_and_never_over_its_limit(pieces, limit):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        with CappedLog(path, limit) as log:
            for piece in pieces:
                log.write(piece)
        kept, whole = path.read_bytes(), b"".join(pieces)
    assert len(kept) <= limit
    assert kept == whole or len(whole) > limit
    assert kept.startswith(whole[: limit // 2])


def test_a_cut_log_says_how_much_is_missing(tmp_path):
    with CappedLog(tmp_path / "log", 1000) as log:
        log.write(b"1" * 750 + b"2" * 5000 + b"3" * 170)
    note = b"\n[blindrun: 5,000 bytes of the log are left out here]\n"
    assert (tmp_path / "log").read_bytes() == b"1" * 750 + note + b"3" * 170
