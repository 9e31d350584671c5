"""Turns pairs of slots into manifolds.

Two parts that are apart are first moved along their way until they nearly meet. So a fast body gets a contact
with what it will hit in this tick, and none with what it will only pass.
"""

from protocol.kernels.decorators import FloatRows, IntRows, Ints, entry, inline_kernel, kernel
from sim_proc.collision.trace import LAYERS, SKIP
from sim_proc.collision.vectors import ZERO, Triple, add, dot, length, pad, scale, subtract
from sim_proc.dynamics.geometry.algebra import UNCHECKED, get, highest, lowest, overlaps, put
from sim_proc.dynamics.geometry.clipping import GAP, touching_points
from sim_proc.dynamics.geometry.clipping import POINTS as FOUND_POINTS
from sim_proc.dynamics.geometry.parts import CYLINDER, Part, bounds, get_part, shifted
from sim_proc.dynamics.geometry.polytopes import Polytopes
from sim_proc.dynamics.geometry.separation import separation
from sim_proc.dynamics.level_parts import LevelParts, level_part
from sim_proc.dynamics.manifolds import (
    ADVANCE,
    COUNT,
    NORMAL,
    PART_A,
    PART_B,
    POINTS,
    RADIUS,
    A,
    B,
    Manifolds,
)
from sim_proc.dynamics.overlaps import scatter
from sim_proc.dynamics.slots import (
    BLOCKERS,
    END_PART,
    FIRST_PART,
    INVERSE_MASS,
    LEVEL,
    MARGIN,
    MOVE,
    SWING,
    Slots,
)

KERNEL_OPTIONS = UNCHECKED

MOST_ADVANCES = 8


@kernel
def _swept_box(slots: Slots, polytopes: Polytopes, slot: int, part: int) -> tuple[Triple, Triple]:
    """Return the box around the way of one of a slot's parts in this tick."""
    low, high = bounds(polytopes, get_part(slots.parts, part))
    move, margin = get(slots.data, slot, MOVE), 0.5 * MARGIN + slots.data[slot, SWING]
    return pad(add(low, lowest(move, ZERO)), -margin), pad(add(high, highest(move, ZERO)), margin)


@inline_kernel
def _add(links: IntRows, found: int, a: int, b: int, part_a: int, part_b: int) -> int:
    if found < len(links):
        links[found, A], links[found, B], links[found, PART_A], links[found, PART_B] = a, b, part_a, part_b
    return found + 1


@entry
def list_part_pairs(
    slots: Slots, polytopes: Polytopes, level: LevelParts, moving: Ints, pairs: IntRows, links: IntRows
) -> int:
    """List the pairs of parts whose boxes overlap. Return their number, even if they do not all fit."""
    info, tree, found = slots.info, level.solids, 0
    for slot in moving:
        if slots.data[slot, INVERSE_MASS] == 0.0:
            continue
        for part in range(info[slot, FIRST_PART], info[slot, END_PART]):
            low, high = get(slots.boxes, slot, 0), get(slots.boxes, slot, 3)
            if info[slot, END_PART] - info[slot, FIRST_PART] > 1:
                low, high = _swept_box(slots, polytopes, slot, part)
            low, high, node = pad(low, -0.5 * MARGIN), pad(high, 0.5 * MARGIN), 0
            while node < len(tree.boxes):
                is_hit = overlaps(tree.boxes, node, low, high)
                if is_hit and tree.links[node, LAYERS] & info[slot, BLOCKERS] != 0:
                    found = _add(links, found, LEVEL, slot, node, part)
                node = node + 1 if is_hit else tree.links[node, SKIP]
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        if info[a, END_PART] - info[a, FIRST_PART] + info[b, END_PART] - info[b, FIRST_PART] == 2:
            found = _add(links, found, a, b, info[a, FIRST_PART], info[b, FIRST_PART])
            continue
        for part_b in range(info[b, FIRST_PART], info[b, END_PART]):
            low, high = _swept_box(slots, polytopes, b, part_b)
            for part_a in range(
                info[a, FIRST_PART], info[a, END_PART] if overlaps(slots.boxes, a, low, high) else 0
            ):
                own_low, own_high = _swept_box(slots, polytopes, a, part_a)
                if min(subtract(lowest(high, own_high), highest(low, own_low))) >= 0.0:
                    found = _add(links, found, a, b, part_a, part_b)
    return found


@inline_kernel
def part_of_a(slots: Slots, level: LevelParts, links: IntRows, row: int) -> Part:
    if links[row, A] == LEVEL:
        return level_part(level, links[row, PART_A])
    return get_part(slots.parts, links[row, PART_A])


@inline_kernel
def keep_points(manifolds: Manifolds, row: int, normal: Triple, count: int, scratch: FloatRows) -> None:
    """Give a manifold a normal, and the points that clipping has left in the scratch space."""
    manifolds.links[row, COUNT] = count
    put(manifolds.shapes, row, NORMAL, normal)
    for point in range(count):
        put(manifolds.shapes, row, POINTS + 4 * point, get(scratch, FOUND_POINTS + point, 0))
        manifolds.shapes[row, POINTS + 4 * point + GAP] = scratch[FOUND_POINTS + point, GAP]


@kernel
def _round_radius(part: Part) -> float:
    return part.size[0] if part.form == CYLINDER else part.radius


@entry
def find_points(
    slots: Slots,
    polytopes: Polytopes,
    level: LevelParts,
    manifolds: Manifolds,
    count: int,
    scratch: FloatRows,
) -> None:
    """Give each listed pair of parts its normal and its points, or no points if they will not touch."""
    links, data = manifolds.links, slots.data
    for row in range(count):
        slot_a, slot_b = links[row, A], links[row, B]
        a, start = part_of_a(slots, level, links, row), get_part(slots.parts, links[row, PART_B])
        if a.center == start.center:
            start = shifted(start, subtract(scatter(slots.ids[slot_b]), scatter(slots.ids[slot_a])))
        move = subtract(get(data, slot_b, MOVE), get(data, slot_a, MOVE))
        margin = MARGIN + data[slot_a, SWING] + data[slot_b, SWING]
        enough, share = margin + length(move), 0.0
        links[row, COUNT] = 0
        for advances in range(MOST_ADVANCES + 1):
            b = shifted(start, scale(move, share))
            found = separation(polytopes, a, b, enough, scratch)
            closing = -dot(found.normal, move)
            limit = margin + max(closing * (1.0 - share), 0.0)
            if found.gap > limit:
                break
            if found.gap <= margin or advances == MOST_ADVANCES:
                points = touching_points(polytopes, a, b, found, limit, scratch)
                keep_points(manifolds, row, found.normal, points, scratch)
                put(manifolds.shapes, row, ADVANCE, scale(move, share))
                manifolds.shapes[row, RADIUS] = max(_round_radius(a), _round_radius(b))
                break
            share = min(share + (found.gap - 0.5 * margin) / closing, 1.0)
