"""A package index, a conda channel and a model hub on loopback, in one server.

    with PackageIndex() as index:
        index.add_wheel("tiny", "1.0", {"tiny.py": "ANSWER = 42"})
        index.add_model("org/model", {"config.json": "{}", "model.safetensors": "..."})
        settings = index.settings()    # or index.toml(), for competition.toml

Its Python is a stand-in that starts this machine's /usr/bin/python3, so a build takes a second or
two. It is listed under its true version and the default one, and only a sandbox can run it.
"""

import base64
import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import threading
import time
import zipfile
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from blindrun.environments.build import BuildContext, build_layer, resolve
from blindrun.environments.platforms import DEFAULT_PYTHON, conda_platform
from blindrun.environments.recipe import Wanted, read_recipe
from blindrun.environments.settings import BuildSettings

HOST_PYTHON = "/usr/bin/python3"


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def wheel(name, version="1.0", files=None, requires=(), tag="py2.py3-none-any"):
    """A wheel's file name and content."""
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        **(files or {f"{name.replace('-', '_')}.py": f"VERSION = {version!r}\n"}),
        f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {r}\n" for r in requires),
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    record = f"{stem}.dist-info/RECORD"
    members[record] = "".join(f"{path},,\n" for path in (*members, record))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in members.items():
            archive.writestr(zipfile.ZipInfo(path), text, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl", content.getvalue()


def save_wheel(folder, *arguments, **options):
    name, content = wheel(*arguments, **options)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return folder / name


def tar(files, mode):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(_bytes(text)), 0o755 if "bin/" in path else 0o644
            archive.addfile(member, io.BytesIO(_bytes(text)))
    return content.getvalue()


@cache
def host_python_version():
    code = "import sys; print('%d.%d' % sys.version_info[:2])"
    return subprocess.check_output([HOST_PYTHON, "-c", code], text=True).strip()


class PackageIndex:
    """`requests` lists the paths asked for, and `logins` the Authorization headers sent.

    `pages` maps a path to its content, to a status, or to a function that returns either.
    """

    def __init__(self):
        self.pages, self.requests, self.logins = {}, [], set()
        self.login = None
        self._records = {conda_platform(): {}, "noarch": {}}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.simple, self.channel, self.hub = (
            f"{self.url}/{x}" for x in ("simple", "conda", "hub")
        )
        for version in {DEFAULT_PYTHON, host_python_version()}:
            self._add_python(version)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def settings(self, **changes):
        own = {"indexes": (self.simple,), "channels": (self.channel,), "hub": self.hub}
        return BuildSettings(**own | changes)

    def toml(self):
        return (
            f'[builds]\nindexes = ["{self.simple}"]\nchannels = ["{self.channel}"]\n'
            f'hub = "{self.hub}"\n'
        )

    def add_file(self, project, name, content):
        self.pages[f"/files/{name}"] = content
        link = f'<a href="../../files/{name}#sha256={sha256(content)}">{name}</a>\n'
        self.pages[f"/simple/{project}/"] = self.pages.get(f"/simple/{project}/", "") + link
        return sha256(content)

    def add_wheel(self, name, *arguments, **options):
        return self.add_file(name, *wheel(name, *arguments, **options))

    def add_conda_package(self, name, version, files, depends=()):
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record |= {"depends": list(depends), "subdir": conda_platform()}
        paths = [{"_path": path, "path_type": "hardlink"} for path in files]
        info = {
            "info/index.json": json.dumps(record),
            "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
        }
        content, file = tar(info | files, "w:bz2"), f"{name}-{version}-0.tar.bz2"
        self.pages[f"/conda/{conda_platform()}/{file}"] = content
        self._records[conda_platform()][file] = record | {"sha256": sha256(content)}
        for subdir, records in self._records.items():
            repodata = {"info": {"subdir": subdir}, "packages": records, "packages.conda": {}}
            self.pages[f"/conda/{subdir}/repodata.json"] = json.dumps(repodata)

    def add_model(self, name, files, revisions=("main",), former_name=None, **fields):
        """Returns the commit."""
        commit = sha256(repr(files).encode())[:40]
        siblings = [{"rfilename": path} for path in files]
        info = json.dumps({"id": name, "sha": commit, "siblings": siblings} | fields)
        for known_as in filter(None, (name, former_name)):
            for revision in (*revisions, commit):
                self.pages[f"/hub/api/models/{known_as}/revision/{revision}"] = info
            if "main" in revisions:
                self.pages[f"/hub/api/models/{known_as}"] = info
        for path, content in files.items():
            self.pages[f"/hub/{name}/resolve/{commit}/{path}"] = content
        return commit

    def _add_python(self, version):
        # Python takes its prefix from the pyvenv.cfg above the name by which it was started.
        start = f'#!/bin/bash\nexec -a /blindrun/env/bin/python {HOST_PYTHON} "$@"\n'
        files = {"bin/python": start, "bin/python3": start, "pyvenv.cfg": "home = /usr/bin\n"}
        for folder in {version, host_python_version()}:
            files[f"lib/python{folder}/site-packages/README.txt"] = "For packages.\n"
        self.add_conda_package("python", f"{version}.0", files)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        index, path = self.server.index, unquote(self.path).split("?")[0]
        index.requests.append(path)
        sent = self.headers["Authorization"]
        index.logins.add(sent)
        page = index.pages.get(path, 404)
        if index.login and sent != f"Basic {base64.b64encode(index.login.encode()).decode()}":
            page = 401
        page = page() if callable(page) else page
        status, body = (page, b"") if isinstance(page, int) else (200, _bytes(page))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Builder:
    """Reads, locks and builds the folder `root`/system, with layers under `root`/blindrun."""

    def __init__(self, root, settings, cache=None):
        self.folder, self.layers = root / "system", root / "blindrun"
        self.folder.mkdir(parents=True)
        self.settings, self.cache = settings, cache or root / "cache"
        self.log, self.stop = [], threading.Event()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(_bytes(text))

    def context(self):
        deadline = time.monotonic() + self.settings.time
        return BuildContext(self.settings, self.cache, self.log.append, self.stop, deadline)

    def recipe(self, environment=None, python=None, models=()):
        return read_recipe(self.folder, Wanted(environment, python, models), self.settings)

    def lock(self, *wanted, **options):
        return resolve(self.recipe(*wanted, **options), self.folder, self.context())

    def build(self, lock):
        for layer in lock.layers:
            (self.layers / layer.name).mkdir(parents=True)
            build_layer(lock, layer, self.folder, self.layers / layer.name, self.context())
        return self.layers

    def run(self, *command):
        """What a command prints, with the environment read-only where a run sees it."""
        options = ["--unshare-all", "--dev", "/dev", "--proc", "/proc"]
        for path in ("/usr", "/bin", "/lib", "/lib64"):
            options += ["--ro-bind-try", path, path]
        options += ["--ro-bind", self.layers / "env", "/blindrun/env"]
        options += ["--ro-bind", self.folder, "/blindrun/system"]
        variables = {"PATH": "/blindrun/env/bin:/usr/bin:/bin", "HOME": "/tmp"}
        done = subprocess.run(
            [shutil.which("bwrap"), *options, *command],
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()
