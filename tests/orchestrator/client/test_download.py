import io
import json
import shutil
import subprocess
import tarfile
from hashlib import sha256

import pytest

from blindrun.cli.connection import LocalConnection
from blindrun.client.download import open_target, safe_listing
from blindrun.competition.data.resources import add_resource, remove_resource
from blindrun.competition.runs.downloads import Download
from blindrun.competition.teams.licences import record_licence
from blindrun.competition.teams.teams import add_team
from blindrun.storage.folders import tree_digest
from blindrun.storage.listing import Item, encode_listing
from blindscore import InputError
from support.command import blindrun, blindrun_json
from support.contest import ORGANIZER, read_lines
from support.server import serving

WORDS = bytes(range(256)) * 100


def set_resource(contest, name, files, **options):
    folder = contest.root / "resource"
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    add_resource(contest.comp, ORGANIZER, name, folder, language="en", **options)


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def test_a_team_gets_what_it_may_have_resumes_and_then_fetches_nothing(contest):
    comp, out = contest.comp, contest.root / "out"
    source = contest.sources["dev"]
    options = ("--role", "train", "--license", "LDC")
    blindrun("-C", contest.folder, "dataset", "add", "train", source, *options)
    (contest.root / "words").write_bytes(WORDS)
    add_resource(comp, ORGANIZER, "words", contest.root / "words", language="en")
    token = add_team(comp, ORGANIZER, "a").token
    (parts := out / ".blindrun-download/parts").mkdir(parents=True)
    (parts / sha256(WORDS).hexdigest()).write_bytes(WORDS[:1000])
    with serving(contest.folder, "--jobs", 0) as server:
        first = blindrun_json("download", "--out", out, env=server.env(token))
        record_licence(comp, ORGANIZER, "a", "ldc")
        second = blindrun_json("download", "--out", out, env=server.env(token))
        client = server.client(token)
        whole = client.get("/data/train")
        rest = client.get("/data/train", headers={"range": "bytes=700-"})
        other = client.get("/data/train", headers={"range": "bytes=700-", "if-range": '"old"'})
        sums = client.get("/data/train?checksums=1").text
        assert client.get("/data/resource:en:words").content == WORDS
        assert "Download train" in client.get("/data").text
        assert "You hold ldc" in client.get("/").text
    assert [(one["path"], one["fetched"]) for one in first["downloaded"]] == [
        ("resources/en/words", len(WORDS) - 1000)
    ]
    assert "does not share" in first["left_out"]["dev"]
    assert "licence ldc" in first["left_out"]["train"]
    assert [bool(one["fetched"]) for one in second["downloaded"]] == [True, False]
    assert (out / "resources/en/words").read_bytes() == WORDS
    assert read_lines(out / "train/relations.json") == read_lines(source / "relations.json")
    assert {path.name for path in out.glob("[!.]*")} == {"SHA256SUMS", "resources", "train"}
    subprocess.run(["sha256sum", "--quiet", "--check", "SHA256SUMS"], cwd=out, check=True)

    assert (rest.status_code, rest.content) == (206, whole.content[700:])
    assert (other.status_code, other.content) == (200, whole.content)
    with tarfile.open(fileobj=io.BytesIO(whole.content)) as archive:
        archive.extractall(contest.root / "unpacked")
    assert tree_digest(contest.root / "unpacked/train") == tree_digest(out / "train")
    assert set(sums.splitlines()) < set((out / "SHA256SUMS").read_text().splitlines())


def test_a_new_version_replaces_the_old_and_spares_the_users_files(contest):
    out, folder = contest.root / "out", contest.root / "out/resources/en/net"
    command = ("-C", contest.folder, "download", "--out", out)
    set_resource(contest, "net", {"old": "1", "a/b": "2", "c": "3", "edited": "4", "x": "5"})
    blindrun(*command)
    assert not (out / "blind").exists()
    (folder / "mine").write_text("mine")
    (folder / "edited").write_text("edited")
    (folder / "x").write_text("also edited")
    before = files_in(folder)
    remove_resource(contest.comp, ORGANIZER, "net", "en")
    new = {"a": "6", "c/d": "6", "empty": "", "x": "7"}
    set_resource(contest, "net", new)
    assert "net/x is yours" in blindrun(*command, status=1).stderr
    assert files_in(folder) == before
    (folder / "x").unlink()
    blindrun(*command)
    assert files_in(folder) == {**new, "mine": "mine", "edited": "edited"}
    subprocess.run(["sha256sum", "--quiet", "--check", "SHA256SUMS"], cwd=out, check=True)


def test_a_spoilt_part_is_fetched_again_and_a_wrong_file_is_never_placed(contest):
    set_resource(contest, "net", {"a": "right"})
    source, net = LocalConnection(contest.comp, ORGANIZER), Download(id="resource:en:net", path="")
    item = safe_listing(source.manifest(net.id), "net")[0][-1]
    part = contest.root / "out/.blindrun-download/parts" / item.content
    with open_target(contest.root / "out") as target:
        part.write_text("wro")
        target.fetch(source, net, item, lambda size: None)
        assert part.read_text() == "right"
        part.unlink()
        next(contest.comp.store.objects.glob("*/net/a")).write_text("wrong")
        with pytest.raises(InputError, match="wrong checksum"):
            target.fetch(source, net, item, lambda size: None)
    assert not part.exists()


@pytest.mark.parametrize(
    "listing",
    [
        [Item("..", "folder")],
        [Item("/tmp", "folder")],
        [Item(".blindrun-download", "folder")],
        [Item("a", "link", "b"), Item("a/c", "folder")],
    ],
)
def test_no_name_in_a_manifest_leads_out_of_the_folder(listing):
    with pytest.raises(InputError):
        safe_listing(encode_listing(listing), "it")


def test_a_link_that_could_lead_out_is_left_out():
    links = [Item("a", "link", "../x"), Item("b", "link", "/etc"), Item("c", "link", "d/e")]
    assert safe_listing(encode_listing(links), "it") == (links[2:], ["a", "b"])


def test_a_team_finds_its_training_job_and_gets_its_model(sandboxed):
    contest, out = sandboxed, sandboxed.root / "model"
    blindrun("-C", contest.folder, "dataset", "add", "t", contest.sources["dev"], "--role", "train")
    token, folder = add_team(contest.comp, ORGANIZER, "a").token, contest.system()
    train = json.dumps("echo learning; echo learnt > $modelDir/weights")
    (folder / "blindrun.toml").write_text(f"train = {train}")
    contest.submit("a", folder=folder)
    [run] = contest.run("dev", contest.team("a"))
    set_resource(contest, "net", {"a": "new"})
    with serving(contest.folder, "--jobs", 0) as server:
        blindrun("download", "--model", run.id, "--out", out, env=server.env(token))
        client, job = server.client(token), run.trained_by
        assert f"Training job {job}" in client.get("/runs").text
        assert f'href="/runs/{job}"' in client.get(f"/runs/{run.id}").text
        page = client.get(f"/runs/{job}").text
        assert "Training jobs left" in client.get("/").text
        assert b"learnt" in client.get(f"/data/model:{job}").content
    assert (out / "weights").read_text() == "learnt\n"
    for text in ("learning\n", f"/data/model:{job}", "changed since the model was trained"):
        assert text in page
    assert "Run again" not in page
