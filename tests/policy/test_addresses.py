"""Classification only: nothing here opens a socket."""

from ipaddress import IPv4Address

import pytest

from skitter._policy.addresses import is_local_name, is_public, is_valid_name

PRIVATE_V4 = """0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1
    172.31.255.255 192.0.0.9 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1
    239.1.1.1 240.0.0.1 255.255.255.255"""
PUBLIC_V4 = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255"
PRIVATE_V6 = (
    ":: [::1] ::10.0.0.1 fc00::1 fd12::1 fe80::1%eth0 fec0::1 ff0e::1 2001::1 2001:db8::1 64:ff9b:1::1"
)


def wrappings(address):
    """The address as it is, IPv4-mapped, behind NAT64 and as 6to4."""
    digits = IPv4Address(address).packed.hex(":", 2)
    return [address, f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{digits}::1"]


def test_no_wrapping_makes_a_private_address_public():
    assert [form for address in PRIVATE_V4.split() for form in wrappings(address) if is_public(form)] == []


def test_the_neighbours_of_private_ranges_are_public():
    assert [form for address in PUBLIC_V4.split() for form in wrappings(address) if not is_public(form)] == []


def test_ipv6():
    assert list(filter(is_public, PRIVATE_V6.split())) == []
    assert is_public("[2a00::1]")


@pytest.mark.parametrize(
    ("name", "local"),
    [("localhost", True), ("app.localhost.", True), ("localhost.test", False), ("notlocalhost", False)],
)
def test_names_for_this_machine(name, local):
    assert is_local_name(name) is local


def test_names_that_dns_can_carry():
    assert all(map(is_valid_name, ["a_b.test", "site.test.", "x" * 63 + ".test"]))
    assert not any(map(is_valid_name, ["a..test", ".test", "x" * 64 + ".test", "abc." * 64 + "test"]))
