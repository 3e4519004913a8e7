"""A deadline rush on loopback, and one very large upload.

python benchmarks/rush.py [--teams N] [--gigabytes N]

The upload needs twice its size free in the temporary folder. Runs use the sandbox backend.
"""

import argparse
import asyncio
import io
import json
import os
import random
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from blindrun.competition.access import local_organizer
from blindrun.competition.data.importing import add_dataset
from blindrun.competition.folder import Competition, create_competition
from blindrun.competition.runs.views import list_runs
from blindrun.competition.submissions.systems import list_systems
from blindrun.competition.teams.teams import add_team
from blindrun.storage.store import digest_of
from blindscore.units import GB, MB

BLINDRUN = [sys.executable, "-m", "blindrun"]
BOARD, ITEMS = "copa-en", 500
VERSIONS, QUOTA, WEIGHTS = 3, 2, 2 * MB
POLL, LONGEST = 2.0, 600.0
LEADERBOARDS = {
    "API": "/api/v1/standings?dataset=dev",
    "page": "/leaderboard",
}
WITH_STATISTICS = "/api/v1/standings?dataset=dev&statistics=true"


def set_up(root: Path, teams: int) -> tuple[Competition, dict[str, str]]:
    comp, organizer = create_competition(root / "comp", "copa"), local_organizer()
    settings = comp.folder / "competition.toml"
    settings.write_text(re.sub(r"(dev_runs_per_day =) \d+", rf"\1 {QUOTA}", settings.read_text()))
    texts = {"question": "cause", "choice1": "One.", "choice2": "Two."}
    items = [{"idx": n, "premise": f"Item {n}.", "label": n % 2, **texts} for n in range(ITEMS)]
    (root / "dev.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    add_dataset(
        comp, organizer, "dev", root / "dev.jsonl", tasks=("copa",), role="dev", language="en"
    )
    names = [f"team-{number:02}" for number in range(teams)]
    return comp, {name: add_team(comp, organizer, name).token for name in names}


@contextmanager
def serving(comp: Competition) -> Iterator[tuple[str, int]]:
    """The server's address and process id."""
    with tempfile.NamedTemporaryFile("a") as log:
        command = [*BLINDRUN, "-C", str(comp.folder), "serve", "--port", "0"]
        server = subprocess.Popen(command, stderr=log)
        try:
            while not (found := re.search(r" at (http://\S+)\n", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.05)
            httpx.get(f"{found[1]}/api/v1/me", timeout=60, trust_env=False)
            yield found[1], server.pid
        finally:
            server.terminate()
            server.wait()
            print(Path(log.name).read_text().partition("\n")[2], end="", file=sys.stderr)


def system(team: str, version: int) -> bytes:
    """Each version tends to beat the last, so the leaderboard keeps changing."""
    chance = random.Random(f"{team} {version}")
    labels = [(n + (chance.random() > 0.55 + version / 10)) % 2 for n in range(ITEMS)]
    answers = "".join(f'{{"idx": {n}, "label": {label}}}\n' for n, label in enumerate(labels))
    files = {"output.json": answers.encode(), "weights": chance.randbytes(WEIGHTS)}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


class Rush:
    """Each team uploads its versions, asks for more runs than its quota, and polls all along."""

    def __init__(self, url: str, tokens: dict[str, str]) -> None:
        self.url, self.tokens = url, tokens
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.statuses: Counter[int] = Counter()
        self.systems: dict[str, str] = {}
        self.runs: list[int] = []
        self._files = {team: [system(team, n) for n in range(VERSIONS)] for team in tokens}

    async def play(self) -> None:
        async with asyncio.timeout(LONGEST):
            await asyncio.gather(*map(self._team, self.tokens))

    async def _team(self, team: str) -> None:
        headers = {"authorization": f"Bearer {self.tokens[team]}"}
        async with httpx.AsyncClient(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False
        ) as client:
            submitting = asyncio.create_task(self._submit(client, team))
            await asyncio.sleep(random.Random(team).random() * POLL)
            while True:
                submitted = submitting.done()
                for name, path in LEADERBOARDS.items():
                    (await self._ask(name, client, "GET", path)).raise_for_status()
                    await asyncio.sleep(POLL / len(LEADERBOARDS))
                runs = (await self._ask("runs", client, "GET", "/api/v1/runs")).json()
                if submitted and all(run["state"] == "finished" for run in runs):
                    break
            await submitting
            await self._ask("statistics", client, "GET", WITH_STATISTICS)

    async def _submit(self, client: httpx.AsyncClient, team: str) -> None:
        fields = {"name": "parser", "boards": BOARD, "command": "cp output.json $outputDir"}
        for version, file in enumerate(self._files[team], 1):
            files = {"file": ("system.tar", file)}
            answer = await self._ask(
                "upload", client, "POST", "/api/v1/systems", data=fields, files=files
            )
            if answer.is_success:
                self.systems[answer.json()["system"]["label"]] = answer.json()["system"]["digest"]
            if version == 1:
                await self._run(client, version)
        # The later versions race for the one run that is left.
        await asyncio.gather(*(self._run(client, n) for n in range(2, VERSIONS + 1)))

    async def _run(self, client: httpx.AsyncClient, version: int) -> None:
        request = {"dataset": "dev", "system": f"parser@{version}"}
        answer = await self._ask("run", client, "POST", "/api/v1/runs", json=request)
        self.runs += [planned["id"] for planned in answer.json()] if answer.is_success else []

    async def _ask(
        self, kind: str, client: httpx.AsyncClient, method: str, path: str, **options: object
    ) -> httpx.Response:
        start = time.perf_counter()
        response = await client.request(method, path, **options)
        self.seconds[kind].append(time.perf_counter() - start)
        self.statuses[response.status_code] += 1
        return response


def row(measure: str, result: str, target: str = "", met: bool | None = None) -> None:
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"| {measure} | {result} | {target} | {verdict} |", flush=True)


def latency_row(measure: str, seconds: list[float], most: int | None = None) -> None:
    ordered = sorted(1000 * one for one in seconds)
    median, p95 = (ordered[int(share * (len(ordered) - 1))] for share in (0.5, 0.95))
    result = f"p95 {p95:.0f} ms, median {median:.0f} ms, of {len(ordered):,}"
    row(measure, result, *((f"p95 under {most} ms", p95 < most) if most else ()))


def time_rush(comp: Competition, tokens: dict[str, str]) -> None:
    with serving(comp) as (url, _):
        # By a deadline, a server has long since loaded its templates.
        headers = {"authorization": f"Bearer {next(iter(tokens.values()))}"}
        for path in LEADERBOARDS.values():
            httpx.get(url + path, headers=headers, timeout=60, trust_env=False)
        rush, start = Rush(url, tokens), time.perf_counter()
        asyncio.run(rush.play())
        seconds = time.perf_counter() - start
    organizer = local_organizer()
    kept = {
        view.label: digest_of(comp.store.path(view.digest))
        for view in list_systems(comp, organizer)
    }
    runs = list_runs(comp, organizer)
    failed = sum(count for status, count in rush.statuses.items() if status >= 500)
    intact = sum(kept.get(label) == digest for label, digest in rush.systems.items())
    sent, accepted = len(tokens) * VERSIONS, set(rush.runs)
    scored = len(accepted & {run.id for run in runs if run.verdict == "ok"})
    most = max(Counter(run.team for run in runs).values())
    requests = f"{failed} of {rush.statuses.total():,} requests in {seconds:.0f} s"
    row(f"5xx, with {len(tokens)} teams", requests, "none", not failed)
    row("Uploads kept intact", f"{intact} of {sent}", "all", intact == sent == len(kept))
    row("Accepted runs scored", f"{scored} of {len(accepted)}", "all", scored == len(runs))
    refused = f"{most}; {rush.statuses[409]} requests refused"
    row("Most runs of one team", refused, f"the quota, {QUOTA}", most <= QUOTA)
    for name in LEADERBOARDS:
        latency_row(f"Leaderboard, {name}", rush.seconds[name], 300)
    latency_row("`rank`, which tests every pair", rush.seconds["statistics"])
    latency_row("A team's runs", rush.seconds["runs"])
    latency_row(f"Upload of {WEIGHTS // MB} MB", rush.seconds["upload"])


def memory_of(pid: int, field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def time_upload(comp: Competition, token: str, folder: Path, size: int) -> None:
    """Through `blindrun submit`. The file is sparse here, but is sent and stored in full."""
    folder.mkdir()
    with (folder / "weights").open("wb") as file:
        file.truncate(size)
    with serving(comp) as (url, pid):
        before, start = memory_of(pid, "VmRSS"), time.perf_counter()
        entry = ["--board", BOARD, "--command", "true", "--format", "json"]
        done = subprocess.run(
            [*BLINDRUN, "submit", "large", "--folder", str(folder), *entry],
            env={**os.environ, "BLINDRUN_SERVER": url, "BLINDRUN_TOKEN": token},
            capture_output=True,
            text=True,
        )
        seconds, added = time.perf_counter() - start, (memory_of(pid, "VmHWM") - before) / MB
    if done.returncode or json.loads(done.stdout)["size"] != size:
        sys.exit(f"the upload failed:\n{done.stderr}")
    result = f"{added:.0f} MB over {before / MB:.0f} MB; it took {seconds:.0f} s"
    row(f"Server's peak memory, {size / GB:g} GB upload", result, "adds under 100 MB", added < 100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teams", type=int, default=50)
    parser.add_argument("--gigabytes", type=float, default=2)
    options = parser.parse_args()
    print("| Measure | Result | Target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        comp, tokens = set_up(Path(folder), options.teams)
        time_rush(comp, tokens)
        if size := int(options.gigabytes * GB):
            time_upload(comp, next(iter(tokens.values())), Path(folder) / "large", size)


if __name__ == "__main__":
    main()
