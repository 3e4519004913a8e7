import errno

import pytest

from blindrun.backends.registry import open_backend
from blindrun.backends.settings import BackendSettings
from support.bench import Bench


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("file", ["log", "output/output.json"])
@pytest.mark.parametrize("backend", ["sandbox", "process"])
def test_no_room_for_the_log_or_the_output_is_an_error_and_no_verdict(tmp_path, backend, file):
    bench = Bench(open_backend(backend, BackendSettings(), tmp_path), tmp_path)
    job = bench.job("sh answers.sh JOB")
    job.output_folder.mkdir()
    (job.workspace / file).symlink_to("/dev/full")
    with pytest.raises(OSError, match=rf"Errno {errno.ENOSPC}\b"):
        bench.run(job)
