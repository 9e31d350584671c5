"""Encodes a match between two blocks, for a client that joins late or has a desync.

A snapshot is a `MatchState` as a msgpack map, compressed with zlib.
"""

import zlib

import msgspec
from msgspec import Struct

from protocol.host.errors import GameError
from protocol.host.files import MIB
from sim_proc.net.limits import MAX_SNAPSHOT
from sim_proc.net.wire import Count, ProtocolViolation, decode, encode
from sim_proc.runs.run import Run
from sim_proc.runs.saves.format import check_image
from sim_proc.runs.saves.resuming import restored
from sim_proc.runs.tapes.records import Bits64, Seat
from sim_proc.store.copies import put_back
from sim_proc.store.images import ImageMismatch, StoreImage
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Store, Words


class MatchState(Struct, frozen=True):
    """All that a client needs to follow a match from one turn on."""

    turn: Count  # the next turn, and the next block
    block: Count
    last_turn: dict[Seat, Words]  # the inputs from which the next block's are packed
    level_fingerprint: Bits64
    digest: Bits64
    image: StoreImage
    awaiting_profile: list[Seat] = []  # taken seats whose profiles are not yet those of their players


_STATE_DECODER = msgspec.msgpack.Decoder(MatchState)


def encode_snapshot(state: MatchState) -> tuple[bytes, int]:
    """Return a snapshot, and its size before compression. Raises GameError if that is too large."""
    data = encode(state)
    if len(data) > MAX_SNAPSHOT:
        raise GameError(
            f"the world takes {len(data) / MIB:.0f} MiB; a match's limit is {MAX_SNAPSHOT // MIB}"
        )
    return zlib.compress(data, 1), len(data)


def decode_snapshot(data: bytes, run: Run) -> tuple[MatchState, Store]:
    """Return a snapshot's state, and a store that holds its world. Raises ProtocolViolation.

    The snapshot must pass the checks that a save does, and no more is inflated than MAX_SNAPSHOT.
    """
    try:
        inflater = zlib.decompressobj()
        data = inflater.decompress(data, MAX_SNAPSHOT + 1)
        if not inflater.eof:
            raise ValueError(f"it is cut short, or beyond the limit of {MAX_SNAPSHOT // MIB} MiB")
        state = decode(_STATE_DECODER, data)
        check_image(state.image, state.last_turn, run.header.words)
        if max(state.last_turn, default=0) >= run.game.seats:
            raise ValueError(f"it has more seats than the game's {run.game.seats}")
        store = Store(0, run.rules.tick_rate)
        store.outline_of = run.store.outline_of
        put_back(store, restored(run, state.image, state.digest))
        if digest(store) != state.digest:
            raise ValueError("its digest does not match")
    except ImageMismatch as error:
        raise ProtocolViolation(f"sent a snapshot that {error}") from None
    except (zlib.error, ValueError) as error:
        raise ProtocolViolation(f"sent a snapshot that is damaged: {error}") from None
    return state, store
