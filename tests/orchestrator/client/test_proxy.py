"""The proxy that a login lends to a VM. Nothing here connects to a server that it did not start."""

import socket
from contextlib import ExitStack
from ipaddress import ip_address, ip_network
from types import SimpleNamespace

import httpx
import psutil
import pytest

from blindrun.client.destinations import Destinations, own_networks
from blindrun.client.proxy import proxying, sharing_proxy
from blindscore.problems import InputError
from support.package_index import PackageIndex
from support.waiting import until

CLOSED = """
127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 224.0.0.1
255.255.255.255 198.18.0.1 192.0.0.100 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ff0e::1 ::7f00:1
::ffff:127.0.0.1 ::ffff:10.0.0.1 ::ffff:169.254.1.1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101::1
2001:0:1::1
"""


@pytest.fixture
def index():
    with PackageIndex() as index:
        index.pages["/file"] = "x" * 3_000_000
        index.port = httpx.URL(index.url).port
        yield index


def get(port, url):
    return httpx.get(url, proxy=f"http://127.0.0.1:{port}", trust_env=False)


def ask(port, request):
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as answer:
        link.sendall(request.encode())
        link.shutdown(socket.SHUT_WR)
        return answer.read().decode()


def permitted(addresses, allowed=(), nearby=()):
    rule, nearby = Destinations(allowed), [ip_network(one) for one in nearby]
    return [one for one in addresses.split() if rule.permits(ip_address(one), nearby)]


def test_only_public_addresses_are_permitted_however_they_are_written():
    assert permitted(CLOSED) == []
    public = "11.2.3.4 2a00:1::1 ::ffff:11.2.3.4 64:ff9b::b02:304"
    assert permitted(public) == public.split()
    assert permitted(public, nearby=["11.2.3.0/24", "2a00:1::/64"]) == []
    assert permitted(CLOSED, ["10.0.0.0/24"]) == ["::ffff:10.0.0.1", "64:ff9b::a00:1"]


def test_the_computers_own_networks_are_read_from_its_cards(monkeypatch):
    card = [
        SimpleNamespace(family=socket.AF_INET, address="11.2.3.4", netmask="255.255.255.0"),
        SimpleNamespace(family=socket.AF_INET6, address="2a00:1::5%eth0", netmask=None),
        SimpleNamespace(family=psutil.AF_LINK, address="00:00:00:00:00:01", netmask=None),
    ]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"eth0": card})
    assert list(map(str, own_networks())) == ["11.2.3.0/24", "2a00:1::/64"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_loopback_is_refused_with_the_option_that_would_allow_it(index, host):
    with proxying(Destinations()) as port:
        for line in (f"GET http://{host}:{index.port}/file", f"CONNECT {host}:{index.port}"):
            status = ask(port, f"{line} HTTP/1.1\r\n\r\n").splitlines()[0]
            assert " 403 " in status
            assert "--allow" in status
    assert index.requests == []


@pytest.mark.parametrize("allowed", ["localhost", "127.0.0.1", "127.0.0.0/8"])
def test_an_allowed_host_is_reached_by_plain_requests_and_by_connect(index, allowed):
    with proxying(Destinations([allowed])) as port:
        host = "localhost" if allowed == "localhost" else "127.0.0.1"
        with pytest.MonkeyPatch.context() as patch:
            resolve_as(patch, "localhost", ["127.0.0.1"] * 2)
            assert get(port, f"http://{host}:{index.port}/file").text == index.pages["/file"]
            request = f"CONNECT {host}:{index.port} HTTP/1.1\r\n\r\nGET /file HTTP/1.0\r\n\r\n"
            assert ask(port, request).endswith(index.pages["/file"])


def resolve_as(monkeypatch, name, answers):
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        return real(answers.pop(0) if host == name else host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def test_a_name_is_looked_up_once_and_the_address_that_was_checked_is_used(index, monkeypatch):
    with socket.create_server(("127.0.0.2", index.port)) as private:
        private.setblocking(False)
        resolve_as(monkeypatch, "mirror.test", ["127.0.0.1", "127.0.0.2"])
        with proxying(Destinations(["127.0.0.1"])) as port:
            url = f"http://mirror.test:{index.port}/file"
            assert [get(port, url).status_code for _ in range(2)] == [200, 403]
        with pytest.raises(BlockingIOError):
            private.accept()


@pytest.mark.parametrize("line", ["GET /file", "GET ftp://x/", "CONNECT x:99999", "CONNECT [:1"])
def test_a_faulty_request_is_answered(line):
    with proxying(Destinations()) as port:
        assert " 400 " in ask(port, f"{line} HTTP/1.1\r\n\r\n")


def test_logins_of_one_entry_take_over_its_port_but_never_lead_to_another_program(index):
    with (
        pytest.raises(InputError, match="another program"),
        sharing_proxy(Destinations(), index.port),
    ):
        pass

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def status():
        try:
            return get(port, f"{index.url}/file").status_code
        except httpx.TransportError:
            return None

    with ExitStack() as first:
        first.enter_context(sharing_proxy(Destinations(), port))
        with sharing_proxy(Destinations(["127.0.0.1"]), port):
            assert status() == 403
            first.close()
            until(lambda: status() == 200, 20)
