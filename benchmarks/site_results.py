"""Time a public results page while many visitors ask for it at once.

python benchmarks/site_results.py [--teams N] [--visitors N] [--seconds N]

One CoNLL board is released, on which every team has an affiliation and a description. Each visitor
has a connection of its own, and asks again as soon as it has the whole page. In the second round
the database is written to five times a second, as on a server with runs going.
"""

import argparse
import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from ranking import set_up

from blindrun.competition import audit
from blindrun.competition.access import local_organizer
from blindrun.competition.folder import Competition
from blindrun.competition.rankings.release import release

BOARD = "en-main-closed"
TARGET = 0.3

_REQUEST = f"GET /site/results/{BOARD} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode()


def released(root: Path, teams: int) -> Competition:
    comp, _ = set_up(root, f"conll-{teams}")
    comp.db.change("UPDATE teams SET affiliation = 'University of ' || name")
    comp.db.change("UPDATE entries SET description = ?", "A made-up system. " * 8)
    release(comp, local_organizer(), (BOARD,))
    file = comp.folder / "competition.toml"
    file.write_text(file.read_text().replace("public = false", "public = true"))
    return comp


async def visit(port: int, teams: int, until: float) -> list[tuple[float, int]]:
    """The seconds and the size of each answer. So plain a client takes little CPU."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**24)
    answers: list[tuple[float, int]] = []
    while not answers or time.perf_counter() < until:
        start = time.perf_counter()
        writer.write(_REQUEST)
        head = await reader.readuntil(b"\r\n\r\n")
        page = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        answers.append((time.perf_counter() - start, len(page)))
        if not head.startswith(b"HTTP/1.1 200") or page.count(b"University of") != teams:
            sys.exit(f"the page does not have {teams} teams: {head!r}")
    writer.close()
    return answers


async def keep_writing(comp: Competition, until: float) -> None:
    while time.perf_counter() < until:
        await asyncio.to_thread(audit.record, comp, local_organizer(), "benchmark", "a write")
        await asyncio.sleep(0.2)


async def measure(
    comp: Competition, port: int, server: psutil.Process, options: argparse.Namespace
) -> bool:
    [(first, size)] = await visit(port, options.teams, 0)
    print(f"The first visit took {first:.1f} s, for a page of {size / 1000:.0f} kB.\n")
    print("| Database | Pages | Median ms | p95 ms | Slowest ms | Server CPU ms a page | Target |")
    print("|---|---:|---:|---:|---:|---:|---|")
    met = []
    for name in ("at rest", "written to"):
        until, used = time.perf_counter() + options.seconds, sum(server.cpu_times()[:2])
        writing = asyncio.create_task(keep_writing(comp, until if name == "written to" else 0))
        visits = (visit(port, options.teams, until) for _ in range(options.visitors))
        times = [seconds for own in await asyncio.gather(*visits) for seconds, _ in own]
        await writing
        cost = (sum(server.cpu_times()[:2]) - used) / len(times) * 1000
        p95 = statistics.quantiles(times, n=20)[-1]
        met.append(p95 < TARGET)
        figures = " | ".join(
            f"{one * 1000:.0f}" for one in (statistics.median(times), p95, max(times))
        )
        verdict = f"p95 under {TARGET * 1000:.0f} ms: {'yes' if met[-1] else 'NO'}"
        print(f"| {name} | {len(times)} | {figures} | {cost:.1f} | {verdict} |", flush=True)
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, default=400)
    parser.add_argument("--visitors", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        comp = released(Path(root), options.teams)
        command = [sys.executable, "-m", "blindrun", "-C", comp.folder, "serve", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(server.stderr.readline().rpartition(":")[2])
                met = asyncio.run(measure(comp, port, psutil.Process(server.pid), options))
            finally:
                server.terminate()
    sys.exit(not met)


if __name__ == "__main__":
    main()
