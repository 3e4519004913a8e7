"""Having uv choose versions, from an index on loopback that shows it only the catalog.

So uv never sees a URL, a source archive, a password or a file of the participant's.
"""

import io
import json
import re
import secrets
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.parser import HeaderParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote

from packaging.utils import canonicalize_name
from packaging.version import Version

from blindrun.backends.interface import BackendError
from blindrun.environments import conda
from blindrun.environments.catalog import Catalog, Installed, Listed, Offer
from blindrun.environments.context import BuildContext, BuildFailed, run, scratch
from blindrun.environments.draft import wheel_remedy
from blindrun.environments.lock import Package, python_among
from blindrun.environments.origins import uv_program, without_credentials
from blindrun.environments.platforms import GLIBC_MINOR, architecture
from blindrun.environments.recipe import Recipe
from blindrun.environments.wheels import JSON_PAGE
from blindrun.storage.folders import resolved_within
from blindscore.units import counted


def lock_wheels(
    recipe: Recipe, base: tuple[Package, ...], folder: Path, context: BuildContext
) -> tuple[Package, ...]:
    """The wheels to install over the conda packages `base`."""
    python = ".".join(map(str, Version(python_among(base) or "").release))
    installed = _installed_by(base, context) if len(recipe.conda) > 1 else {}
    context.log(f"Choosing wheels for {counted(len(recipe.requirements), 'requirement')}")
    catalog = Catalog(recipe, python, installed, folder, context)
    with scratch(context) as work, _serving(catalog) as server:
        # uv keeps the versions that it finds in its output, where it can.
        chosen = work / "chosen.txt"
        chosen.write_text("".join(f"{name}=={one.version}\n" for name, one in installed.items()))
        command = [*_command(catalog, work), "--default-index", server.address, "-o", str(chosen)]
        variables = {
            # Whatever else it might ask for, it would have to ask this server, which refuses.
            "ALL_PROXY": f"http://127.0.0.1:{server.server_port}",
            "NO_PROXY": "127.0.0.1",
            "UV_CONCURRENT_DOWNLOADS": "8",
            "UV_HTTP_TIMEOUT": str(int(context.settings.time) + 1),
            "UV_NO_WRAP": "1",
        }
        code, said = run(command, context, variables=variables)
        if code:
            raise server.failure or _explained(code, said.replace(server.address, ""), catalog)
        pins = [line.split("==") for line in chosen.read_text().split()]
    packages = (catalog.package(name, Version(version)) for name, version in pins)
    return tuple(package for package in packages if package)


def _command(catalog: Catalog, work: Path) -> list[str]:
    recipe = catalog.recipe
    command = [uv_program(), "pip", "compile", "--quiet", "--no-header", "--no-annotate"]
    command += ["--no-config", "--directory", str(work), "--cache-dir", str(work / "cache")]
    command += ["--only-binary", ":all:", "--python", sys.executable, "--no-python-downloads"]
    command += ["--python-version", catalog.python]
    command += ["--python-platform", f"{architecture()}-manylinux_2_{GLIBC_MINOR}"]
    command += ["--no-deps"] * recipe.complete + ["--prerelease=allow"] * recipe.prereleases
    for name in ("requirements", "constraints", "overrides"):
        lines = [f"{pin.text}\n" for pin in getattr(recipe, name)]
        (work / f"{name}.in").write_text("".join(lines), encoding="utf-8")
    return [*command, "requirements.in", "-c", "constraints.in", "--overrides", "overrides.in"]


def _installed_by(base: tuple[Package, ...], context: BuildContext) -> dict[str, Installed]:
    """Only unpacking tells which Python packages conda's are: its pytorch is torch."""
    found: dict[str, Installed] = {}
    with scratch(context) as prefix:
        conda.install(base, prefix, context)
        for pattern in ("*.dist-info/METADATA", "*.egg-info/PKG-INFO", "*.egg-info"):
            for path in prefix.glob(f"lib/python*/site-packages/{pattern}"):
                if path.is_file() and resolved_within(prefix, path):
                    text = path.read_text(encoding="utf-8", errors="replace")
                    headers = HeaderParser().parsestr(text)
                    with suppress(ValueError):
                        name = canonicalize_name(headers.get("Name", ""), validate=True)
                        found[name] = Installed(Version(headers.get("Version", "")), text)
    return found


def _explained(code: int, said: str, catalog: Catalog) -> Exception:
    if code < 0:
        return BackendError("something killed uv")
    reason = " ".join(re.sub("[×╰─▶├│]", "", said.split("hint:")[0]).split())
    reason = re.sub(r"^.*?No solution found when resolving dependencies:? *(cause: )?", "", reason)
    words = set(re.findall(r"[\w-]+", reason))
    remedies = {name: remark for name, remark in catalog.remarks.items() if name in words}
    for name in words & catalog.without_wheels():
        if re.search(rf"(?<![\w-]){name}(?![\w-])((?! and ).)*? no usable wheels", reason):
            remedies.setdefault(
                name,
                f"{name} has no wheel for Python {catalog.python} on {catalog.recipe.platform}; "
                f"choose a version or a Python for which it has one, or {wheel_remedy(name)}",
            )
    advice = [remedies[name] for name in sorted(remedies)] or [
        "Check these names and versions, and python in blindrun.toml"
    ]
    return BuildFailed(without_credentials("\n".join([reason[:3000], *advice])))


class _Index(ThreadingHTTPServer):
    """`failure` is the first error behind an answer, which says more than uv can."""

    request_queue_size = 64

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.catalog = catalog
        self.failure: Exception | None = None
        # Other users of this machine can reach the port.
        self.secret = secrets.token_hex(16)
        self.address = f"http://127.0.0.1:{self.server_port}/{self.secret}/"


@contextmanager
def _serving(catalog: Catalog) -> Iterator[_Index]:
    with _Index(catalog) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: _Index

    def do_HEAD(self) -> None:
        """Offers no ranges, so that uv asks for a whole file."""
        self._send(200, b"")

    def do_GET(self) -> None:
        match = re.fullmatch(rf"/{self.server.secret}/([a-z0-9-]+)/(.*)", unquote(self.path))
        if not match:
            self._send(404, b"")
            return
        name, file, catalog = match[1], match[2], self.server.catalog
        try:
            if file:
                self._send(200, _hollow_wheel(catalog, name, Version(file.split("-")[1])))
            else:
                files = [_entry(name, *offer) for offer in catalog.offers(name).items()]
                page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
                self._send(200 if files else 404, json.dumps(page).encode())
        except Exception as error:
            self.server.failure = self.server.failure or error
            self._send(400, b"")

    def _send(self, status: int, body: bytes) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", JSON_PAGE)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _entry(name: str, version: Version, offer: Offer | None) -> dict[str, object]:
    """A version with no wheel is listed as a source archive, so that uv can say what it lacks."""
    stem = f"{name.replace('-', '_')}-{version}"
    file = f"{stem}-py2.py3-none-any.whl" if offer else f"{stem}.tar.gz"
    entry: dict[str, object] = {"filename": file, "url": file, "hashes": {}}
    if isinstance(offer, Listed):
        entry |= {"requires-python": offer.link.requires_python, "yanked": offer.link.yanked}
    return entry


def _hollow_wheel(catalog: Catalog, name: str, version: Version) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        path = f"{name.replace('-', '_')}-{version}.dist-info/METADATA"
        wheel.writestr(path, catalog.metadata(name, version))
    return content.getvalue()
