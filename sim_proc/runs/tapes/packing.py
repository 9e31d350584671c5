"""Packs a block of inputs as the changes in each of its words.

    for each word of each seat:   number of changes (order 0)
    and if there are any:         the order k of its steps (4 bits)
    then for each change:         ticks skipped (order 0), unless every tick has a change
                                  step, wrapping at 16 bits, in zigzag and less one (order k)

Numbers are Exp-Golomb codes (Teuhola, 1978). A key that stays down costs a bit a block, and a moving
mouse about as many bits as its usual step has.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import sub

from sim_proc.step.inputs import wrap_word
from sim_proc.store.store import Words

_ZERO = "1"  # the code of 0
_UNCHANGED = _ZERO  # as a number of changes
SHORT_BLOCK = 2  # ticks, as in a match's blocks. The same few differences come again and again in those.


def pack(before: Words, ticks: Sequence[Words]) -> bytes:
    """Return a block's bytes. Each of `ticks` holds the words of all seats; `before` is the tick before."""
    if any(len(words) != len(before) for words in ticks):
        raise ValueError("the ticks of a block differ in their number of words")
    differences = [map(sub, words, last) for last, words in zip([before, *ticks], ticks, strict=False)]
    tracks = zip(*differences, strict=True) if ticks else [()] * len(before)
    text = "".join(map(_short_track_bits if len(ticks) <= SHORT_BLOCK else _track_bits, tracks))
    text += "0" * (-len(text) % 8)
    return int(text or "0", 2).to_bytes(len(text) // 8)


def unpack(before: Words, ticks: int, packed: bytes) -> list[Words]:
    """Return the words of each tick of a block. Raises ValueError unless the bytes hold exactly that."""
    bits = bin(int.from_bytes(b"\1" + packed))[3:]
    at = 0
    tracks = []  # one for each word, with its value on every tick
    for word in before:
        if bits.startswith(_UNCHANGED, at):
            at += len(_UNCHANGED)
            tracks.append([word] * ticks)
        else:
            track, at = _read_track(bits, at, word, ticks)
            tracks.append(track)
    if len(bits) - at >= 8 or "1" in bits[at:]:
        raise ValueError("a block of inputs has bytes left over")
    return list(zip(*tracks, strict=True)) if tracks else [()] * ticks


def _track_bits(differences: tuple[int, ...]) -> str:
    """Return the bits for one word, given by how much it differs on each tick from the tick before."""
    changed = [tick for tick, difference in enumerate(differences) if difference]
    if not changed:
        return _UNCHANGED
    steps = [_zigzag(wrap_word(differences[tick])) - 1 for tick in changed]
    median = sorted(steps)[(len(steps) - 1) // 2]
    order = min(median.bit_length(), 15)
    bits = [_code(len(changed)), f"{order:04b}"]
    previous = -1
    for tick, step in zip(changed, steps, strict=True):
        if len(changed) < len(differences):
            bits.append(_code(tick - previous - 1))
        bits.append(_code(step, order))
        previous = tick
    return "".join(bits)


_short_track_bits = lru_cache(maxsize=1 << 13)(_track_bits)


def _read_track(bits: str, at: int, word: int, ticks: int) -> tuple[list[int], int]:
    """Return the value on every tick of a word that changes, and where its bits end."""
    changes, at = _read_code(bits, at, 0)
    if at + 4 > len(bits):
        raise ValueError("a block of inputs ends early")
    order = int(bits[at : at + 4], 2)
    at += 4
    track: list[int] = []
    has_skips = changes < ticks
    for _ in range(changes):
        skipped = 0
        if has_skips:
            if bits[at : at + 1] == _ZERO:  # as it mostly is
                at += 1
            else:
                skipped, at = _read_code(bits, at, 0)
        if len(track) + skipped >= ticks:
            raise ValueError("a change lies beyond its block")
        if skipped:
            track += [word] * skipped
        step, at = _read_code(bits, at, order)
        step += 1
        word += (step >> 1) ^ -(step & 1)  # undoes the zigzag
        if not -0x8000 <= word <= 0x7FFF:
            word = wrap_word(word)
        track.append(word)
    return track + [word] * (ticks - len(track)), at


def _zigzag(step: int) -> int:
    """Map 0, -1, 1, -2, ... to 0, 1, 2, 3, ..."""
    return 2 * step if step >= 0 else -2 * step - 1


@lru_cache(maxsize=1 << 12)
def _code(number: int, order: int = 0) -> str:
    """Return a number's Exp-Golomb code, as a string of bits."""
    digits = f"{number + (1 << order):b}"
    return "0" * (len(digits) - 1 - order) + digits


def _read_code(bits: str, at: int, order: int) -> tuple[int, int]:
    """Return the number whose Exp-Golomb code starts at a bit, and where that code ends."""
    first = bits.find("1", at, at + 16)
    if first < 0:
        raise ValueError("a block of inputs holds an impossible number")
    end = 2 * first - at + 1 + order
    if end > len(bits):
        raise ValueError("a block of inputs ends early")
    return int(bits[first:end], 2) - (1 << order), end
