"""How much faster 8 workers finish 64 runs of 5 s than 1 does. Takes about 7 minutes.

Needs redis-server, bubblewrap and the dev extra. Everything runs on this machine's loopback.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.cluster import running_cluster
from support.command import blindrun_json
from support.contest import COPY_ANSWERS, Contest


def seconds_with(workers, runs, sleep):
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder))
        for number in range(runs):
            contest.submit(f"t{number}", right=number, command=f"sleep {sleep}; {COPY_ANSWERS}")
        with running_cluster(contest) as cluster:
            cluster.workers(*(f"w{number}" for number in range(workers)))
            started = time.perf_counter()
            done = blindrun_json("-C", contest.folder, "run", "--dataset", "blind")
            elapsed = time.perf_counter() - started
        assert [run["verdict"] for run in done] == ["ok"] * runs
        return elapsed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=64)
    parser.add_argument("--sleep", type=float, default=5)
    arguments = parser.parse_args()
    eight, one = (seconds_with(workers, arguments.runs, arguments.sleep) for workers in (8, 1))
    print("| Runs | 1 worker | 8 workers | Speed-up | Target | Met |\n|---|---|---|---|---|---|")
    print(
        f"| {arguments.runs} of {arguments.sleep:g} s | {one:.1f} s | {eight:.1f} s "
        f"| {one / eight:.2f} × | 7 × | {'yes' if one / eight >= 7 else 'no'} |"
    )


if __name__ == "__main__":
    main()
