"""The checks that every backend passes, with the programs in misbehaving/.

A test module subclasses these as `TestSomething`, with a fixture `bench` that gives a Bench. Each
run also checks that the machine is clean afterwards. Where a backend declares a limit as "none",
the check expects the system to get away with it, so a declaration cannot be wrong either way.
"""

import json
import socket
import uuid

import pytest
from msgspec.structs import replace

from blindrun.backends.interface import BackendError, Gpu, Limits, Stopped
from blindscore.units import MB
from support.bench import STORED_AT, log_of, output_of

EVERYWHERE = '. "$HOME" "$TMPDIR" /var/tmp /dev/shm "$resources" "$inputDataset" /usr /'


def snoop(bench, monkeypatch, *, everywhere):
    """What a system finds of a label, another run, our environment and a listener of ours."""
    secret = uuid.uuid4().hex
    (bench.private / "relations.json").write_text(f"{secret}-label")
    monkeypatch.setenv("ORGANIZERS_TOKEN", f"{secret}-environment")
    other = bench.job("sh answers.sh", question=f"{secret}-run")
    assert bench.run(other).verdict == "ok"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        folders = f"{bench.private} /" if everywhere else bench.private
        job = bench.job(f"python3 snoops.py {secret[::-1]} {port} {folders}")
        assert bench.run(job).verdict == "ok", log_of(job)
    return json.loads(log_of(job))


def training(bench, command, **limits):
    """A job whose whole output folder is taken."""
    return replace(bench.job(command, **limits), output_names=(), output_variable="modelDir")


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_text() if path.is_file() else None
        for path in folder.rglob("*")
    }


def check_mounts_and_whole_output(bench):
    """All in one run, since in a VM each costs a boot. Any kind of system can be checked."""
    isolated = bench.backend.guarantees(bench.system).takes_environments
    mounts = bench.mount("train", {"a/labels": "gold\n"}, "trainDataset")
    for name in ("hub/models--org--one", "hub/models--org--twin"):
        mounts |= bench.mount(name, {"refs/main": "abc\n"})
    command = """set -e
        cat "$trainDataset/a/labels" "$HF_HUB_CACHE"/*/refs/main
        stat -c %Y "$trainDataset/a/labels"
        echo "$seed $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS $HF_HUB_OFFLINE"
        (echo changed >"$trainDataset/a/labels" || touch "$trainDataset/new") 2>/dev/null || true
        test "$modelDir" = "$outputDir"
        cd "$modelDir"; mkdir -p 模型/deep empty; printf weights >模型/deep/w; ln 模型/deep/w same
        printf run >run; chmod 4700 run; mkfifo pipe; ln -s "$inputDataset" folder; ln -s run link
    """
    said = f"gold\nabc\nabc\n{STORED_AT}\n~ it's $7 1 1 1 1\n"
    if isolated:
        programs = {"bin/python3": "#!/bin/sh\necho ours\n", "lib/jvm/bin/java": "#!/bin/sh\n"}
        mounts |= bench.mount("env", programs)
        command += f"""
            python3; echo $CONDA_PREFIX $JAVA_HOME $HF_HUB_CACHE $trainDataset
            for folder in /blindrun/env /blindrun/hub/* /blindrun/train; do
                touch $folder/new 2>&1 | grep -q Read-only
            done
            if grep {bench.private.name} /proc/self/mountinfo; then exit 1; fi
        """
        said += "ours\n/blindrun/env /blindrun/env/lib/jvm /blindrun/hub /blindrun/train\n"
    job = replace(training(bench, command, cpus=1), mounts=mounts, variables={"seed": "~ it's $7"})
    outcome = bench.run(job)
    assert (outcome.verdict, outcome.output_name, log_of(job)) == ("ok", None, said)
    folders = dict.fromkeys(["empty", "模型", "模型/deep"])
    files = {"模型/deep/w": "weights", "same": "weights", "run": "run"}
    assert files_in(job.output_folder) == folders | files
    assert (job.output_folder / "run").stat().st_mode & 0o7777 == 0o755
    assert "left out" in outcome.detail
    assert files_in(next(iter(mounts.values()))) == {"a": None, "a/labels": "gold\n"}


class VerdictChecks:
    """For every backend."""

    short_time = 1.0
    """A time limit that is long enough for a shell to start."""

    lingering = 20
    """Seconds for which a system stays over a limit, so that polling can notice."""

    def test_every_limit_is_declared(self, bench):
        assert set(bench.backend.guarantees(bench.system).limits) == set(Limits.__struct_fields__)

    def test_a_good_system_gets_its_input_and_leaves_its_output_and_log(self, bench):
        job = bench.job("sh answers.sh", question="为什么?")
        outcome = bench.run(job)
        assert (outcome.verdict, outcome.output_name, outcome.exit_code) == ("ok", "output.json", 0)
        assert output_of(job).decode() == "为什么?"
        assert sorted(log_of(job).splitlines()) == ["to stderr", "to stdout"]
        assert outcome.runtime
        assert outcome.enforced == bench.backend.guarantees(bench.system).limits

    def test_the_command_has_the_promised_environment(self, bench):
        job = bench.job(
            """set -e
            test "$(pwd -P)" = "$(cd "$inputRun" && pwd -P)"
            test "$inputDataset $outputDir" = "$TIRA_INPUT_DATASET $TIRA_OUTPUT_DIR"
            test -d "$resources"
            test -z "$(ls -A "$resources")$(ls -A "$outputDir")$(cat)"
            touch "$HOME/file" "$TMPDIR/file"
            echo "$task $language $HF_HUB_OFFLINE $(printf '因为' | wc -m | tr -d ' ')"
            echo 1 > "$outputDir/choices.txt"
            """
        )
        outcome = bench.run(job)
        assert (outcome.verdict, outcome.output_name) == ("ok", "choices.txt"), log_of(job)
        assert log_of(job) == "conll16 zh 1 2\n"

    def test_resources_can_be_read(self, bench):
        resources = bench.private / "resources"
        (resources / "clusters").mkdir(parents=True)
        (resources / "clusters/brown.txt").write_text("0110 because")
        command = 'cat "$resources/clusters/brown.txt" > "$outputDir/output.json"'
        job = bench.job(command, resources=resources)
        assert bench.run(job).verdict == "ok"
        assert output_of(job) == b"0110 because"

    def test_a_system_can_change_its_own_files_but_not_the_stored_ones(self, bench):
        job = bench.job(
            "echo changed >> nested/model.txt && touch nested/new new && rm sleeps.sh"
            ' && cp nested/model.txt "$outputDir/output.json"'
        )
        before = sorted(bench.system.path.rglob("*"))
        assert bench.run(job).verdict == "ok", log_of(job)
        assert output_of(job) == b"as submitted\nchanged\n"
        assert sorted(bench.system.path.rglob("*")) == before
        assert (bench.private / "system/nested/model.txt").read_text() == "as submitted\n"

    def test_a_non_zero_exit_is_a_crash_even_with_output(self, bench):
        job = bench.job("sh exits_non_zero.sh")
        outcome = bench.run(job)
        assert (outcome.verdict, outcome.exit_code, outcome.output_name) == ("crashed", 3, None)
        assert "giving up" in log_of(job)

    def test_an_exit_status_that_tools_use_for_their_own_failure_is_a_crash(self, bench):
        outcome = bench.outcome("exit 255")
        assert (outcome.verdict, outcome.exit_code) == ("crashed", 255)

    def test_death_by_sigkill_is_a_crash_and_not_a_memory_limit(self, bench):
        outcome = bench.outcome("exec sh kills_itself.sh")
        assert (outcome.verdict, outcome.exit_code) == ("crashed", 137)

    @pytest.mark.parametrize("program", ["sleeps.sh", "chatters.sh"])
    def test_a_system_that_does_not_end_meets_the_time_limit(self, bench, program):
        outcome = bench.outcome(f"sh {program} JOB", time=self.short_time)
        assert outcome.verdict == "time_limit"
        assert self.short_time <= outcome.seconds < 100

    def test_a_system_that_eats_memory_meets_the_memory_limit(self, bench):
        enforced = bench.enforces("memory")
        command = f"python3 eats_memory.py 600 {self.lingering * enforced} JOB"
        outcome = bench.outcome(command, memory=256 * MB)
        assert outcome.verdict == ("memory_limit" if enforced else "ok")

    def test_a_system_within_its_limits_is_left_alone(self, bench):
        command = "python3 eats_memory.py 50 0.2 && python3 forks.py 8 0.2 JOB"
        assert bench.outcome(command, memory=256 * MB, processes=32).verdict == "ok"

    def test_a_system_that_forks_too_often_crashes(self, bench):
        enforced = bench.enforces("processes")
        command = f"python3 forks.py 100 {self.lingering * enforced} JOB"
        assert bench.outcome(command, processes=32).verdict == ("crashed" if enforced else "ok")

    def test_a_daemon_neither_delays_the_run_nor_outlives_it(self, bench):
        assert bench.outcome("python3 leaves_daemon.py JOB").verdict == "ok"

    def test_a_flooded_log_keeps_its_start_and_end_within_the_limit(self, bench):
        job = bench.job("sh floods_stdout.sh")
        assert bench.run(job).verdict == "ok"
        assert job.log_file.stat().st_size <= job.limits.log
        assert log_of(job).startswith("first words")
        assert "last words" in log_of(job)

    def test_filling_the_output_folder_meets_the_output_limit(self, bench):
        job = bench.job('sh fills.sh "$outputDir"')
        assert bench.run(job).verdict == "output_limit"
        assert list(job.output_folder.glob("*")) == []

    def test_a_sparse_output_counts_at_its_full_length(self, bench):
        assert bench.outcome("sh writes_sparse_file.sh").verdict == "output_limit"

    def test_an_output_of_exactly_the_limit_is_taken(self, bench):
        job = bench.job('head -c 100001 /dev/zero > "$outputDir/output.json"', output=100_001)
        assert bench.run(job).verdict == "ok"
        assert len(output_of(job)) == 100_001

    @pytest.mark.parametrize("folder", ["$TMPDIR", "$inputRun"])
    def test_filling_other_folders_meets_the_disk_limit(self, bench, folder):
        enforced = bench.enforces("disk")
        linger = f'if test -s "{folder}/filler48"; then sleep {self.lingering * enforced}; fi'
        command = f'sh fills.sh "{folder}"; {linger}'
        outcome = bench.outcome(command, disk=8 * MB)
        assert outcome.verdict == ("output_limit" if enforced else "ok")

    def test_a_symlink_as_output_is_not_followed(self, bench):
        gold = bench.private / "relations.json"
        gold.write_text("the labels")
        for target in (gold, '"$inputDataset/question.txt"', "output.json"):
            job = bench.job(f"sh writes_symlink.sh {target}")
            outcome = bench.run(job)
            assert outcome.verdict == "no_output"
            assert "symbolic link" in outcome.detail
            assert list(job.output_folder.glob("*")) == []

    @pytest.mark.parametrize("program", ["writes_fifo.sh", "writes_nothing.sh"])
    def test_a_fifo_or_a_file_of_another_name_is_no_output(self, bench, program):
        assert bench.outcome(f"sh {program}").verdict == "no_output"

    def test_rubbish_is_handed_on_unchanged_for_the_task_to_judge(self, bench):
        job = bench.job("sh writes_rubbish.sh")
        assert bench.run(job).verdict == "ok"
        assert output_of(job) == b"\xff\x00not json"

    def test_mounts_and_variables_are_given_and_the_whole_output_is_taken(self, bench):
        check_mounts_and_whole_output(bench)

    @pytest.mark.parametrize(
        ("command", "verdict"),
        [
            ("mkdir empty; ln -s /etc/passwd link", "no_output"),
            ("touch file; mkdir -p $(seq -s / 120)", "no_output"),
            ("truncate -s 1T sparse", "output_limit"),
            ("truncate -s 3M one; ln one two", "output_limit"),
            ("seq 2000 | xargs touch", "output_limit"),
        ],
    )
    def test_a_whole_output_that_is_empty_or_too_large_leaves_nothing(
        self, bench, command, verdict
    ):
        # Where the size of a file is capped, `truncate` fails instead.
        job = training(bench, f'cd "$modelDir"; {command} || truncate -s 60M sparse')
        outcome = bench.run(job)
        assert (outcome.verdict, "$modelDir" in outcome.detail) == (verdict, True)
        assert not job.output_folder.exists()

    def test_a_job_that_cannot_be_run_as_described_is_refused(self, bench):
        faults = {"cannot name": ["../etc"], "cannot name a": ["input"], "overlap": ["a", "a/b"]}
        if not bench.backend.guarantees(bench.system).takes_environments:
            faults["works only at /blindrun/env"] = ["env"]
        for message, names in faults.items():
            mounts = dict(item for name in names for item in bench.mount(name, {}).items())
            with pytest.raises(BackendError, match=message):
                bench.run(replace(bench.job("true"), mounts=mounts))
        # The GPUs of an ssh host are not this machine's to give.
        if bench.backend.name != "ssh":
            with pytest.raises(BackendError, match="gpus = 0, but it was given 1"):
                bench.run(replace(bench.job("true"), gpus=(Gpu(uuid="GPU-a", minor=0),)))

    def test_the_log_is_live_and_a_stopped_run_ends(self, bench):
        job = bench.job("sh sleeps.sh JOB")
        with bench.asleep(job) as (future, stop):
            stop.set()
            with pytest.raises(Stopped):
                future.result(timeout=60)
        bench.backend.clean_up(job.id, job.workspace)

    def test_cleaning_up_a_job_that_never_started_does_nothing(self, bench):
        job = bench.job("true")
        bench.backend.clean_up(job.id, job.workspace)
        bench.backend.clean_up(job.id, job.workspace / "gone")
        bench.assert_clean(job)


class IsolationChecks:
    """For a backend that hides the host and takes hidden data. `process` is their control."""

    def test_saved_input_is_gone_in_the_next_run(self, bench):
        for question in ("hidden text", "dev text"):
            job = bench.job(f"sh saves_input.sh {EVERYWHERE}", question=question)
            assert bench.run(job).verdict == "ok"
            assert output_of(job) == b""

    def test_a_snooping_system_finds_nothing(self, bench, monkeypatch):
        assert snoop(bench, monkeypatch, everywhere=True) == []
