"""Running jobs on a backend directly, with no competition."""

import hashlib
import os
import shutil
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from blindrun.backends.common.processes import processes_where
from blindrun.backends.interface import Job, Limits, Mount, Payload
from blindscore.units import MB
from support.waiting import until

MISBEHAVING = Path(__file__).with_name("misbehaving")

STORED_AT = 1_500_000_000

LIMITS = {"time": 100.0, "memory": 512 * MB, "disk": 64 * MB, "output": 4 * MB, "log": MB // 16}


def folder_payload(path):
    files = sorted(file for file in path.rglob("*") if file.is_file())
    listing = [(str(file.relative_to(path)), file.read_bytes()) for file in files]
    digest = hashlib.sha256(repr(listing).encode()).hexdigest()
    return Payload(kind="folder", digest=digest, path=path)


def processes_naming(text):
    return processes_where(lambda process: text in " ".join(process.cmdline()))


def log_of(job):
    return job.log_file.read_text(errors="replace") if job.log_file.exists() else ""


def output_of(job):
    return (job.output_folder / "output.json").read_bytes()


class Bench:
    """Lays jobs out as a competition does, in a folder that only its owner may enter.

    The system is a copy of the misbehaving programs, unless `system` is set to another Payload.
    `leftovers(job)` lists what the backend still has of a job, apart from processes. `limits`
    replace the defaults for every job.
    """

    def __init__(self, backend, folder, leftovers=lambda job: [], **limits):
        self.backend = backend
        self.leftovers = leftovers
        self.limits = LIMITS | limits
        self.private = Path(tempfile.mkdtemp(dir=folder))
        programs = self.private / "system"
        shutil.copytree(MISBEHAVING, programs, ignore=shutil.ignore_patterns("__pycache__"))
        (programs / "nested").mkdir()
        (programs / "nested/model.txt").write_text("as submitted\n")
        self.system = folder_payload(_as_stored(programs))

    def job(self, command, *, question="what?", resources=None, hidden=True, **limits):
        """JOB in the command stands for the job's id, by which its processes can be found."""
        job_id = uuid.uuid4().hex
        home = self.private / job_id
        (home / "workspace").mkdir(parents=True, mode=0o700)
        (home / "input").mkdir()
        (home / "input/question.txt").write_text(question)
        return Job(
            id=job_id,
            system=self.system,
            command=command.replace("JOB", job_id),
            input=_as_stored(home / "input"),
            resources=resources and _as_stored(resources),
            task="conll16",
            language="zh",
            output_names=("output.json", "choices.txt"),
            limits=Limits(**self.limits | limits),
            hidden=hidden,
            workspace=home / "workspace",
        )

    def mount(self, name, files, variable=None):
        """A Mount and its stored folder. Files that start with #! can be run."""
        folder = Path(tempfile.mkdtemp(dir=self.private))
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        _as_stored(folder)
        for path, text in files.items():
            (folder / path).chmod(0o755 if text.startswith("#!") else 0o644)
        digest = folder_payload(folder).digest
        for path in files:
            os.utime(folder / path, (STORED_AT, STORED_AT))
        return {Mount(name=name, digest=digest, variable=variable): folder}

    def run(self, job, stop=None):
        """Run it and clean up, and check that the machine is clean."""
        try:
            return self.backend.run(job, stop or Event())
        finally:
            self.backend.clean_up(job.id, job.workspace)
            self.assert_clean(job)

    def outcome(self, command, **options):
        return self.run(self.job(command, **options))

    @contextmanager
    def asleep(self, job):
        """Yield the future of a job that has said "asleep", and its stop event."""
        stop = Event()
        with ThreadPoolExecutor(1) as pool:
            try:
                future = pool.submit(self.run, job, stop)
                until(lambda: future.done() or "asleep" in log_of(job), 300)
                assert not future.done(), future.result()
                yield future, stop
            finally:
                stop.set()

    def assert_clean(self, job):
        assert [process.cmdline() for process in processes_naming(job.id)] == []
        assert list(self.leftovers(job)) == []

    def enforces(self, limit):
        return self.backend.guarantees(self.system).limits[limit] != "none"


def _as_stored(folder):
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() else 0o644)
    return folder
