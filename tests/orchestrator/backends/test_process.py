import pytest

from blindrun.backends.process import ProcessBackend
from support.backend_checks import VerdictChecks, snoop
from support.bench import Bench, output_of


@pytest.fixture
def bench(tmp_path):
    return Bench(ProcessBackend(), tmp_path)


class TestVerdicts(VerdictChecks):
    pass


def test_it_admits_that_it_isolates_nothing():
    guarantees = ProcessBackend().guarantees()
    assert (guarantees.hides_host, guarantees.takes_hidden) == (False, False)


def test_without_isolation_the_snooping_system_finds_its_targets(bench, monkeypatch):
    assert snoop(bench, monkeypatch, everywhere=False) == ["label", "listener", "run"]


def test_without_isolation_saved_input_reaches_the_next_run(bench):
    for question in ("hidden text", "dev text"):
        job = bench.job(f"sh saves_input.sh {bench.private}", question=question)
        bench.run(job)
    assert output_of(job) == b"hidden text"


def test_the_symlink_would_give_the_labels_to_a_reader_that_followed_it(bench):
    gold = bench.private / "relations.json"
    gold.write_text("the labels")
    job = bench.job(f"sh writes_symlink.sh {gold}")
    assert bench.run(job).verdict == "no_output"
    assert (job.workspace / "process/output/output.json").read_text() == "the labels"


def test_an_output_folder_swapped_for_a_symlink_is_not_followed(bench):
    (bench.private / "output.json").write_text("the labels")
    command = f'rmdir "$outputDir" && ln -s {bench.private} "$outputDir"'
    assert bench.outcome(command).verdict == "no_output"


def test_folders_that_a_system_locked_can_be_deleted_afterwards(bench):
    job = bench.job("mkdir -p a/b && chmod 0 a/b a")
    bench.run(job)
    assert (job.workspace / "process/system/a/b").stat().st_mode & 0o700 == 0o700
