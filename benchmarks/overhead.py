"""What a run adds to the bare command on each backend, for a tiny and a 2 GB system folder.

A second table gives what an environment of 2 GB in 47,000 files adds to that.

    python benchmarks/overhead.py [BACKEND...]

A run is timed from its start to the end of its clean-up. Base images are built first if need be.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from blindrun.backends.images.build import build_image
from blindrun.backends.images.docker import base_tag
from blindrun.backends.interface import Backend, Job, Limits, Mount, Payload
from blindrun.backends.registry import BACKEND_NAMES, open_backend
from blindrun.backends.settings import BackendSettings
from blindrun.backends.ssh.hosts import Hosts
from blindrun.backends.ssh.settings import SshSettings
from blindscore.problems import InputError
from blindscore.units import GB, MB

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.ssh_host import ssh_machine

COMMAND = 'cat "$inputDataset/parses.json" > /dev/null && echo {} > "$outputDir/output.json"'
INPUT_SIZE = 5 * MB
REPEATS = {"sandbox": 15, "docker": 9, "vm": 1, "ssh": 5, "process": 15}
ENVIRONMENT_FILES = 47_000
# These have no overlay, and copy the folder for each run.
COPYING = ("ssh", "process")


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def fill(folder: Path, name: str, size: int) -> Path:
    folder.mkdir()
    block = os.urandom(min(size, MB))
    with (folder / name).open("wb") as file:
        for _ in range(size // len(block)):
            file.write(block)
    return folder


def made_up_environment(folder: Path) -> dict[Mount, Path]:
    content = os.urandom(2 * GB // ENVIRONMENT_FILES)
    for number in range(ENVIRONMENT_FILES):
        path = folder / f"lib/package{number // 1000}/part{number // 20}/{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return {Mount(name="env", digest=uuid.uuid4().hex): folder}


def run(
    backend: Backend, system: Payload, data: Path, mounts: dict[Mount, Path] | None = None
) -> None:
    with tempfile.TemporaryDirectory(dir=data.parent) as workspace:
        job = Job(
            id=uuid.uuid4().hex,
            system=system,
            command=COMMAND,
            input=data,
            task="conll16",
            language="en",
            output_names=("output.json",),
            limits=Limits(),
            hidden=False,
            workspace=Path(workspace),
            mounts=mounts or {},
        )
        try:
            outcome = backend.run(job, Event())
        finally:
            backend.clean_up(job.id, job.workspace)
    assert outcome.verdict == "ok", outcome


def bare(data: Path) -> None:
    variables = {"inputDataset": str(data), "outputDir": str(data.parent)}
    subprocess.run(["sh", "-c", COMMAND], env=os.environ | variables, check=True)


def plain_docker_run(data: Path) -> None:
    options = ["--rm", "--pull=never", "-v", f"{data}:/input:ro"]
    options += ["-e", "inputDataset=/input", "-e", "outputDir=/tmp"]
    subprocess.run(["docker", "run", *options, base_tag([]), "sh", "-c", COMMAND], check=True)


def forget_images(digests: list[str]) -> None:
    for digest in digests:
        label = f"label=blindrun.digest={digest}"
        subprocess.run(["docker", "image", "prune", "-af", "--filter", label], capture_output=True)
        listing = ["docker", "volume", "ls", "-q", "--filter", label]
        if volumes := subprocess.run(listing, capture_output=True, text=True).stdout.split():
            subprocess.run(["docker", "volume", "rm", *volumes], capture_output=True)


@contextmanager
def opened(name: str, home: Path) -> Iterator[Backend]:
    settings = BackendSettings()
    with ExitStack() as stack:
        if name in ("docker", "vm"):
            build_image(name, [])
        if name == "ssh":
            machine = stack.enter_context(ssh_machine())
            settings = BackendSettings(ssh=SshSettings(host="local"))
            Hosts(home, settings.ssh).add(
                "local", None, machine.login, machine.identity.read_text()
            )
        backend = open_backend(name, settings, home)
        backend.guarantees()
        yield backend


def measure(name: str, backend: Backend, tiny: Payload, large: Payload, data: Path) -> list[str]:
    actions = {"bare": lambda: bare(data), "tiny": lambda: run(backend, tiny, data)}
    first = "copied for each run"
    run(backend, tiny, data)
    if name not in COPYING:
        first = f"{timed(lambda: run(backend, large, data)):.2f} s"
        actions["large"] = lambda: run(backend, large, data)
        os.sync()
    if name == "docker":
        actions["plain"] = lambda: plain_docker_run(data)
    # In turns, so that a change in the machine's load falls on all alike.
    rounds = [{key: timed(action) for key, action in actions.items()} for _ in range(REPEATS[name])]
    median = {key: statistics.median(times[key] for times in rounds) for key in actions}
    added = {key: seconds - median["bare"] for key, seconds in median.items()}

    target = "none"
    if name == "sandbox":
        target = f"adds at most 0.3 s: {'met' if added['tiny'] <= 0.3 else 'MISSED'}"
    if name == "docker":
        ratio = median["tiny"] / median["plain"]
        target = (
            f"at most 1.5 × `docker run` ({median['plain']:.2f} s): "
            f"{ratio:.2f} ×, {'met' if ratio <= 1.5 else 'MISSED'}"
        )
    later = f"{added['large']:.2f} s" if "large" in added else "not measured"
    return [name, f"{added['tiny']:.2f} s", first, later, target]


def measure_environment(
    backend: Backend, tiny: Payload, data: Path, mounts: dict[Mount, Path]
) -> list[str]:
    first = timed(lambda: run(backend, tiny, data, mounts))
    os.sync()
    added = statistics.median(
        timed(lambda: run(backend, tiny, data, mounts)) - timed(lambda: run(backend, tiny, data))
        for _ in range(REPEATS[backend.name])
    )
    target = "none"
    if backend.name == "sandbox":
        target = f"under 0.2 s: {'met' if added < 0.2 else 'MISSED'}"
    return [backend.name, f"{first:.2f} s", f"{added:.3f} s", target]


def main(names: list[str]) -> None:
    print(
        "| Backend | A run adds | 2 GB folder: first run | 2 GB folder: later runs add | Target |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        data = fill(top / "input", "parses.json", INPUT_SIZE)
        tiny, large = (
            Payload(kind="folder", digest=uuid.uuid4().hex, path=fill(top / name, "model", size))
            for name, size in (("tiny", 1), ("large", 2 * GB))
        )
        mounts = made_up_environment(top / "env")
        environment_rows = []
        os.sync()
        for name in names:
            try:
                with opened(name, top / "home") as backend:
                    cells = measure(name, backend, tiny, large, data)
                    if backend.guarantees().takes_environments:
                        environment_rows.append(measure_environment(backend, tiny, data, mounts))
            except InputError as error:
                cells = [name, f"cannot run: {str(error).splitlines()[0]}", "", "", ""]
            finally:
                if name == "docker":
                    forget_images([tiny.digest, large.digest, *(one.digest for one in mounts)])
            print(f"| {' | '.join(cells)} |", flush=True)
    print("\n| Backend | 2 GB environment: first run | It adds to later runs | Target |")
    print("|---|---|---|---|")
    for cells in environment_rows:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(BACKEND_NAMES))
