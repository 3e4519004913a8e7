"""How long `try` takes for a 1 GB system of 10,000 files, at first and after a one-line edit.

    python benchmarks/rehearsal.py TRIAL_DATASET

The target is under 3 s after an edit, on CoNLL's trial document.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from blindscore.units import GB

FILES = 10_000
REPEATS = 5
TARGET = 3.0


def blindrun(*arguments: object, cache: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "blindrun", *map(str, arguments)],
        env={**os.environ, "BLINDRUN_CACHE": str(cache)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - start


def cpu_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(dataset: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        system, cache = Path(scratch, "system"), Path(scratch, "cache")
        blindrun("example", "adjacent-sentences", system, cache=cache)

        def after_edit() -> float:
            with (system / "adjacent.py").open("a") as file:
                file.write("# edited\n")
            return blindrun("try", dataset, "--folder", system, cache=cache)

        bare = statistics.median(after_edit() for _ in range(REPEATS))
        for number in range(FILES):
            folder = system / "data" / str(number // 100)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.bin").write_bytes(os.urandom(GB // FILES))
        first = after_edit()
        before = cpu_time()
        edited = statistics.median(after_edit() for _ in range(REPEATS))
        cpu = (cpu_time() - before) / REPEATS
    print(f"The example alone:      {bare:5.2f} s")
    print(f"With 1 GB, first:       {first:5.2f} s")
    print(f"With 1 GB, after edits: {edited:5.2f} s ({edited / bare:.1f} times the example alone)")
    print(f"  of which on a CPU:    {cpu:5.2f} s")
    if edited >= TARGET:
        sys.exit(f"That misses the target of {TARGET} s.")


if __name__ == "__main__":
    main(*sys.argv[1:])
