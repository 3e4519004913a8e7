import json
import subprocess

import pytest

from support.command import BLINDRUN, blindrun, blindrun_json


@pytest.mark.needs("bwrap")
def test_it_covers_every_backend_and_passes_when_the_sandbox_starts():
    findings = {finding["backend"]: finding for finding in blindrun_json("doctor")}
    assert list(findings) == ["sandbox", "docker", "vm", "ssh", "process"]
    assert findings["sandbox"]["takes_hidden"]
    assert findings["sandbox"]["limits"]["output"] == "hard"
    assert not findings["process"]["hides_host"]


def test_without_bubblewrap_or_docker_it_fails_and_says_how_to_get_them(tmp_path):
    bare = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    done = blindrun("doctor", env=bare, status=1)
    assert "apt-get install bubblewrap" in done.stdout
    assert "cannot reach a Docker engine" in done.stdout
    assert "the default backend, sandbox, cannot run" in done.stderr


@pytest.mark.needs("bwrap")
def test_it_fails_where_user_namespaces_are_forbidden():
    forbidding = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    done = subprocess.run([*forbidding, *BLINDRUN, "doctor"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "sandbox: the sandbox did not start" in done.stdout
    assert "Traceback" not in done.stderr


@pytest.mark.needs("bwrap")
def test_with_a_competition_it_checks_its_settings_and_its_default(tmp_path):
    (tmp_path / "competition.toml").write_text(
        'format = 1\nbackend = "process"\n[backends.sandbox]\nmounts = ["missing"]\n'
    )
    sandbox, *_ = json.loads(blindrun("-C", tmp_path, "doctor", "--format", "json").stdout)
    assert not sandbox["ready"]
    assert "missing, which does not exist" in sandbox["problem"]
