"""Wakes bodies and puts them to sleep by islands: sets of bodies that touch, or nearly, or are joined."""

from math import inf

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.box_tree import INNER, ROW, SKIP, BoxTree
from sim_proc.collision.vectors import Triple, length
from sim_proc.dynamics.broad_phase import BroadPhase
from sim_proc.dynamics.columns import PoseColumns
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get, overlaps
from sim_proc.dynamics.joint_layout import IS_CHANGED, IS_DRIVING, SLOT_A, SLOT_B
from sim_proc.dynamics.slots import (
    AWAKE,
    CHARACTER,
    MOVING,
    NONE,
    REACH,
    RESTED_IN,
    ROLE,
    SHIFT,
    SLEEPING,
    SPIN,
    START_VELOCITY,
    STILL,
    STILL_TIME,
    SWING,
    TURN,
    VELOCITY,
    WOKEN,
    Slots,
    index_of,
    place_among,
)

KERNEL_OPTIONS = UNCHECKED

SLEEP_SPEED = 0.05  # metres a second, of any point of a body
CREEP = 0.001  # metres a second; an obstacle that moves faster keeps what it touches awake
SLEEP_TIME = 0.5  # seconds
AWAKE_ISLAND = 0  # in `Slots.islands`


@inline_kernel
def _mark(slots: Slots, count: int, slot: int, marks: Ints) -> None:
    """Mark a slot's island. One whose first body has gone shares a mark with the next, which is harmless."""
    marks[place_among(slots.ids, count, slots.islands[slot])] = 1


@kernel
def _mark_within(slots: Slots, count: int, tree: BoxTree, box: tuple[Triple, Triple], marks: Ints) -> int:
    marked, node = 0, 0
    while node < tree.links[0, SKIP]:
        is_hit, slot = overlaps(tree.boxes, node, box[0], box[1]), tree.links[node, ROW]
        is_sleeper = slot != INNER and slot < count and slots.states[slot] == SLEEPING
        if is_hit and is_sleeper and overlaps(slots.boxes, slot, box[0], box[1]):
            _mark(slots, count, slot, marks)
            marked += 1
        node = node + 1 if is_hit else tree.links[node, SKIP]
    return marked


@kernel
def _mark_near(slots: Slots, count: int, phase: BroadPhase, box: tuple[Triple, Triple]) -> int:
    """Mark the islands of the sleeping bodies that reach into a box, and return how many bodies do."""
    resting = _mark_within(slots, count, phase.resting, box, phase.items)
    return resting + _mark_within(slots, count, phase.loose, box, phase.items)


@entry
def wake_islands(
    slots: Slots,
    count: int,
    phase: BroadPhase,
    pairs: int,
    joints: IntRows,
    last: PoseColumns,
    departures: FloatRows,
) -> tuple[int, int]:
    """Give the state WOKEN to each island that is disturbed.

    Return how many bodies that is, and how many slept before this tick and are loaded as awake already.
    """
    marks, states = phase.items, slots.states
    sleepers = risen = marked = woken = 0
    for slot in range(count + 1):
        marks[slot] = 0
    for slot in range(1, count):
        if states[slot] == SLEEPING:
            sleepers += 1
        elif slots.islands[slot] != AWAKE_ISLAND:
            risen += 1
    if sleepers == 0:
        return 0, risen
    for row in range(pairs + len(joints)):
        if row < pairs:
            a, b, is_changed = phase.pairs[row, 0], phase.pairs[row, 1], False
        else:
            a, b, is_changed = (
                joints[row - pairs, SLOT_A],
                joints[row - pairs, SLOT_B],
                joints[row - pairs, IS_CHANGED] != 0,
            )
        for slot in (a, b):
            if states[slot] == SLEEPING and (is_changed or max(states[a], states[b]) >= MOVING):
                _mark(slots, count, slot, marks)
                marked += 1
    for row in range(len(last.owner) + len(departures)):
        if row < len(last.owner):
            slot = index_of(slots.ids, count, last.owner[row])
            if slot != NONE and states[slot] == STILL:
                continue
            box = get(last.low, row, 0), get(last.high, row, 0)
        else:
            box = get(departures, row - len(last.owner), 0), get(departures, row - len(last.owner), 3)
        marked += _mark_near(slots, count, phase, box)
    for slot in range(1, count if risen > 0 else 0):
        if states[slot] != SLEEPING and slots.islands[slot] != AWAKE_ISLAND:
            _mark(slots, count, slot, marks)
            _mark_near(
                slots, count, phase, (get(slots.data, slot, RESTED_IN), get(slots.data, slot, RESTED_IN + 3))
            )
    for slot in range(1, count if marked + risen > 0 else 0):
        if states[slot] == SLEEPING and marks[place_among(slots.ids, count, slots.islands[slot])] != 0:
            states[slot] = WOKEN
            woken += 1
    return woken, risen


@entry
def list_moving(
    slots: Slots, count: int, phase: BroadPhase, pairs: int, moving: Ints
) -> tuple[int, int, int]:
    """Keep only the pairs that have an awake body, and list the slots that move, in order.

    Return the numbers of those pairs, of those slots, and of the awake bodies. A character counts only if it
    is in a pair.
    """
    states, is_paired, kept = slots.states, phase.items, 0
    for slot in range(count):
        is_paired[slot] = 0
    for row in range(pairs):
        a, b = phase.pairs[row, 0], phase.pairs[row, 1]
        if max(states[a], states[b]) == AWAKE:
            phase.pairs[kept, 0], phase.pairs[kept, 1] = a, b
            is_paired[a] = is_paired[b] = 1
            kept += 1
    listed = awake = 0
    for slot in range(1, count):
        state = states[slot]
        if state != SLEEPING and (
            is_paired[slot] != 0 if slots.info[slot, ROLE] == CHARACTER else state >= MOVING
        ):
            moving[listed] = slot
            listed += 1
            awake += int(state == AWAKE)
    return kept, listed, awake


@inline_kernel
def root_of(parents: Ints, slot: int) -> int:
    while parents[slot] != slot:
        parents[slot] = parents[parents[slot]]
        slot = parents[slot]
    return slot


@inline_kernel
def join(parents: Ints, a: int, b: int) -> None:
    """Make one set of the sets of two slots. The root of a set is its lowest slot."""
    a, b = root_of(parents, a), root_of(parents, b)
    parents[max(a, b)] = min(a, b)


@entry
def find_sleepers(
    slots: Slots, moving: Ints, pairs: IntRows, joints: IntRows, parents: Ints, dt: float
) -> int:
    """Advance each body's time at rest, and mark those that fall asleep. Return their number."""
    data, motion, states = slots.data, slots.motion, slots.states
    longest = -inf
    for joint in range(len(joints)):
        for slot in (joints[joint, SLOT_A], joints[joint, SLOT_B]):
            if joints[joint, IS_DRIVING] != 0 and states[slot] == AWAKE:
                data[slot, STILL_TIME] = min(data[slot, STILL_TIME], -dt)  # however slowly it moves
    for slot in moving:
        parents[slot], slots.islands[slot] = slot, AWAKE_ISLAND
        speed = length(get(motion, slot, VELOCITY)) + length(get(motion, slot, SPIN)) * data[slot, REACH]
        travel = length(get(motion, slot, SHIFT)) + length(get(motion, slot, TURN)) * data[slot, REACH]
        is_slow = max(speed, travel / dt) < SLEEP_SPEED
        if states[slot] == AWAKE:
            data[slot, STILL_TIME] = (
                data[slot, STILL_TIME] + dt if is_slow else min(data[slot, STILL_TIME], 0.0)
            )
            longest = max(longest, data[slot, STILL_TIME])
    if longest < SLEEP_TIME:
        return 0
    restless = -1  # in place of an island, for the root of one that stays awake
    for links in (pairs, joints):
        for row in range(len(links)):
            if states[links[row, 0]] == AWAKE and states[links[row, 1]] == AWAKE:
                join(parents, links[row, 0], links[row, 1])
    for links in (pairs, joints):
        for row in range(len(links)):
            a, b = links[row, 0], links[row, 1]
            if min(states[a], states[b]) == MOVING and max(states[a], states[b]) == AWAKE:
                body, obstacle = (a, b) if states[a] == AWAKE else (b, a)
                if length(get(data, obstacle, START_VELOCITY)) + data[obstacle, SWING] / dt > CREEP:
                    slots.islands[root_of(parents, body)] = restless
    for slot in moving:
        if states[slot] == AWAKE and data[slot, STILL_TIME] < SLEEP_TIME:
            slots.islands[root_of(parents, slot)] = restless
    sleepers = 0
    for place in range(len(moving) - 1, -1, -1):  # so that each root comes after the rest of its island
        slot = moving[place]
        root = root_of(parents, slot)
        falls_asleep = states[slot] == AWAKE and slots.islands[root] != restless
        slots.islands[slot] = slots.ids[root] if falls_asleep else AWAKE_ISLAND
        sleepers += int(falls_asleep)
    return sleepers
