"""The guest's side of the connection that a participant lends to a VM while logged in.

It lives on the seed disk and in memory, so a submitted disk names no proxy.
"""

from importlib.resources import files

LENDING_ADDRESS = "127.31.28.1"
"""Each login forwards some port of this address, in the guest, to its own HTTP proxy."""

_RELAY_PORT = 3128
_PROXY = f"http://127.0.0.1:{_RELAY_PORT}"
_LOWER_CASE = {"http_proxy": _PROXY, "https_proxy": _PROXY, "no_proxy": "localhost,127.0.0.1,::1"}
_VARIABLES = _LOWER_CASE | {name.upper(): value for name, value in _LOWER_CASE.items()}

_SSHD_CONFIG = f"""
GatewayPorts clientspecified
SetEnv {" ".join(f"{name}={value}" for name, value in _VARIABLES.items())}
"""
# sudo reads its rules only from the disk. This one keeps variables that no run has.
_START = f"""\
python3 -I -S /run/blindrun/seed/relay.py {_RELAY_PORT} {LENDING_ADDRESS} </dev/null >/dev/null
mkdir -p /etc/sudoers.d
(umask 337; echo 'Defaults env_keep += "{" ".join(_VARIABLES)}"' >/etc/sudoers.d/keep-proxy)
"""


def with_lending(texts: dict[str, str]) -> dict[str, str]:
    """The texts of a seed disk, with the relay and the settings that lead programs to it."""
    return texts | {
        "start": _START + texts["start"],
        "sshd_config": texts["sshd_config"] + _SSHD_CONFIG,
        "relay.py": files(__package__).joinpath("relay.py").read_text(),
    }
