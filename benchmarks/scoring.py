"""Time `score` and `compare` as whole processes, beside one that only calls json.loads.

python benchmarks/scoring.py [--repeats N] [--peer "COMMAND {gold} {output}"]

The last refusal needs 20 GB free in the temporary folder.
"""

import argparse
import gzip
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from scoring_data import write_copies, write_corpus, write_overlapping

from blindscore.limits import ReadLimits
from blindscore.units import MB

BLINDRUN = [sys.executable, "-m", "blindrun"]
BASELINE = [
    sys.executable,
    "-c",
    "import json, sys\n"
    "for name in sys.argv[1:]:\n"
    "    for line in open(name, encoding='utf-8'):\n"
    "        json.loads(line)",
]
SMALL, PDTB_TRAIN = 2_000, 32_535


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run_once(command: list, refusal: str | None = None) -> Cost:
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if process.returncode != (1 if refusal else 0) or (refusal and refusal not in said):
        sys.exit(f"{shlex.join(map(str, command))} ended with {process.returncode}:\n{said}")
    return Cost(seconds, usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024))


def side_by_side(repeats: int, *commands: list) -> list[Cost]:
    """Each command's fastest run. They take turns, so that a busy moment slows them alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(repeats)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def row(work: str, cost: Cost, result: str, target: str, met: bool | None) -> None:
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    cells = (work, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB", result, target, verdict)
    print(f"| {' | '.join(cells)} |", flush=True)


def ratio_row(work: str, cost: Cost, base: Cost, most: float, megabytes: int | None = None) -> None:
    ratio = cost.seconds / base.seconds
    target = f"{most:g} ×" + (f", under {megabytes} MB" if megabytes else "")
    met = ratio <= most and (megabytes is None or cost.megabytes < megabytes)
    row(work, cost, f"{ratio:.2f} × baseline ({base.seconds:.2f} s)", target, met)


def time_scoring(folder: Path, repeats: int, peer: str | None) -> None:
    gold, outputs = write_corpus(folder / "small", SMALL, systems=25)
    files = [gold, outputs[0]]
    small, score, compare = side_by_side(
        3 * repeats,
        [*BASELINE, *files],
        [*BLINDRUN, "score", *files],
        [*BLINDRUN, "compare", gold, *outputs],
    )
    ratio_row(f"`score`, {SMALL:,} relations", score, small, 2.5)
    if peer:
        words = shlex.split(peer)
        cost = run_once(
            [w.replace("{gold}", str(gold)).replace("{output}", str(files[1])) for w in words]
        )
        row(
            f"the peer, {SMALL:,} relations",
            cost,
            f"{cost.seconds / small.seconds:.2f} × baseline",
            "",
            None,
        )

    gold, (output,) = write_corpus(folder / "train", PDTB_TRAIN)
    command = [*BLINDRUN, "score", gold, output]
    big_gold, big_output = (write_copies(folder / "big", path, 10) for path in (gold, output))
    base, score, partial, old_partial, big = side_by_side(
        repeats,
        [*BASELINE, gold, output],
        command,
        [*command, "--partial"],
        [*command, "--partial", "--metric", "scorer2016"],
        [*BLINDRUN, "score", big_gold, big_output],
    )
    shutil.rmtree(folder / "big")
    work = f"{PDTB_TRAIN:,} relations"
    ratio_row(f"`score`, {work}", score, base, 2, megabytes=200)
    slower, larger = big.seconds / score.seconds, big.megabytes / score.megabytes
    result = f"{slower:.1f} × the time, {larger:.1f} × the memory"
    row("`score`, ten times that", big, result, "12 × each", max(slower, larger) <= 12)
    ratio_row(f"`score --partial`, {work}", partial, base, 5)
    ratio_row(f"`score --partial --metric scorer2016`, {work}", old_partial, base, 5)
    ratio_row(f"`compare`, 25 systems × {SMALL:,} relations, 9,999 shuffles", compare, small, 40)


def time_overlaps(folder: Path) -> None:
    for golds in (100, 1_000):
        files = write_overlapping(folder / f"overlap-{golds}", golds, 5_000)
        for metric in ("rules", "scorer2016"):
            cost = run_once([*BLINDRUN, "score", *files, "--partial", "--metric", metric])
            work = f"`--partial`, `{metric}`: 5,000 predictions that overlap {golds:,} gold"
            row(work, cost, "", "5 s", cost.seconds < 5)


def time_refusals(folder: Path) -> None:
    limits, path = ReadLimits(), folder / "refused.json"
    gold, (output,) = write_corpus(folder / "hundred", 100)
    line = output.read_bytes().splitlines(keepends=True)[0]

    def refuse(what: str, limit: str, command: tuple = ("validate", path)) -> None:
        cost = run_once([*BLINDRUN, *command], refusal=f"the limit {limit}")
        row(f"refusing {what}", cost, "", "2 s, 500 MB", cost.seconds < 2 and cost.megabytes < 500)

    def write(*runs: tuple[bytes, int], opener=open) -> None:
        # In pieces, because a child's peak memory starts from its parent's.
        with opener(path, "wb") as file:
            for piece, count in runs:
                file.writelines(piece for _ in range(count))

    write((line, 1))
    os.truncate(path, limits.file_size + 1)
    refuse("a file past the size limit", "file_size")
    write((b" " * MB, limits.file_size // MB + 1), opener=gzip.open)
    refuse("a gzip file that unpacks past it", "file_size")
    write((b'{"DocID": "', 1), (b"x" * MB, 10 * limits.line_length // MB))
    refuse("a line past the length limit", "line_length")
    write((b'{"Arg1": ', 1), (b"[" * 1_000, 1_000))
    refuse("JSON nested a million deep", "nesting")
    write((line, limits.records + 1))
    refuse(f"{limits.records + 1:,} output lines", "records")
    write((gold.read_bytes(), limits.records // 100 + 1))
    refuse(f"{limits.records + 100:,} gold lines", "records")

    competition = folder / "competition"
    run_once([*BLINDRUN, "init", competition])
    add = ("-C", competition, "dataset", "add", "large", path, "--role", "dev")
    member = tarfile.TarInfo("relations.json")
    member.size = limits.archive_size + 1
    write((member.tobuf(), 1), (bytes(MB), 100), opener=gzip.open)
    refuse("a tar.gz with a file past the archive limit", "archive_size", add)
    member.size, zeros, pieces = limits.file_size, gzip.compress(bytes(MB)), []
    for number in range(limits.archive_size // member.size + 1):
        member.name = f"raw/{number}"
        pieces += [(gzip.compress(member.tobuf()), 1), (zeros, member.size // MB)]
    write(*pieces)
    refuse("a tar.gz whose files pass it only together", "archive_size", add)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command")
    parser.add_argument("--peer", help="another scorer's command, with {gold} and {output} in it")
    options = parser.parse_args()
    print("| Work | Time | Memory | Result | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        # An installed package has its bytecode compiled, as the baseline's library does.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(name, "bytecode"))
        time_scoring(Path(name), options.repeats, options.peer)
        time_overlaps(Path(name))
        time_refusals(Path(name))


if __name__ == "__main__":
    main()
