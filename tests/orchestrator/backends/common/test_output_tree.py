"""A tar of the output folder comes from a machine where the system may be root."""

import io
import tarfile

import pytest

from blindrun.backends.common.output_tree import collect_tree, tar_entries
from blindscore.units import MB
from support.backend_checks import files_in, training
from support.bench import Bench
from support.images import tar_of


def taken(tmp_path, content, **limits):
    job = training(Bench(None, tmp_path), "true", **limits)
    return collect_tree(job, tar_entries(job, io.BytesIO(content))), job.output_folder


def with_long_header():
    info = tarfile.TarInfo("output/model")
    info.pax_headers = {"comment": "x" * MB}
    return info.tobuf(tarfile.PAX_FORMAT) + bytes(1024)


DAMAGED = {
    "empty": b"",
    "rubbish": b"rubbish" * 200,
    "cut short": tar_of({"output/a": b"a", "output/model": bytes(5000)})[:3000],
    "leaves the folder": tar_of({"output/../log": b"x"}),
    "absolute": tar_of({"output//model": b"x"}),
    "through a link": tar_of({"output/up": "..", "output/up/log": b"x"}),
    "inside a file": tar_of({"output/a": b"x", "output/a/b": b"x"}),
    "long name": tar_of({f"output/{'n' * 256}": b"x"}),
    "long header": with_long_header(),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_tar_is_no_output_and_leaves_nothing(tmp_path, fault):
    result, folder = taken(tmp_path, DAMAGED[fault])
    assert result.verdict == "no_output"
    assert list(folder.parent.iterdir()) == []


def test_a_file_of_exactly_the_limit_is_taken(tmp_path):
    result, folder = taken(tmp_path, tar_of({"output/model": b"w" * 100_001}), output=100_001)
    assert (result.verdict, result.detail) == ("ok", "")
    assert files_in(folder) == {"model": "w" * 100_001}
