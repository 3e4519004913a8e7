"""Freezing a `docker save` file, which needs no engine."""

import gzip
import json
import platform
import subprocess

import pytest

from blindrun.backends.docker.image_import import freeze_image
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from blindscore.units import MB
from support.images import digest_of, saved_files, tar_of

LAYER = tar_of({"model.txt": b"weights"})
GOOD = saved_files(LAYER)


@pytest.fixture
def freeze(tmp_path_factory, monkeypatch):
    def freeze(content, **limits):
        folder = tmp_path_factory.mktemp("freezing")
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/no-engine")
        (folder / "image.tar").write_bytes(content)
        (folder / "frozen").mkdir()
        freeze_image(folder / "image.tar", folder / "frozen", ReadLimits(**limits))
        assert {path.name for path in folder.iterdir()} == {"image.tar", "frozen"}
        return {path.name: path.read_bytes() for path in (folder / "frozen").iterdir()}

    return freeze


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(tar_of(GOOD)),
        tar_of(GOOD | {"a/layer.tar": gzip.compress(LAYER)}),
        tar_of(GOOD | {"a/layer.tar": "../b/layer.tar", "b/layer.tar": LAYER}),
        tar_of({f"./{name}": content for name, content in GOOD.items()}),
        tar_of(GOOD | {"../../outside": b"x", "/absolute": b"x"}),
        tar_of(saved_files(LAYER, tags=["blindrun-base:latest"])),
    ],
    ids=["gzipped", "gzipped layer", "linked layer", "dotted", "stray names", "tagged"],
)
def test_one_image_freezes_to_the_same_files_however_it_was_saved(freeze, content):
    assert freeze(content) == freeze(tar_of(GOOD))


def test_only_the_variables_and_the_folder_are_kept_of_its_settings(freeze):
    settings = {
        "Env": ["PATH=/opt/bin", "NVIDIA_VISIBLE_DEVICES=all", "broken"],
        "WorkingDir": "/app",
        "User": "root",
        "Volumes": {"/data": {}},
        "Healthcheck": {"Test": ["CMD", "true"]},
        "Labels": {"blindrun.job": "another"},
    }
    frozen = freeze(tar_of(saved_files(LAYER, config=settings)))
    assert json.loads(frozen["config.json"])["config"] == {
        "Env": ["PATH=/opt/bin"],
        "WorkingDir": "/app",
        "Labels": {"blindrun.cache": "system"},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a file from `docker save`"),
        (b"FROM scratch\n" * 100, "not a file from `docker save`"),
        (tar_of(GOOD)[:3000], "cut short"),
        (gzip.compress(tar_of(GOOD))[:100], "cut short|lacks"),
        (LAYER, "not `docker export`"),
        (tar_of(saved_files(LAYER, claims=digest_of(b"another team's"))), "match its digest"),
        (tar_of(saved_files(LAYER, claims="sha256:../../x")), "faulty c.json"),
        (tar_of(GOOD | {"a/layer.tar": "/etc/passwd"}), "lacks a/layer.tar"),
        (tar_of(GOOD | {"manifest.json": b"[]"}), "holds 0 images"),
        (tar_of(GOOD | {"manifest.json": b"[" * 100_000}), "faulty manifest.json"),
        (tar_of(GOOD | {"a/layer.tar": b"\x28\xb5\x2f\xfd"}), "zstd"),
        (tar_of(saved_files(b"not a tar" * 100)), "not a file from `docker save`"),
        (tar_of(saved_files(LAYER, os="windows")), "not for Linux"),
        (gzip.compress(tar_of(GOOD | {"big": bytes(3 * MB)})), "unpacks to over 2 MB"),
        (tar_of(GOOD | {"a/layer.tar": gzip.compress(bytes(3 * MB))}), "unpacks to over 2 MB"),
        (tar_of(saved_files(tar_of(dict.fromkeys("abcd", b"")))), "over 3 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_with_its_cause(freeze, content, message):
    with pytest.raises(InputError, match=f"^image.tar .*({message})"):
        freeze(content, archive_size=2 * MB, archive_files=3)


def multi_platform(*architectures):
    """As the containerd store saves it: manifest.json names only the first platform."""
    files = {}

    def blob(content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        files[name := f"blobs/{digest_of(content).replace(':', '/')}"] = content
        return {"digest": digest_of(content), "name": name}

    images = []
    for architecture in architectures:
        layer = tar_of({"built-for": architecture.encode()})
        system = "unknown" if architecture == "unknown" else "linux"
        config = saved_files(layer, architecture=architecture, os=system)["c.json"]
        images.append({"config": blob(config), "layers": [blob(gzip.compress(layer))]})
    index = blob({"manifests": [{"digest": digest_of(b"never pulled")}, *map(blob, images)]})
    first = {"Config": images[0]["config"]["name"], "Layers": [images[0]["layers"][0]["name"]]}
    listings = {"index.json": {"manifests": [index]}, "manifest.json": [first]}
    return tar_of(files | {name: json.dumps(one).encode() for name, one in listings.items()})


@pytest.mark.parametrize(("machine", "ours"), [("x86_64", "amd64"), ("aarch64", "arm64")])
def test_a_multi_platform_file_gives_this_machines_platform(freeze, monkeypatch, machine, ours):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    frozen = freeze(multi_platform("arm64", "unknown", "amd64"))
    assert json.loads(frozen.pop("config.json"))["architecture"] == ours
    assert list(frozen.values()) == [tar_of({"built-for": ours.encode()})]


@pytest.mark.parametrize(
    "content",
    [tar_of(saved_files(LAYER, architecture="arm64")), multi_platform("arm64", "unknown")],
    ids=["classic store", "containerd store"],
)
def test_another_architecture_is_refused_with_the_remedy(freeze, monkeypatch, content):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    with pytest.raises(InputError, match=r"for linux/arm64, not .*--platform linux/amd64"):
        freeze(content)


@pytest.mark.needs("zstd")
def test_a_zstd_layer_is_read_within_the_limit(freeze):
    def saved_with(*frames):
        packed = b"".join(subprocess.check_output(["zstd"], input=frame) for frame in frames)
        return tar_of(GOOD | {"a/layer.tar": packed})

    assert freeze(saved_with(LAYER[:600], LAYER[600:])) == freeze(tar_of(GOOD))
    with pytest.raises(InputError, match="unpacks to over 2 MB"):
        freeze(saved_with(bytes(3 * MB)), archive_size=2 * MB)
