"""Checks candidates, the addresses at which one end of a match says that it may be reached."""

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address
from typing import Any

from protocol.formats.join_codes import Address
from protocol.host.errors import BadInput


def parse_candidate(written: str) -> Address:
    """Parse IP:PORT. Raises ValueError for anything else, so a candidate is never looked up as a name."""
    try:
        host, port = Address.parse(written)
        return candidate_at((host, port))
    except (BadInput, ValueError):
        raise ValueError("expected an IP address and a port") from None


def candidate_at(socket_address: Any) -> Address:
    """Return a socket's address in one spelling, with an IPv4 address as such even on an IPv6 socket."""
    ip = ip_address(socket_address[0].partition("%")[0])
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    return Address(str(ip), socket_address[1])


def is_loopback(host: str) -> bool:
    """Return whether a host is a loopback address. A name is not."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def may_probe(candidate: Address, lobby_is_local: bool) -> bool:
    """Return whether a packet may go to a candidate, which a stranger may have named.

    It must be one machine's address, and not a link-local one. A loopback address means something only when
    the lobby is on this machine too.
    """
    ip = ip_address(candidate.host)
    if ip.is_loopback:
        return lobby_is_local and candidate.port != 0
    is_special = ip.is_unspecified or ip.is_multicast or ip.is_link_local or ip.is_reserved
    return not is_special and candidate.port != 0


def to_probe(candidates: Iterable[Address], lobby_is_local: bool) -> list[Address]:
    """Return the candidates to try. For a host on this very machine, those are only its loopback ones."""
    allowed = [each for each in candidates if may_probe(each, lobby_is_local)]
    return [each for each in allowed if is_loopback(each.host)] or allowed
