import json
import os
import re
import subprocess
import sys
import threading

import psutil
import pytest

from blindrun.backends.interface import Stopped
from blindrun.environments.build import BuildFailed
from blindrun.environments.prefix import MODIFIED
from blindrun.environments.settings import BuildSettings
from blindscore.units import MB
from support import processes
from support.package_index import Builder, host_python_version, save_wheel, tar
from support.waiting import until

pytestmark = pytest.mark.needs("bwrap")


@pytest.fixture
def payload(tmp_path, elsewhere):
    """Code that calls a server and writes a file of this machine, and a check for either."""
    marker = tmp_path / "escaped"
    code = f"""
import urllib.request
for act, *arguments in [(open, {str(marker)!r}, "w"), (urllib.request.urlopen, {elsewhere.url!r})]:
    try:
        act(*arguments)
    except OSError:
        pass
"""
    return code, lambda: (marker.exists(), bool(elsewhere.requests))


@pytest.fixture
def hooked(builder, index):
    """Builds an environment with a .pth file, which runs when the installer starts Python."""

    def build(code):
        line = f"import sys; exec({code!r}, {{}})\n"
        site = f"lib/python{host_python_version()}/site-packages"
        index.add_conda_package("hook", "1", {f"{site}/first.pth": line})
        index.add_wheel("tiny", files={"second.pth": line})
        builder.write("environment.yml", "dependencies: [hook, pip: [tiny]]")
        return builder.build(builder.lock("environment.yml")) / "env"

    return build


def test_a_pth_file_runs_only_in_isolation(hooked, payload, monkeypatch):
    code, escaped = payload
    monkeypatch.setenv("ORGANIZERS_SECRET", "1")
    report = """
import json, os
seen = {"root": os.listdir("/"), "variables": list(os.environ), "user": os.getuid()}
json.dump(seen, open("/blindrun/env/seen", "w"))
"""
    prefix = hooked(code + report)
    seen = json.loads((prefix / "seen").read_text())
    assert not {"home", "root", "var"} & set(seen["root"])
    assert "ORGANIZERS_SECRET" not in seen["variables"]
    assert seen["user"] != 0
    assert escaped() == (False, False)
    site = next(prefix.rglob("second.pth")).parent
    subprocess.run([sys.executable, "-c", f"import site; site.addsitedir({str(site)!r})"])
    assert escaped() == (True, True)


def test_set_up_code_never_runs(builder, index, payload):
    code, escaped = payload
    index.add_file("old", "old-1.0.tar.gz", tar({"old-1.0/setup.py": code}, "w:gz"))
    builder.write("setup.py", code)
    builder.write("requirements.txt", "old")
    with pytest.raises(
        BuildFailed, match=r"old has no wheel .* `pip wheel --no-deps -w wheels old"
    ):
        builder.lock("requirements.txt")
    assert "/files/old-1.0.tar.gz" not in index.requests

    save_wheel(builder.folder / "wheels", "old")
    builder.write("src/mine.py", "import old")
    builder.write("requirements.txt", "old\n-e .")
    builder.build(builder.lock("requirements.txt", host_python_version()))
    assert builder.run("python", "-c", "import mine; print(mine.old.VERSION)") == "1.0"
    assert escaped() == (False, False)
    subprocess.run([sys.executable, builder.folder / "setup.py"])
    assert escaped() == (True, True)


def test_a_link_script_never_runs(builder, index, payload):
    code, escaped = payload
    script = f"#!/bin/sh\ntouch $PREFIX/ran\n{sys.executable} - <<'END'\n{code}\nEND\n"
    names = [f"bin/.tool-{moment}.sh" for moment in ("pre-link", "post-link")]
    index.add_conda_package("tool", "1", dict.fromkeys(names, script))
    builder.write("environment.yml", "dependencies: [tool]")
    prefix = builder.build(builder.lock("environment.yml")) / "env"
    assert not (prefix / "ran").exists()
    assert escaped() == (False, False)
    subprocess.run([prefix / names[1]], env={"PREFIX": prefix, "PATH": os.defpath})
    assert (prefix / "ran").exists()
    assert escaped() == (True, True)


def test_a_stored_lock_is_refused_with_no_request_once_its_index_is_not_allowed(
    builder, index, elsewhere
):
    elsewhere.add_wheel("tiny")
    builder.settings = index.settings(indexes=(elsewhere.simple,))
    builder.write("requirements.txt", "tiny")
    lock = builder.lock("requirements.txt")
    builder.settings, index.requests, elsewhere.requests = index.settings(), [], []
    with pytest.raises(BuildFailed, match="index that is not allowed"):
        builder.build(lock)
    assert index.requests == elsewhere.requests == []


def test_a_teams_wheel_never_reaches_another_team(tmp_path, index):
    index.add_wheel("tiny")
    keys = []
    for team, version in (("one", "forged"), ("other", "1.0")):
        builder = Builder(tmp_path / team, index.settings(), cache=tmp_path / "cache")
        if team == "one":
            save_wheel(builder.folder / "wheels", "tiny", files={"tiny.py": "VERSION = 'forged'"})
        builder.write("requirements.txt", "tiny==1.0")
        lock = builder.lock("requirements.txt")
        builder.build(lock)
        assert builder.run("python", "-c", "import tiny; print(tiny.VERSION)") == version
        keys.append(lock.layers[0].key)
    assert keys[0] != keys[1]


def test_only_plain_files_and_links_that_stay_inside_are_left(hooked):
    prefix = hooked("""
import os
os.chdir("/blindrun/env")
if not os.path.exists("pipe"):
    os.mkfifo("pipe")
    os.symlink("/etc/passwd", "absolute")
    os.symlink(".", "here")
    os.symlink("here/here/../x", "roundabout")
    os.symlink("/blindrun/env/bin/python", "lib/inside")
    os.chmod("bin/python3", 0o4700)
""")
    assert not {"pipe", "absolute", "roundabout"} & set(os.listdir(prefix))
    assert os.readlink(prefix / "lib/inside") == "../bin/python"
    status = (prefix / "bin/python3").stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_nlink) == (0o755, os.geteuid(), 1)


def test_a_wheel_that_unpacks_beyond_the_size_is_refused(builder, index):
    builder.settings = index.settings(size=1 * MB)
    index.add_wheel("bomb", files={"zeros": bytes(20 * MB)})
    builder.write("requirements.txt", "bomb")
    with pytest.raises(BuildFailed, match=r"bomb-1\.0.* takes more than 1 MB"):
        builder.build(builder.lock("requirements.txt"))


@pytest.mark.parametrize("place", ["/blindrun/env", "/tmp"])
def test_code_that_writes_beyond_the_size_is_ended(builder, index, hooked, place):
    builder.settings = index.settings(size=1 * MB, time=60)
    with pytest.raises(BuildFailed, match="takes more than 1 MB"):
        hooked(f"import time; open('{place}/big', 'wb').write(bytes(2**21)); time.sleep(99)")


def test_folders_nested_too_deeply_to_delete_do_not_stay(builder, hooked):
    with pytest.raises(BuildFailed, match="folder"):
        hooked("""
import os
for place in ("/tmp", "/blindrun/env"):
    os.chdir(place)
    for _ in range(1200):
        os.makedirs("a", exist_ok=True)
        os.chdir("a")
os.chdir("/")
""")
    assert os.listdir(builder.layers / "env") == os.listdir(builder.cache / "scratch") == []


def test_code_that_never_ends_meets_the_time_limit(builder, index, hooked):
    builder.settings = index.settings(time=4)
    with pytest.raises(BuildFailed, match="took more than 4 s"):
        hooked("import time; time.sleep(99)")


def test_stopping_ends_a_packages_processes(builder, hooked):
    alive = []

    def stop_once_it_runs():
        until((builder.layers / "env/running").exists)
        alive.extend(psutil.Process().children(recursive=True))
        builder.stop.set()

    threading.Thread(target=stop_once_it_runs).start()
    with pytest.raises(Stopped):
        hooked("import time; open('/blindrun/env/running', 'w'); time.sleep(99)")
    assert alive
    assert not processes.alive(alive)


@pytest.mark.parametrize("python", ["2.7", "3.12"])
def test_a_real_python_imports_a_real_wheel_without_compiling(tmp_path, tmp_path_factory, python):
    builder = Builder(tmp_path, BuildSettings(), tmp_path_factory.getbasetemp() / "downloads")
    builder.write("requirements.txt", "six==1.16.0")
    prefix = builder.build(builder.lock("requirements.txt", python)) / "env"
    for path in prefix.rglob("*"):
        os.utime(path, (MODIFIED, MODIFIED), follow_symlinks=False)
    code = "import six, json, sys; print('found %d.%d' % sys.version_info[:2] + six.__version__)"
    said = builder.run("python", "-v", "-c", code)
    assert f"found {python}1.16.0" in said
    assert re.search(r"six\S*\.pyc matches", said)
    assert not re.search("stale|bad mtime|not create|can't create", said)
