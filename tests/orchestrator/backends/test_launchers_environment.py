"""/proc shows the environment that a process started with, so this needs a process of its own."""

import json
import socket
import uuid

import pytest

from support.bench import Bench, log_of
from support.orchestrator_process import start


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("backend", "found"), [("process", ["environment", "listener"]), ("sandbox", [])]
)
def test_only_an_unisolated_system_finds_it(tmp_path, monkeypatch, backend, found):
    secret = uuid.uuid4().hex
    monkeypatch.setenv("ORGANIZERS_TOKEN", f"{secret}-environment")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        job = Bench(None, tmp_path).job(f"exec python3 snoops.py {secret[::-1]} {port}")
        assert start(backend, job).communicate()[0] == b"ok\n"
    assert json.loads(log_of(job)) == found
