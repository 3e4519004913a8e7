"""Systems that come as images."""

import gzip
import http.server
import json
import re
import subprocess
import threading
import uuid
from pathlib import Path

import pytest

from blindrun.backends.docker.backend import DockerBackend
from blindrun.backends.docker.image_import import freeze_image, save_image
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.interface import Payload
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from support.backend_checks import check_mounts_and_whole_output
from support.bench import Bench, log_of, output_of
from support.images import (
    building,
    built_base,
    digest_of,
    leftovers_of,
    saved_files,
    tar_of,
)

pytestmark = pytest.mark.needs("mmdebstrap")


@pytest.fixture
def bench(tmp_path, docker_engine):
    return Bench(DockerBackend(DockerSettings()), tmp_path, leftovers_of(docker_engine))


def frozen(source, folder):
    folder.mkdir()
    freeze_image(source, folder, ReadLimits())
    return Payload(kind="image", digest=uuid.uuid4().hex, path=folder)


def forget(client, system):
    tag = digest_of((system.path / "config.json").read_bytes()).removeprefix("sha256:")
    client.api.remove_image(f"blindrun-system:{tag}")


@pytest.fixture
def registry():
    """A registry on loopback with one image, `system:1`. Yields its address and its layer."""
    layer = tar_of({"model.txt": uuid.uuid4().bytes})
    blobs = {"config": saved_files(layer)["c.json"], "layer": gzip.compress(layer)}
    kind = "application/vnd.docker.distribution.manifest.v2+json"

    def entry(name, media):
        media = f"application/vnd.docker.{media}"
        return {"mediaType": media, "size": len(blobs[name]), "digest": digest_of(blobs[name])}

    manifest = {
        "schemaVersion": 2,
        "mediaType": kind,
        "config": entry("config", "container.image.v1+json"),
        "layers": [entry("layer", "image.rootfs.diff.tar.gzip")],
    }
    blobs["manifest"] = json.dumps(manifest).encode()
    pages = {digest_of(blob): blob for blob in blobs.values()} | {"1": blobs["manifest"], "": b"{}"}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(self.path.rpartition("/")[2])
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(page or b"")))
            self.end_headers()
            self.wfile.write(page or b"")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}", layer
        server.shutdown()


def test_a_saved_image_runs_confined_after_the_engine_has_lost_it(bench, docker_engine, tmp_path):
    (tmp_path / "context").mkdir()
    (tmp_path / "context/greet").write_text(f"#!/bin/sh\necho $GREETING # {uuid.uuid4()}")
    (tmp_path / "context/greet").chmod(0o755)
    (tmp_path / "context/Dockerfile").write_text(
        f"FROM {built_base(docker_engine)}\n"
        "COPY greet /app/\n"
        "ENV PATH=/app:/usr/bin GREETING=hello outputDir=/elsewhere\n"
        'WORKDIR /app\nVOLUME /data\nUSER root\nENTRYPOINT ["false"]\n'
    )
    with building(docker_engine) as build:
        save_image(build(tmp_path / "context"), tmp_path / "image.tar")
    bench.system = frozen(tmp_path / "image.tar", tmp_path / "frozen")
    job = bench.job(
        '{ greet; id -u; echo "$PWD $inputRun"; grep -c " /data " /proc/mounts; true; }'
        ' > "$outputDir/output.json"'
    )
    outcome = bench.run(job)
    check_mounts_and_whole_output(bench)
    forget(docker_engine, bench.system)
    assert outcome.verdict == "ok", log_of(job)
    assert output_of(job) == b"hello\n65523\n/app /app\n0\n"


@pytest.mark.parametrize("files", [{}, {"bin/sh": b"not a program"}], ids=["none", "broken"])
def test_an_image_without_a_shell_crashes_and_moves_no_tag(bench, docker_engine, tmp_path, files):
    base = built_base(docker_engine)
    before = docker_engine.images.get(base).id
    layer = tar_of(files | {"model.txt": uuid.uuid4().bytes})
    (tmp_path / "image.tar").write_bytes(tar_of(saved_files(layer, tags=[base])))
    bench.system = frozen(tmp_path / "image.tar", tmp_path / "frozen")
    job = bench.job("true")
    outcome = bench.run(job)
    forget(docker_engine, bench.system)
    assert outcome.verdict == "crashed"
    assert "/bin/sh" in log_of(job)
    assert docker_engine.images.get(base).id == before


def test_a_reference_is_pulled_from_its_registry(docker_engine, registry, tmp_path):
    address, layer = registry
    system = frozen(f"{address}/system:1", tmp_path / "frozen")
    docker_engine.api.remove_image(f"{address}/system:1")
    assert [path.read_bytes() for path in system.path.glob("*.tar")] == [layer]
    with pytest.raises(InputError, match=r"no image .*system:2, and cannot pull it"):
        frozen(f"{address}/system:2", tmp_path / "missing")


@pytest.mark.parametrize("name", ["", "my system.tar", "x/../../containers", "./x", "image.tar"])
def test_a_name_that_no_image_can_have_is_refused(docker_engine, tmp_path, name):
    with pytest.raises(InputError, match="neither a file nor the name of an image"):
        frozen(name, tmp_path / "frozen")


FORGED = '{"final": true, "exit_code": %d, "out_of_memory": %s, "peak_memory": 1}'


@pytest.mark.parametrize(
    ("supervisor", "verdict"),
    [
        ("exit 137", "crashed"),
        ("exit 255", "crashed"),
        (f"echo '{FORGED % (1, 'true')}' >&2; read -r _", "crashed"),
        (f"echo '{FORGED % (0, 'false')}' >&2", "no_output"),
    ],
    ids=["as if killed", "as if restarted", "as if the machine lacked memory", "ends early"],
)
def test_an_images_own_shell_cannot_pass_its_failure_off_as_ours(
    bench, docker_engine, tmp_path, supervisor, verdict
):
    programs = {"bin/sh": f"#!/bin/dash\n{supervisor} # {uuid.uuid4()}\n".encode()}
    (tmp_path / "image.tar").write_bytes(tar_of(saved_files(tar_of(programs | dash()))))
    bench.system = frozen(tmp_path / "image.tar", tmp_path / "frozen")
    try:
        outcome = bench.outcome("true")
    finally:
        forget(docker_engine, bench.system)
    assert outcome.verdict == verdict
    assert bool(outcome.alerts) == (verdict == "crashed")


def dash():
    """This machine's, with its libraries."""
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/dash"], text=True))
    return {path[1:]: Path(path).read_bytes() for path in ("/bin/dash", *libraries)}
