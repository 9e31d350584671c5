"""Reads and writes STUN packets (RFC 8489) with aioice's codec. Nothing else in Tercet imports aioice.

A lobby answers any Binding request with the address that it came from, and with a NONCE for that address.
A request that repeats the NONCE shows that its sender really receives there.

A host also puts its short code in USERNAME, and signs with its registration's token. The lobby then knows
where to send introductions. Each is a signed Binding indication, whose XOR-PEER-ADDRESS is a player's.
"""

import struct
from typing import Any

from aioice.stun import COOKIE, Class, Message, Method, parse_message

__all__ = ["Class", "Message", "Method"]

LARGEST_BINDING = 256  # bytes; a larger packet is none of ours, and is not worth parsing
_COOKIE = COOKIE.to_bytes(4)


def is_stun(packet: bytes) -> bool:
    """Tell STUN from QUIC on one socket, by the first byte and the magic cookie."""
    return packet[4:8] == _COOKIE and packet[0] < 4


def read(packet: bytes) -> Message | None:
    """Return the message in a packet, or None if it is not well-formed STUN."""
    if not is_stun(packet):
        return None
    try:
        return parse_message(packet)
    except (ValueError, struct.error):
        return None


def read_binding(packet: bytes) -> Message | None:
    """Return the message in a packet, if it is a small one of the method Binding."""
    message = read(packet) if len(packet) <= LARGEST_BINDING else None
    return message if message is not None and message.message_method == Method.BINDING else None


def write(
    method: Method, class_: Class, transaction: bytes, attributes: dict[str, Any], key: bytes | None = None
) -> bytes:
    """Return a packet. With a `key`, it is signed with MESSAGE-INTEGRITY."""
    message = Message(method, class_, transaction, dict(attributes))
    if key is not None:
        message.add_message_integrity(key)
    return bytes(message)
