"""The network of a team's own VM: one forwarded SSH port and, if chosen, the way out.

QEMU's user network would let a guest reach whatever this machine can, its own services included.
So for "internet", QEMU runs in a network namespace whose rules refuse this machine's addresses and
all private ones, and slirp4netns carries the rest.
"""

import ipaddress
import json
import os
import shlex
import socket
import subprocess
import time
from pathlib import Path
from threading import Thread

import psutil
from msgspec.structs import replace

from blindrun.backends.common.vm_programs import find_program
from blindrun.backends.interface import BackendError
from blindrun.backends.vm.qemu import CAGE, Hardware, end_process, short_path, start_qemu
from blindrun.backends.vm.settings import VmSettings

# The guest's side is fixed in boot.sh and sshd_config.
_GUEST_NETWORK, _GUEST_SSH = "10.0.3.0/24", "10.0.3.15:2222"
# slirp4netns's defaults: the host, its resolver, and the namespace.
_GATEWAY, _RESOLVER, _INSIDE = "10.0.2.2", "10.0.2.3", "10.0.2.100"
_INSIDE_PORT = 2222
_PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),
    *("169.254.0.0/16", "0.0.0.0/8", "224.0.0.0/3"),
)
_API_SOCKET = "slirp"


def start_with_network(
    folder: Path, hardware: Hardware, settings: VmSettings, port: int
) -> subprocess.Popen[bytes]:
    """QEMU and its helper outlive this process."""
    listen = _listening_address(settings)
    if settings.network == "none":
        options = _card(f"restrict=on,hostfwd=tcp:{listen}:{port}-{_GUEST_SSH}")
        return _reaped(start_qemu(folder, replace(hardware, options=options), settings.user))
    options = _card(f"hostfwd=tcp:{_INSIDE}:{_INSIDE_PORT}-{_GUEST_SSH}")
    return _start_in_namespace(folder, replace(hardware, options=options), settings, listen, port)


def is_free(settings: VmSettings, port: int) -> bool:
    address = _listening_address(settings)
    try:
        socket.create_server((address, port)).close()
    except OSError:
        return False
    return True


def local_address(settings: VmSettings) -> str:
    address = _listening_address(settings)
    return "127.0.0.1" if address == "0.0.0.0" else address


def public_address(settings: VmSettings) -> str:
    """The name in a direct ssh command."""
    address = settings.address or settings.listen
    return socket.gethostname() if address == "0.0.0.0" else address


def has_direct_port(settings: VmSettings) -> bool:
    """Whether that name could lead here from another machine."""
    address = public_address(settings).lower()
    try:
        return not ipaddress.ip_address(address).is_loopback
    except ValueError:
        return "localhost" not in address.split(".")


def _listening_address(settings: VmSettings) -> str:
    try:
        address = str(ipaddress.IPv4Address(settings.listen))
        socket.create_server((address, 0)).close()
    except (ValueError, OSError):
        raise BackendError(
            "`listen` under [backends.vm] must be an IPv4 address of this machine, or 0.0.0.0, "
            f"not {settings.listen!r}"
        ) from None
    return address


def _card(options: str) -> list[str]:
    return [
        *("-netdev", f"user,id=net,ipv6=off,net={_GUEST_NETWORK},{options}"),
        *("-device", "virtio-net-pci,netdev=net,romfile="),
    ]


def _start_in_namespace(
    folder: Path, hardware: Hardware, settings: VmSettings, listen: str, port: int
) -> subprocess.Popen[bytes]:
    if os.geteuid() != 0:
        raise BackendError('only root can start a VM with network = "internet"')
    helper = find_program("slirp4netns")
    find_program("ip")
    (folder / CAGE / "etc").mkdir(parents=True, exist_ok=True)
    (folder / CAGE / "etc").chmod(0o755)
    (folder / CAGE / "etc/resolv.conf").write_text(f"nameserver {_RESOLVER}\n")
    (folder / CAGE / "etc/resolv.conf").chmod(0o644)
    (folder / _API_SOCKET).unlink(missing_ok=True)

    # QEMU holds one end of this pipe, and the helper exits when that closes.
    qemu_ended, held_by_qemu = os.pipe()
    wrapper = [find_program("unshare"), "--net", "sh", "-ec", _namespace_script(), "sh"]
    try:
        qemu = start_qemu(
            folder, hardware, settings.user, wrapper=wrapper, descriptors=[held_by_qemu]
        )
        try:
            ours = os.readlink("/proc/self/ns/net")
            while qemu.poll() is None and os.readlink(f"/proc/{qemu.pid}/ns/net") == ours:
                time.sleep(0.01)
            command = [
                *(helper, "--configure", "--disable-host-loopback", "--enable-sandbox"),
                *("--enable-seccomp", f"--exit-fd={qemu_ended}", f"--api-socket={_API_SOCKET}"),
                *(str(qemu.pid), "tap0"),
            ]
            _forward(folder, _start_helper(folder, command, qemu_ended), listen, port)
        except BaseException:
            end_process(qemu)
            raise
    finally:
        os.close(qemu_ended)
        os.close(held_by_qemu)
    return _reaped(qemu)


def _namespace_script() -> str:
    interfaces = psutil.net_if_addrs().values()
    own = [one.address for all_ in interfaces for one in all_ if one.family == socket.AF_INET]
    rules = [
        f"rule add pref 10 to {_RESOLVER} dport 53 lookup main",
        f"rule add pref 10 to {_GATEWAY} ipproto tcp sport {_INSIDE_PORT} lookup main",
        *(f"rule add pref 20 to {target} prohibit" for target in (*_PRIVATE, *own)),
    ]
    return f"""
        echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter
        tries=0
        until ip route | grep -q '^default'; do [ $((tries += 1)) -lt 600 ]; sleep 0.1; done
        echo 0 >/proc/sys/net/ipv4/conf/tap0/rp_filter
        echo {shlex.quote(chr(10).join(rules))} | ip -batch -
        exec "$@"
    """


def _start_helper(folder: Path, command: list[str], descriptor: int) -> subprocess.Popen[bytes]:
    return _reaped(
        subprocess.Popen(
            command,
            cwd=folder,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[descriptor],
            start_new_session=True,
        )
    )


def _forward(folder: Path, helper: subprocess.Popen[bytes], listen: str, port: int) -> None:
    arguments = {"proto": "tcp", "host_addr": listen, "host_port": port, "guest_port": _INSIDE_PORT}
    deadline = time.monotonic() + 60
    with socket.socket(socket.AF_UNIX) as api, short_path(folder, _API_SOCKET) as path:
        api.settimeout(60)
        while api.connect_ex(path):
            if helper.poll() is not None or time.monotonic() > deadline:
                raise BackendError("slirp4netns could not start; it needs /dev/net/tun")
            time.sleep(0.05)
        api.sendall(json.dumps({"execute": "add_hostfwd", "arguments": arguments}).encode())
        api.shutdown(socket.SHUT_WR)
        if b'"return"' not in api.recv(4096):
            raise BackendError(f"slirp4netns could not listen on {listen}, port {port}")


def _reaped(process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
    """A server lives long, and must not gather zombies."""
    Thread(target=process.wait, daemon=True).start()
    return process
