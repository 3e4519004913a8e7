"""Which server to use, and with what token: the environment's, or those saved by `login`."""

import os
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from blindrun.client.http import server_url
from blindscore.problems import InputError


class Login(Struct, frozen=True):
    server: str
    token: str


def login_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(folder) / "blindrun" / "login.json"


def save_login(login: Login) -> None:
    path = login_file()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent)  # It has the mode 0600 from the start.
    try:
        with open(descriptor, "wb") as file:
            file.write(msgspec.json.encode(login))
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


def forget_login() -> bool:
    """Says whether there was one."""
    existed = login_file().exists()
    login_file().unlink(missing_ok=True)
    return existed


def login_from_environment() -> tuple[str, str]:
    """The server and the token. Either may be empty."""
    server = os.environ.get("BLINDRUN_SERVER", "").strip()
    return server and server_url(server), os.environ.get("BLINDRUN_TOKEN", "").strip()


def current_login() -> Login | None:
    """A saved token goes only to the server that it was saved for."""
    server, token = login_from_environment()
    if server and token:
        return Login(server, token)
    saved = _saved_login()
    if saved and server in ("", saved.server):
        return Login(saved.server, token or saved.token)
    if server:
        raise InputError(f"set BLINDRUN_TOKEN too, or run `blindrun login {server}`")
    return None


def _saved_login() -> Login | None:
    try:
        return msgspec.json.decode(login_file().read_bytes(), type=Login)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{login_file()} is damaged; run `blindrun login URL` again") from error
