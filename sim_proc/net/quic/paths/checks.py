"""Writes and reads checks: STUN Binding requests between a player and a host, signed with the join secret.

A stranger's check gets no answer. Each direction has its own key, so an echoed check proves nothing.
"""

import hmac
import os
from typing import Literal

from cachetools import FIFOCache

from protocol.formats.join_codes import Address
from protocol.lobby import stun
from protocol.lobby.stun import Class, Message, Method

# It is this long so that an answer, which has an address in its place, is never larger than its check.
USERNAME = "tercet:connectivity1"
MOST_UNANSWERED = 512  # checks whose answers are still recognised


class Checks:
    """One end's checks, and its answers to the other end's."""

    def __init__(self, secret: bytes, end: Literal["host", "player"]) -> None:
        other = "player" if end == "host" else "host"
        self._own_key = hmac.digest(secret, f"tercet checks of the {end}".encode(), "sha256")
        self._other_key = hmac.digest(secret, f"tercet checks of the {other}".encode(), "sha256")
        self._unanswered: FIFOCache[bytes, Address] = FIFOCache(MOST_UNANSWERED)

    def new(self, candidate: Address) -> bytes:
        """Return a check to send to a candidate."""
        transaction = os.urandom(12)
        self._unanswered[transaction] = candidate
        return stun.write(Method.BINDING, Class.REQUEST, transaction, {"USERNAME": USERNAME}, self._own_key)

    def answer(self, message: Message, sender: Address) -> bytes | None:
        """Return the answer to a message, if it is a check of the other end's."""
        if (
            message.message_class != Class.REQUEST
            or message.attributes.get("USERNAME") != USERNAME
            or "FINGERPRINT" not in message.attributes
            or not message.check_message_integrity(self._other_key)
        ):
            return None
        attributes = {"XOR-MAPPED-ADDRESS": sender}
        return stun.write(Method.BINDING, Class.RESPONSE, message.transaction_id, attributes, self._other_key)

    def confirmed(self, message: Message) -> Address | None:
        """Return the candidate that a check went to, if this message is the first answer to it."""
        if message.message_class != Class.RESPONSE or not message.check_message_integrity(self._own_key):
            return None
        return self._unanswered.pop(message.transaction_id, None)
