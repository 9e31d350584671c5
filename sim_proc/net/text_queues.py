"""Carries typed texts from a client to the server's turns, each once and in order, across reconnections.

A text is known by the turn that it is meant for. A client sends all that are not acknowledged on each new
connection, and the server ignores those that it has had. Both ends keep to the same rate, so the client's
guess at a text's turn is usually right.
"""

from collections import deque

from protocol.host.token_buckets import TokenBucket
from sim_proc.net.limits import MAX_WAITING_TEXTS, TEXT_BURST, TEXT_RATE, TEXT_WINDOW
from sim_proc.net.wire import ProtocolViolation, TextMessage


class TextLog:
    """Keeps a client's texts until a turn of the server's has taken them."""

    def __init__(self, tick_rate: int) -> None:
        self.unacknowledged: deque[TextMessage] = deque()
        self._tick_rate = tick_rate
        self._waiting: deque[str] = deque()  # these have no turn yet
        self._rate_limit = TokenBucket(TEXT_RATE, TEXT_BURST)

    def add(self, text: str) -> None:
        if text and len(self._waiting) < MAX_WAITING_TEXTS:
            self._waiting.append(text)

    def schedule(self, turn: int) -> str:
        """Give this turn to the oldest text that has none, if the limits allow. Return that text, or ""."""
        has_room = len(self.unacknowledged) < TEXT_WINDOW
        if not (self._waiting and has_room and self._rate_limit.grants(turn / self._tick_rate)):
            return ""
        self.unacknowledged.append(TextMessage(turn, self._waiting.popleft()))
        return self.unacknowledged[-1].text

    def acknowledge(self, before: int) -> None:
        while self.unacknowledged and self.unacknowledged[0].turn < before:
            self.unacknowledged.popleft()


class TextQueue:
    """Holds one seat's texts at the server until their turns. A late one happens late."""

    def __init__(self, tick_rate: int, first_turn: int) -> None:
        """Texts before `first_turn` are ignored: they were for a seat that has been given up."""
        self.taken_before = first_turn  # as in `TextsTaken`
        self._received_before = first_turn
        self._tick_rate = tick_rate
        self._waiting: deque[TextMessage] = deque()
        self._rate_limit = TokenBucket(TEXT_RATE, TEXT_BURST)

    def offer(self, message: TextMessage) -> None:
        """Take a text, unless it has come before. Raises ProtocolViolation."""
        if message.turn < self._received_before:
            return
        # A client that was restarted knows nothing of the window that it had filled before.
        if len(self._waiting) >= 2 * TEXT_WINDOW:
            raise ProtocolViolation(f"sent more than {TEXT_RATE} texts a second")
        self._received_before = message.turn + 1
        self._waiting.append(message)

    def take(self, turn: int) -> str:
        """Return the seat's text for a turn, or ""."""
        is_due = self._waiting and self._waiting[0].turn <= turn
        if not (is_due and self._rate_limit.grants(turn / self._tick_rate)):
            return ""
        message = self._waiting.popleft()
        self.taken_before = message.turn + 1
        return message.text
