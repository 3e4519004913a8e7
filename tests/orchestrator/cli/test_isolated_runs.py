"""Isolation and faults as an organizer meets them: in a competition, from the command line."""

import json
import signal
import socket
import subprocess
import uuid

import pytest

from blindrun.backends.images.recipes import recipe
from support.bench import MISBEHAVING, processes_naming
from support.command import BLINDRUN, blindrun, blindrun_json
from support.images import building, built_base
from support.waiting import until

ANSWER = """\
import json, os
with open(os.environ["inputDataset"] + "/questions.jsonl") as questions:
    answers = [{"idx": json.loads(line)["idx"], "label": 0} for line in questions]
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    output.writelines(json.dumps(answer) + "\\n" for answer in answers)
"""


class Contest:
    """COPA with a blind set of three questions, whose answers are 0, 0 and 1."""

    def __init__(self, folder):
        self.folder, self.secret = folder / "competition", uuid.uuid4().hex
        self.gold = folder / "gold/test.jsonl"
        self.gold.parent.mkdir()
        item = {"question": "cause", "choice1": "Rain.", "choice2": "Sun."}
        lines = [
            {"idx": idx, "premise": f"Wet {idx}.", "label": label, "note": f"{self.secret}-label"}
            for idx, label in enumerate([0, 0, 1])
        ]
        self.gold.write_text("".join(json.dumps(item | line) + "\n" for line in lines))
        blindrun("init", self.folder, "--preset", "copa")
        options = ("--task", "copa", "--language", "en", "--role", "blind")
        self("dataset", "add", "blind", self.gold, *options)

    def __call__(self, *arguments, **options):
        return blindrun("-C", self.folder, *arguments, **options)

    def json(self, *arguments):
        return blindrun_json("-C", self.folder, *arguments)

    def submit(self, team, command, *source):
        self("team", "add", team)
        self(
            "submit", "system", "--team", team, "--board", "copa-en", "--command", command, *source
        )

    def scores(self):
        return {row["team"]: row["score"] for row in self.json("rank")[0]["rows"]}


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path)


@pytest.fixture
def folder(tmp_path):
    """A system that always answers 0."""
    (tmp_path / "system").mkdir()
    (tmp_path / "system/answer.py").write_text(ANSWER)
    return tmp_path / "system"


@pytest.mark.needs("bwrap", "mmdebstrap")
@pytest.mark.parametrize("backend", ["sandbox", "docker", "process"])
def test_a_snooping_system_finds_something_only_without_isolation(
    contest, folder, tmp_path, request, backend
):
    if backend == "docker":
        built_base(request.getfixturevalue("docker_engine"))
    contest.submit("earlier", f"python3 answer.py; echo {contest.secret}-run", "--folder", folder)
    run = ["run", "--dataset", "blind", "--backend", backend, "--allow-unisolated"]
    contest(*run)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        folders = f"{tmp_path}" if backend == "process" else f"{tmp_path} /"
        command = f"exec python3 snoops.py {contest.secret[::-1]} {listener.getsockname()[1]}"
        contest.submit("snoop", f"{command} {folders}", "--folder", MISBEHAVING)
        contest(*run, env={"ORGANIZERS_TOKEN": f"{contest.secret}-environment"}, fork=False)
    (snooping,) = (run for run in contest.json("runs") if run["team"] == "snoop")
    found = json.loads(contest("logs", snooping["id"]).stdout)
    assert found == (["environment", "label", "listener", "run"] if backend == "process" else [])


@pytest.mark.needs("bwrap")
def test_a_link_to_the_gold_scores_nothing_though_the_gold_would(contest, tmp_path):
    contest.submit("linker", f"sh writes_symlink.sh {contest.gold}", "--folder", MISBEHAVING)
    contest("run", "--dataset", "blind")
    assert [run["verdict"] for run in contest.json("runs")] == ["no_output"]
    assert contest.scores() == {}
    scores = blindrun_json("score", contest.gold, contest.gold, "--task", "copa")["scores"]
    assert scores["all"]["accuracy"]["value"] == 1


@pytest.mark.needs("mmdebstrap")
def test_an_image_is_rehearsed_and_then_pinned_against_a_moved_tag(contest, docker_engine, folder):
    (folder / "unique").write_text(contest.secret)
    dockerfile = recipe("docker/Dockerfile").read_text()
    base = f"FROM {built_base(docker_engine)}"
    (folder / "Dockerfile").write_text(dockerfile.replace("FROM blindrun-base", base))
    command = "touch scratch && python3 answer.py"
    with building(docker_engine) as build:
        name = build(folder)
        options = ("--task", "copa", "--image", name, "--command", command)
        tried = blindrun_json("try", contest.gold, *options)
        assert tried["scores"]["all"]["accuracy"]["value"] == pytest.approx(2 / 3)
        contest.submit("before", command, "--image", name)
        (folder / "Dockerfile").write_text("FROM scratch\nCOPY unique /\n")
        build(folder, name)
        contest.submit("after", command, "--image", name)
        contest("run", "--dataset", "blind")
    assert contest.scores() == pytest.approx({"before": 2 / 3})
    verdicts = {run["team"]: run["verdict"] for run in contest.json("runs")}
    assert verdicts == {"before": "ok", "after": "crashed"}


@pytest.mark.needs("mmdebstrap")
@pytest.mark.parametrize("fault", ["SIGKILL", "SIGINT", "stopped container"])
def test_after_a_fault_on_docker_the_next_run_resumes_and_leaves_nothing(
    contest, docker_engine, folder, fault
):
    built_base(docker_engine)
    api, mark = docker_engine.api, uuid.uuid4().hex
    contest.submit("quick", "python3 answer.py", "--folder", folder)
    waiting = "for _ in $(seq 1200); do test -e /tmp/go && break; sleep 0.1; done"
    contest.submit("slow", f"{waiting}; python3 answer.py # {mark}", "--folder", folder)
    command = [*BLINDRUN, "-C", contest.folder, "run", "--dataset", "blind", "--backend", "docker"]
    jobs = []

    def next_attempt(process):
        def started():
            assert process.poll() is None
            for found in api.containers(filters={"label": "blindrun.job"}):
                job = found["Labels"]["blindrun.job"]
                if mark in found["Command"] and job not in jobs:
                    return job
            return None

        jobs.append(until(started))
        return f"blindrun-{jobs[-1]}"

    def let_it_finish(process):
        api.exec_start(api.exec_create(next_attempt(process), ["touch", "/tmp/go"]))
        assert process.wait(120) == 0

    with subprocess.Popen(command) as first:
        try:
            container = next_attempt(first)
            if fault == "stopped container":
                api.stop(container, timeout=0)
                let_it_finish(first)
            else:
                first.send_signal(getattr(signal, fault))
                assert first.wait(60) != 0
        finally:
            first.kill()
    if fault != "stopped container":
        until(lambda: not processes_naming(mark))
        with subprocess.Popen(command) as second:
            try:
                let_it_finish(second)
            finally:
                second.kill()

    runs = contest.json("runs")
    assert sorted((run["team"], run["verdict"]) for run in runs) == [
        ("quick", "ok"),
        ("slow", "ok"),
    ]
    assert len(contest.json("show", min(run["id"] for run in runs))["attempts"]) == 1
    assert contest.scores() == pytest.approx({"quick": 2 / 3, "slow": 2 / 3})
    for job in jobs:
        assert api.containers(all=True, filters={"name": job}) == []
        assert not api.volumes(filters={"label": f"blindrun.job={job}"})["Volumes"]
        assert list(contest.folder.rglob(f"*{job}*")) == []
