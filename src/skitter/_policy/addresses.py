"""The address guard: which addresses a stranger's link may lead to."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from skitter._model.reasons import PageError, Reason

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Which of these `ipaddress` calls global depends on the version of Python.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")))


def permitted(name: str, addresses: list[str], may_be_private: bool) -> list[str]:
    """Those of a name's addresses that may be contacted. With none given, a proxy will resolve the name."""
    if may_be_private:
        return addresses
    if not addresses and is_local_name(name):
        raise PageError(Reason.PRIVATE_ADDRESS, f"{name} is this machine")
    public = [address for address in addresses if is_public(address)]
    if addresses and not public:
        raise PageError(Reason.PRIVATE_ADDRESS, f"{name} is at {addresses[0]}")
    return public


def is_public(address: str) -> bool:
    """False for loopback, private, link-local, shared, multicast and reserved addresses, however wrapped."""
    ip = ip_address(address.strip("[]").partition("%")[0])
    if isinstance(ip, IPv6Address):
        wrapped = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if wrapped is not None:
            ip = wrapped
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


def is_local_name(name: str) -> bool:
    """Whether a name means this machine without any look-up."""
    return name.rstrip(".").rpartition(".")[2] == "localhost"


def is_valid_name(name: str) -> bool:
    """Whether DNS can carry a name: URLs allow empty and huge labels, and it does not."""
    return len(name) <= 254 and all(0 < len(label) < 64 for label in name.removesuffix(".").split("."))
