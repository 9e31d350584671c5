"""The kernels that translated systems call, and the words at `base` through which they reach the world.

    before `base`       the words that `Layout` reserves
    the header          the constants below
    columns             each has a word for every *slot*, which is a kind's place in the order of stored names

A kernel here falls back by raising. None runs as plain Python, since the author's function does that.
"""

from math import inf
from typing import Any

from protocol.kernels.decorators import kernel
from sim_proc.game_kernels.support import GOLDEN_STEP, fraction, mix_round, wrap
from sim_proc.store.table import SERIAL_BITS

TICK, LEVEL_TICK, TICK_RATE, RNG, SEATS, SLOTS, HOST, RAYS_LEFT, SCENE = range(9)
HEADER = 16
COUNTS, IDS, TAGS = range(3)  # the first columns: a table's rows, the address of its ids, and their tag
ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1
NO_ROW = -1
STALE = -1  # in RAYS_LEFT: something that rays can meet may have moved
EXACT = 1 << 53  # floats hold every int up to this
BUFFER, CAPACITY, FILLS = range(3)  # the words of a list's buffer

KERNEL_CASTS = {
    "unsigned": "uint64",
    "wrap": "int64",
    "call": "call",
    **{f"{name}_at": f"{name} pointer" for name in ("float64", "int64", "int32", "uint32", "int16", "uint8")},
}
unsigned = int
call: Any = None
float64_at: Any = None
int64_at: Any = None


@kernel
def require(holds: bool) -> None:
    if not holds:
        raise ValueError


@kernel
def add_ints(a: int, b: int) -> int:
    total = wrap(unsigned(a) + unsigned(b))
    require((a ^ total) & (b ^ total) >= 0)
    return total


@kernel
def subtract_ints(a: int, b: int) -> int:
    difference = wrap(unsigned(a) - unsigned(b))
    require((a ^ b) & (a ^ difference) >= 0)
    return difference


@kernel
def multiply_ints(a: int, b: int) -> int:
    require(abs(float(a) * float(b)) < 9e18)
    return a * b


@kernel
def divide_ints(a: int, b: int) -> int:
    return subtract_ints(0, a) if b == -1 else a // b


@kernel
def remainder_of_ints(a: int, b: int) -> int:
    return 0 if b == -1 else a % b


@kernel
def shift_left(a: int, count: int) -> int:
    require(0 <= count < 63)
    return multiply_ints(a, 1 << count)


@kernel
def shift_right(a: int, count: int) -> int:
    require(count >= 0)
    return a >> min(count, 63)


@kernel
def exact_float(whole: int) -> float:
    require(-EXACT <= whole <= EXACT)
    return float(whole)


@kernel
def as_python_has_it(result: float, is_int: bool) -> float:
    """Return the result of arithmetic on floats that may stand for ints, which have no negative zero."""
    if is_int:
        require(abs(result) < EXACT)
        return result + 0.0
    return result


@kernel
def position(index: int, length: int) -> int:
    """Return an index into a sequence, counted from its start."""
    require(-length <= index < length)
    return index + length if index < 0 else index


@kernel
def word(base: int, offset: int) -> int:
    found: int = int64_at(base)[offset]
    return found


@kernel
def set_word(base: int, offset: int, value: int) -> None:
    int64_at(base)[offset] = value


@kernel
def _of_table(base: int, column: int, slot: int) -> int:
    return word(base, HEADER + column * word(base, SLOTS) + slot)


@kernel
def is_among(base: int, column: int, handle: int) -> bool:
    """Return whether a row's kind is in the set that a column stands for."""
    return _of_table(base, column, handle >> ROW_BITS) != 0


@kernel
def cell_address(base: int, column: int, handle: int, size: int) -> int:
    """Return the address of a row's value, given the column of a field's addresses and a value's bytes."""
    return _of_table(base, column, handle >> ROW_BITS) + (handle & ROW_MASK) * size


@kernel
def get_float(base: int, column: int, handle: int) -> float:
    found: float = float64_at(cell_address(base, column, handle, 8))[0]
    return found


@kernel
def put_float(base: int, column: int, handle: int, value: float) -> None:
    require(value == value)
    float64_at(cell_address(base, column, handle, 8))[0] = value


@kernel
def get_vec3(base: int, column: int, handle: int) -> tuple[float, float, float]:
    cells = float64_at(cell_address(base, column, handle, 24))
    return cells[0], cells[1], cells[2]


@kernel
def put_vec3(base: int, column: int, handle: int, x: float, y: float, z: float) -> None:
    require(abs(x) + abs(y) + abs(z) <= inf)
    cells = float64_at(cell_address(base, column, handle, 24))
    cells[0], cells[1], cells[2] = x, y, z


@kernel
def note_move(base: int, colliders: int, handle: int) -> None:
    """Have the next ray look at the world anew, if this row is of a kind that rays can meet."""
    if is_among(base, colliders, handle):
        set_word(base, RAYS_LEFT, STALE)


@kernel
def next_row(base: int, family: int, handle: int) -> int:
    """Return the row after this one among some kinds, or the first for NO_ROW, or NO_ROW at the end."""
    slot = handle >> ROW_BITS
    if slot >= 0 and (handle & ROW_MASK) + 1 < _of_table(base, COUNTS, slot):
        return handle + 1
    for following in range(slot + 1, word(base, SLOTS)):
        if _of_table(base, family, following) and _of_table(base, COUNTS, following):
            return following << ROW_BITS
    return NO_ROW


@kernel
def count_rows(base: int, family: int) -> int:
    count = 0
    for slot in range(word(base, SLOTS)):
        count += _of_table(base, family, slot) * _of_table(base, COUNTS, slot)
    return count


@kernel
def row_at(base: int, family: int, place: int) -> int:
    """Return the row at a place that is in range, among some kinds."""
    slot = 0
    while place >= _of_table(base, family, slot) * _of_table(base, COUNTS, slot):
        place -= _of_table(base, family, slot) * _of_table(base, COUNTS, slot)
        slot += 1
    return slot << ROW_BITS | place


@kernel
def id_of(base: int, handle: int) -> int:
    found: int = int64_at(cell_address(base, IDS, handle, 8))[0]
    return found


@kernel
def find(base: int, family: int, id_: int) -> int:
    """Return the row with an id, or NO_ROW. It falls back if that row is not of the expected kinds."""
    for slot in range(word(base, SLOTS) if id_ > 0 else 0):
        if _of_table(base, TAGS, slot) == id_ >> SERIAL_BITS:
            require(_of_table(base, family, slot) != 0)
            ids = int64_at(_of_table(base, IDS, slot))
            low, high = 0, _of_table(base, COUNTS, slot)
            while low < high:
                middle = (low + high) >> 1
                if ids[middle] == id_:
                    return slot << ROW_BITS | middle
                low, high = (middle + 1, high) if ids[middle] < id_ else (low, middle)
    return NO_ROW


@kernel
def begin_list(base: int, buffer: int) -> int:
    """Begin to fill a buffer anew, and return the number of that filling."""
    set_word(base, buffer + FILLS, word(base, buffer + FILLS) + 1)
    return word(base, buffer + FILLS)


@kernel
def append(base: int, buffer: int, length: int, item: int) -> int:
    require(length < word(base, buffer + CAPACITY))
    int64_at(word(base, buffer + BUFFER))[length] = item
    return length + 1


@kernel
def list_item(base: int, buffer: int, filling: int, place: int) -> int:
    """Return an item that is in range. It falls back if the buffer now holds a later list."""
    require(word(base, buffer + FILLS) == filling)
    found: int = int64_at(word(base, buffer + BUFFER))[place]
    return found


@kernel
def call_host(base: int, number: int) -> None:
    """Have Python make one of the calls that `Layout.host_calls` lists."""
    require(call(word(base, HOST), number) == 0)


@kernel
def _random_bits(base: int) -> int:
    state = word(base, RNG)
    set_word(base, RNG, wrap(unsigned(state) + unsigned(GOLDEN_STEP)))
    return mix_round(0, state)


@kernel
def random_fraction(base: int) -> float:
    return fraction(_random_bits(base))


@kernel
def random_below(base: int, count: int) -> int:
    """Draw as `Rng.integer` does, which leaves out the last, incomplete run of `count` numbers."""
    require(count > 0)
    left_out = (unsigned(0) - unsigned(count)) % unsigned(count)
    bits = unsigned(_random_bits(base))
    while left_out != unsigned(0) and bits >= unsigned(0) - left_out:
        bits = unsigned(_random_bits(base))
    return wrap(bits % unsigned(count))
