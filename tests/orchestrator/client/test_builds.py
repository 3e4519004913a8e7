"""From a folder with a blindrun.toml to a blind score, through a server."""

import subprocess
from threading import Event

import pytest

from blindrun.competition.access import Refused
from blindrun.competition.maintenance.verify import verify
from blindrun.competition.rankings.release import release
from blindrun.competition.records.systems import find_systems
from support.command import BLINDRUN, blindrun, blindrun_json
from support.package_index import PackageIndex
from support.served import BOARD, ORGANIZER, set_up, upload, zipped
from support.server import serving
from support.waiting import until

pytestmark = pytest.mark.needs("bwrap")

FILES = {
    "blindrun.toml": (
        'command = "python answer.py"\nenvironment = "requirements.txt"\nmodels = ["lab/tiny"]\n'
    ),
    "requirements.txt": "chooser\n",
    "answer.py": """\
import glob, json, os, chooser
[weights] = glob.glob(os.environ["HF_HUB_CACHE"] + "/models--lab--tiny/snapshots/*/config.json")
with open(os.environ["outputDir"] + "/output.json", "w") as output:
    for line in open(os.environ["inputDataset"] + "/questions.jsonl"):
        label = chooser.LABEL + json.load(open(weights))["shift"]
        print(json.dumps({"idx": json.loads(line)["idx"], "label": label}), file=output)
""",
}


class Site:
    def __init__(self, root, index, served, server):
        self.root, self.index, self.served, self.server = root, index, served, server
        self.comp, self.env = served.comp, lambda team="ada": server.env(served.tokens[team])

    def folder(self, name="system", files=FILES, **changes):
        (self.root / name).mkdir(exist_ok=True)
        for file, text in (files | changes).items():
            (self.root / name / file).write_text(text)
        return self.root / name

    def submit(self, folder, *options, team="ada", status=0):
        arguments = ("submit", "guess", "--board", BOARD, "--folder", folder, *options)
        return blindrun(*arguments, env=self.env(team), status=status)

    def blind_scores(self, *options):
        runs = blindrun_json("run", "--dataset", "blind", *options, env=self.env("organizer"))
        return [(run["verdict"], run["score"]) for run in runs]

    def hold_the_wheel(self):
        """Gives two events: that the wheel was asked for, and that it may be sent."""
        asked, go = Event(), Event()
        [path] = [path for path in self.index.pages if path.endswith(".whl")]
        content = self.index.pages[path]
        self.index.pages[path] = lambda: asked.set() or (go.wait(120) and content)
        return asked, go

    def start_submitting(self, folder):
        command = [*BLINDRUN, "submit", "guess", "--board", BOARD, "--folder", folder]
        return subprocess.Popen(command, env=self.env(), stderr=subprocess.DEVNULL)


@pytest.fixture
def site(tmp_path):
    with PackageIndex() as index:
        index.add_wheel("chooser", files={"chooser.py": "LABEL = 1\n"})
        index.add_model("lab/tiny", {"config.json": '{"shift": -1}', "pytorch_model.bin": "w"})
        served = set_up(tmp_path)
        served.configure("[builds]\n", index.toml())
        cache = {"BLINDRUN_CACHE": str(tmp_path / "cache")}
        with serving(served.comp.folder, env=cache) as server:
            yield Site(tmp_path, index, served, server)


def test_a_project_is_built_once_for_all_teams_and_versions_and_runs_blind(site):
    done = site.submit(site.folder())
    assert ("| Step 1 of 2: env" in done.stderr, "ada/guess@1" in done.stdout) == (True, True)
    lock = blindrun_json("build", "lock", "guess", env=site.env())
    assert "chooser" in [package["name"] for package in lock["packages"]]
    site.index.requests.clear()
    site.submit(site.folder(**{"answer.py": FILES["answer.py"] + "# edited\n"}))
    assert site.index.requests == []
    site.submit(site.folder("other"), team="bo")
    assert not [path for path in site.index.requests if path.endswith((".tar.bz2", ".whl", ".bin"))]
    assert len({system.mounts for system in find_systems(site.comp.db)}) == 1
    assert site.blind_scores() == [("ok", 5 / 7)] * 2
    assert verify(site.comp, ORGANIZER).faults == []


def test_a_failed_build_names_its_package_and_makes_no_version(site):
    done = site.submit(
        site.folder(**{"requirements.txt": "chooser\nnowhere-to-be-had\n"}), status=1
    )
    assert "nowhere-to-be-had" in done.stderr.partition("error:")[2]
    assert blindrun_json("systems", env=site.env()) == []
    assert [one["state"] for one in blindrun_json("build", "list", env=site.env())] == ["failed"]
    assert blindrun_json("build", "list", env=site.env("bo")) == []
    assert "no build 1" in blindrun("build", "wait", 1, env=site.env("bo"), status=1).stderr


def test_a_build_that_failed_through_our_fault_is_tried_again_and_stays_on_time(site):
    [path] = [path for path in site.index.pages if path.endswith(".whl")]
    wheel = site.index.pages[path]
    site.index.pages[path] = 503
    assert "`build retry 1`" in site.submit(site.folder(), status=1).stderr
    [build] = blindrun_json("build", "list", env=site.env())
    site.served.configure("[rules]\n", f'[rules]\ndeadline = "{build["submitted"]}"\n')
    site.index.pages[path] = wheel
    assert "no build 1" in blindrun("build", "retry", 1, env=site.env("bo"), status=1).stderr
    assert "ada/guess@1" in blindrun("build", "retry", 1, env=site.env()).stdout
    assert "did not fail" in blindrun("build", "retry", 1, env=site.env(), status=1).stderr


def test_a_build_survives_a_kill_and_the_deadline_and_holds_up_nothing_but_its_final(site):
    site.submit(site.folder("plain", {"run.sh": "true"}), "--command", "sh run.sh")
    asked, go = site.hold_the_wheel()
    with site.start_submitting(site.folder()) as submitting:
        assert asked.wait(60)
        site.submit(site.folder("plain", {}), "--command", "true", team="bo")
        [build] = blindrun_json("build", "list", env=site.env())
        site.served.configure("[rules]\n", f'[rules]\ndeadline = "{build["submitted"]}"\n')
        refused = blindrun("run", "--dataset", "blind", env=site.env("organizer"), status=1)
        assert "may become the final" in refused.stderr
        with pytest.raises(Refused, match="has not ended"):
            release(site.comp, ORGANIZER, early=True)
        site.server.kill()
        go.set()
        site.server.start()
        assert submitting.wait(120) == 0
    assert site.blind_scores("--team", "ada") == [("ok", 5 / 7)]


def test_a_later_submission_waits_so_that_versions_keep_their_order(site):
    asked, go = site.hold_the_wheel()
    with (
        site.start_submitting(site.folder()) as submitting,
        site.server.client(site.served.tokens["ada"]) as ada,
    ):
        assert asked.wait(60)
        assert upload(ada, wait="false").status_code == 202
        go.set()
        assert submitting.wait(120) == 0
        until(lambda: len(ada.get("/api/v1/systems").json()) == 2)
        commands = [one["entries"][0]["command"] for one in ada.get("/api/v1/systems").json()]
    assert commands == ["python answer.py", "python3 answer.py"]


def test_a_zip_from_a_browser_or_an_older_client_is_built_too(site):
    with site.server.client(site.served.tokens["ada"]) as ada:
        archive = zipped({f"project/{name}": text for name, text in FILES.items()})
        answer = upload(ada, archive, command="")
        assert (answer.status_code, answer.json()["system"]["version"]) == (201, 1)
        assert "Step 2 of 2" in ada.get("/builds/1").text


def test_the_organizer_can_turn_building_off(site):
    site.served.configure("enabled = true", "enabled = false")
    assert "builds no environments" in site.submit(site.folder(), status=1).stderr
    assert site.index.requests == []


def test_withdrawing_frees_what_no_other_version_needs(site):
    def stored():
        return {path.stat().st_size for path in site.comp.folder.glob("store/**/*")}

    site.submit(site.folder(**{"notes.txt": "x" * 54321}))
    site.submit(site.folder("plain", {"run.sh": "true"}), "--command", "sh run.sh")
    layers = [mount.digest for mount in find_systems(site.comp.db)[0].mounts]
    assert 54321 in stored()
    blindrun("withdraw", "guess@1", env=site.env("bo"), status=1)
    blindrun("withdraw", "guess@1", env=site.env())
    assert (54321 in stored(), set(layers) & set(site.comp.store.digests())) == (False, set())
    assert "guess@3" in site.submit(site.root / "plain", "--command", "true").stdout
    assert verify(site.comp, ORGANIZER).faults == []


def test_an_empty_option_turns_training_off(site):
    folder = site.folder("plain", {"blindrun.toml": 'command = "true"\ntrain = "true"'})
    site.submit(folder)
    site.submit(folder, "--train", "")
    assert [system.description.train for system in find_systems(site.comp.db)] == ["true", ""]
