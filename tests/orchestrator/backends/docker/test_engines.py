"""Which engine is used. These engines are stand-ins that only say who they are."""

import http.server
import json
import subprocess
import threading
from contextlib import ExitStack

import pytest

from blindrun.backends.common.docker_engine import engine
from blindrun.backends.docker.backend import DockerBackend
from blindrun.backends.docker.image_import import freeze_image
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.interface import BackendError
from blindscore.limits import ReadLimits
from blindscore.problems import InputError
from support.images import saved_files, tar_of


@pytest.fixture
def stand_in():
    def start(**facts):
        page = json.dumps({"ApiVersion": "1.41", "OSType": "linux", **facts}).encode()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(page)

        server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return f"tcp://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


def version_in_use():
    with engine() as api:
        return api.version()["Version"]


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()


@pytest.mark.needs("docker")
def test_the_engine_is_the_one_that_the_docker_command_uses(stand_in, tmp_path, monkeypatch):
    def in_use():
        return {version_in_use(), docker("version", "--format", "{{.Server.Version}}")}

    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    for name in ("chosen", "named"):
        docker("context", "create", name, "--docker", f"host={stand_in(Version=name)}")
    docker("context", "use", "chosen")
    assert in_use() == {"chosen"}
    monkeypatch.setenv("DOCKER_CONTEXT", "named")
    assert in_use() == {"named"}
    monkeypatch.setenv("DOCKER_CONTEXT", "mistyped")
    with pytest.raises(BackendError, match="context 'mistyped' is missing"):
        version_in_use()
    monkeypatch.setenv("DOCKER_HOST", stand_in(Version="host"))
    assert in_use() == {"host"}


def test_podman_is_refused(stand_in, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", stand_in(Components=[{"Name": "Podman Engine"}]))
    with pytest.raises(BackendError, match="the engine is Podman"):
        DockerBackend(DockerSettings()).guarantees()


def test_an_image_must_suit_the_engine_rather_than_this_machine(stand_in, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", stand_in(Arch="riscv64"))
    (tmp_path / "image.tar").write_bytes(tar_of(saved_files(tar_of({"model": b""}))))
    with pytest.raises(InputError, match="--platform linux/riscv64"):
        freeze_image(tmp_path / "image.tar", tmp_path, ReadLimits())
