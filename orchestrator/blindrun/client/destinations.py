"""Where a VM may connect to from the participant's machine: public addresses, and those allowed."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Teredo, RFC 6890's protocol assignments, and Azure's services for its own machines.
_NOT_PUBLIC = (ip_network("2001::/32"), ip_network("192.0.0.0/24"), ip_network("168.63.129.16"))


class Destinations:
    """Each of `allowed` is a host's name, an address, or a network such as 10.1.0.0/16."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        self._names: set[str] = set()
        self._networks: list[Network] = []
        for text in allowed:
            try:
                self._networks.append(ip_network(text, strict=False))
            except ValueError:
                self._names.add(text.lower())

    def addresses(self, host: str) -> list[str]:
        """Those of the host's that may be used. Connect to these, and never look it up again."""
        found = dict.fromkeys(str(one[4][0]) for one in socket.getaddrinfo(host, None))
        if host.lower() in self._names:
            return list(found)
        nearby = own_networks()
        return [text for text in found if self.permits(ip_address(text), nearby)]

    def permits(self, address: Address, nearby: Iterable[Network]) -> bool:
        inner = _unwrapped(address)
        if any(inner in network for network in self._networks):
            return True
        closed = (*nearby, *_NOT_PUBLIC)
        if any(one in network for one in (address, inner) for network in closed):
            return False
        if isinstance(inner, IPv6Address) and inner not in _GLOBAL_UNICAST:
            return False
        return inner.is_global and not inner.is_multicast


def own_networks() -> list[Network]:
    """A campus's, or a home's under IPv6, has public addresses and is private all the same."""
    import psutil  # Not at the top, which --help loads.

    networks = []
    for one in (one for card in psutil.net_if_addrs().values() for one in card):
        if one.family in (socket.AF_INET, socket.AF_INET6):
            # Windows gives no mask for IPv6.
            usual = 32 if one.family == socket.AF_INET else 64
            bits = int(ip_address(one.netmask)).bit_count() if one.netmask else 0
            prefix = min(bits or usual, usual)
            networks.append(ip_network(f"{one.address.partition('%')[0]}/{prefix}", strict=False))
    return networks


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
