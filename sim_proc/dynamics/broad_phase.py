"""Finds the pairs of slots whose boxes overlap, in the order of their ids.

Slots that rest are in a tree that is seldom rebuilt. The others are *loose*, and have padded boxes. While
each stays inside its padded box, the candidates that were found with those still hold every pair.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.box_tree import INNER, ROW, SKIP, BoxTree, build
from sim_proc.collision.vectors import pad
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get, highest, lowest, overlaps, put
from sim_proc.dynamics.slots import ABSENT, BLOCKERS, LAYER, MOVING, NONE, Slots, index_of

KERNEL_OPTIONS = UNCHECKED

PADDING = 0.04  # metres
FEW_LOOSE = 32  # so many resting slots may be loose, and a sixteenth of those in the tree


class BroadPhase(NamedTuple):
    """The trees and the candidates, which are kept from tick to tick only to save time."""

    resting: BoxTree
    loose: BoxTree
    padded: FloatRows  # for each slot; its low x is infinite if the slot is not in the loose tree
    items: Ints  # scratch, with one more than there are slots
    candidates: IntRows  # the lower slot of each, and the higher
    pairs: IntRows  # those that overlap on this tick
    found: Ints  # one item: the number of candidates


def new_broad_phase(slots: int) -> BroadPhase:
    padded, items = np.full((slots, 6), inf), np.empty(slots + 1, np.int64)
    candidates, pairs = np.empty((2, 4 * slots, 2), np.int64)
    resting, loose = (BoxTree(np.empty((2 * slots, 6)), np.zeros((2 * slots, 2), np.int64)) for _ in range(2))
    return BroadPhase(resting, loose, padded, items, candidates, pairs, np.zeros(1, np.int64))


@kernel
def _rebuild_resting(slots: Slots, count: int, phase: BroadPhase) -> None:
    resting = 0
    for slot in range(1, len(slots.ids)):
        slots.is_in_tree[slot] = slot < count and ABSENT < slots.states[slot] < MOVING
        if slots.is_in_tree[slot]:
            phase.items[resting] = slot
            resting += 1
    build(phase.resting, slots.boxes, phase.items, resting)


@inline_kernel
def _add_overlaps(
    tree: BoxTree, node: int, end: int, padded: FloatRows, slot: int, out: IntRows, found: int
) -> int:
    low, high = get(padded, slot, 0), get(padded, slot, 3)
    while node < end:
        is_hit, other = overlaps(tree.boxes, node, low, high), tree.links[node, ROW]
        place = min(found, len(out) - 1)
        out[place, 0], out[place, 1] = min(slot, other), max(slot, other)
        found += int(is_hit & (other != INNER) & (other != slot))
        node = node + 1 if is_hit else tree.links[node, SKIP]
    return found


@kernel
def _sort_by(source: IntRows, target: IntRows, count: int, column: int, starts: Ints) -> None:
    """Copy pairs in the order of one column, keeping the order of those that are equal in it."""
    for slot in range(len(starts)):
        starts[slot] = 0
    for row in range(count):
        starts[source[row, column] + 1] += 1
    for slot in range(1, len(starts)):
        starts[slot] += starts[slot - 1]
    for row in range(count):
        place = starts[source[row, column]]
        starts[source[row, column]] += 1
        target[place, 0], target[place, 1] = source[row, 0], source[row, 1]


@entry
def update_candidates(slots: Slots, count: int, phase: BroadPhase) -> int:
    """Make the candidates hold every pair with a loose slot. Return their number, even if they do not fit."""
    padded, is_valid, loose_resting = phase.padded, phase.found[0] < len(phase.candidates), 0
    for slot in range(1, count):
        if not slots.is_in_tree[slot] and slots.states[slot] != ABSENT:
            low, high = get(padded, slot, 0), get(padded, slot, 3)
            is_valid &= (
                lowest(low, get(slots.boxes, slot, 0)) == low
                and highest(high, get(slots.boxes, slot, 3)) == high
            )
            loose_resting += int(slots.states[slot] < MOVING)
    if loose_resting > FEW_LOOSE + phase.resting.links[0, SKIP] // 32:
        _rebuild_resting(slots, count, phase)
    elif is_valid:
        return phase.found[0]  # type: ignore[no-any-return]
    loose = 0
    for slot in range(1, len(slots.ids)):
        if slot < count and not slots.is_in_tree[slot] and slots.states[slot] != ABSENT:
            put(padded, slot, 0, pad(get(slots.boxes, slot, 0), -PADDING))
            put(padded, slot, 3, pad(get(slots.boxes, slot, 3), PADDING))
            phase.items[loose] = slot
            loose += 1
        else:
            padded[slot, 0] = inf
    build(phase.loose, padded, phase.items, loose)
    nodes = phase.loose.links[0, SKIP]
    found = 0
    for node in range(nodes):
        slot = phase.loose.links[node, ROW]
        if slot != INNER:
            found = _add_overlaps(phase.loose, node + 1, nodes, padded, slot, phase.pairs, found)
            found = _add_overlaps(
                phase.resting, 0, phase.resting.links[0, SKIP], padded, slot, phase.pairs, found
            )
    if found < len(phase.pairs):
        kept = 0
        for row in range(found):  # a loose slot may still have a leaf in the resting tree
            one, other = phase.pairs[row, 0], phase.pairs[row, 1]
            phase.candidates[kept, 0], phase.candidates[kept, 1] = one, other
            kept += int(
                (slots.is_in_tree[one] or padded[one, 0] < inf)
                and (slots.is_in_tree[other] or padded[other, 0] < inf)
            )
        _sort_by(phase.candidates, phase.pairs, kept, 1, phase.items)
        _sort_by(phase.pairs, phase.candidates, kept, 0, phase.items)
        found = kept
    phase.found[0] = found
    return found


@entry
def select_pairs(slots: Slots, count: int, phase: BroadPhase, exempt: Ints) -> int:
    """List the candidates that may collide on this tick and do not both rest, and return their number.

    `exempt` is sorted, and has `count` times the lower slot plus the higher for each pair that a joint keeps
    apart.
    """
    info, found, last_a, last_b = slots.info, 0, 0, 0
    for row in range(phase.found[0]):
        a, b = phase.candidates[row, 0], phase.candidates[row, 1]
        is_repeat, last_a, last_b = a == last_a and b == last_b, a, b
        if is_repeat or b >= count or min(slots.states[a], slots.states[b]) == ABSENT:
            continue
        is_wanted = (max(slots.states[a], slots.states[b]) >= MOVING) & overlaps(
            slots.boxes, a, get(slots.boxes, b, 0), get(slots.boxes, b, 3)
        )
        is_wanted &= (info[a, LAYER] & info[b, BLOCKERS] != 0) & (info[b, LAYER] & info[a, BLOCKERS] != 0)
        is_wanted &= (slots.groups[a] == 0) | (slots.groups[a] != slots.groups[b])
        phase.pairs[found, 0], phase.pairs[found, 1] = a, b
        found += int(is_wanted & (index_of(exempt, len(exempt), a * count + b) == NONE))
    return found
