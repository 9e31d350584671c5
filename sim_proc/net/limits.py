"""Defines the times and sizes on which both ends of a match rely. Times are in seconds."""

from protocol.host.files import MIB

BLOCK_TIME = 1 / 30  # of the turns in one block
CHECK_TIME = 0.5  # between two digests
HISTORY = 4.0  # for which the server keeps blocks, and the states that it sent digests of
WAKE_TIME = 1 / 60  # a driver calls at least this often, however slow the game's ticks are
KEEP_ALIVE = 0.1  # between two reports, when there is no new block

LONGEST_PREDICTION = 0.75  # a client that is so far ahead of what is confirmed waits
LONGEST_DELAY = 0.05  # between a press and its effect, to hide some of the round trip
REDUNDANCY = 0.1  # of its inputs that a client's packet repeats; of older ones, it repeats only the edges
LONGEST_REPEAT = 0.5  # for which a silent seat's last input is repeated, before its controls go idle
LONGEST_REPLAY = 1.0  # for which late edges get a turn each, before they are merged
EARLIEST_INPUT = 2.0  # ahead of its turn; an earlier input violates the protocol

HELLO_TIME = 10.0  # to be let in
RECONNECT_AFTER = 3.0  # of silence
SEAT_KEPT = 30.0  # for a silent client
RETURN_WAIT = 10.0  # for which a restarted server holds its match, until its players have reconnected
SHUTDOWN_WAIT = 5.0  # for which a server whose match is over waits for its clients

MAX_SPECTATORS = 16
MAX_DATAGRAM = 1100  # bytes
MAX_REQUEST = 4096  # bytes in a client's message
PROFILE_PART = 4000  # bytes of a profile in one such message
TEXT_RATE, TEXT_BURST = 10, 20  # typed texts a second that a seat's turns take; the others wait
TEXT_WINDOW = 32  # texts that a client may have sent, and no turn has taken
MAX_WAITING_TEXTS = 256  # at a client; any more are dropped
MAX_SNAPSHOT = 32 * MIB
PACKET_RATE, PACKET_BURST = 240, 1000  # from one client, which has no need to send over 80 a second


def turns_in(seconds: float, tick_rate: int, least: int = 1) -> int:
    """Return the nearest number of turns to so many seconds, but at least `least`."""
    return max(least, round(seconds * tick_rate))


def most_sent(tick_rate: int) -> int:
    """Return how many inputs one packet may hold."""
    return turns_in(1.0, tick_rate, least=64)


def most_queued(tick_rate: int) -> int:
    """Return how many inputs the server keeps for one seat."""
    return 4 * most_sent(tick_rate)


def longest_prediction(tick_rate: int) -> int:
    """Return how many turns a client may run ahead of what is confirmed."""
    return turns_in(LONGEST_PREDICTION, tick_rate, least=4)
