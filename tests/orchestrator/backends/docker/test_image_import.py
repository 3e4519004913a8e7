"""Freezing a `docker save` file, which needs no engine."""

import gzip
import json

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
