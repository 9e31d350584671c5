"""How each of the world's methods and properties is translated. Most of the others are refused."""

from collections.abc import Callable
from functools import partial
from typing import Any

from protocol.values.vectors import Vec3
from sim_proc.game_kernels.systems import arithmetic, casting, cells, hosting, machine, models
from sim_proc.game_kernels.systems.context import Advice, Context, Part
from sim_proc.game_kernels.systems.library import Translate, known, like, refusing
from sim_proc.game_kernels.systems.shapes import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Handle,
    Listed,
    Record,
    SeatInput,
    Unusable,
    Value,
    constant,
    fixed,
    record,
)
from sim_proc.maths.rng import Rng
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity, note_arrival
from sim_proc.step.movers import Mover
from sim_proc.step.rows import Rows
from sim_proc.step.world import World
from sim_proc.store.kinds import PROFILE_ROWS, Profile, Spawned, State

LATER = "set a field, and act on it in a system without @tc.kernel"
_VEC3 = Record(Vec3, (FLOAT,) * 3)
_MATERIAL = Unusable("a kernel cannot read a hit's material; give the ray `layers` instead")


class UnknownKind(Exception):
    """The system names a kind that the translation was not told of. It must begin again with that one."""


def _kind(context: Context, value: Value, base: type) -> Any:
    kind = known(value, "a kind")
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise Advice(f"expected a subclass of tc.{base.__name__}, got {kind!r}")
    if kind not in context.layout.kinds:
        raise UnknownKind(kind)
    return kind


def _all(context: Context, _w: Value, kind: Value) -> Value:
    return fixed(Part(Rows, context.layout.family(_kind(context, kind, Entity))))


def _fixed_row(base: type, context: Context, _w: Value, kind: Value, seat: Value = NONE) -> Value:
    """Translate `w.state` or `w.profile`."""
    kinds = frozenset([_kind(context, kind, base)])
    place = 0 if base is State else arithmetic.as_int(context.code, context.number(seat))
    context.code.require(base is State or context.code.let("0 <= {} < {}", place, PROFILE_ROWS))
    row = context.code.call(machine.row_at, "base", context.layout.rows_of(kinds), place, may_fail=False)
    return Value(Handle(kinds), (row,))


def _input(context: Context, _w: Value, kind: Value, seat: Value) -> Value:
    inputs = context.layout.inputs
    if known(kind, "the input's class") is not inputs.kind:
        raise Advice(f"this game's input is {inputs.kind.__name__}")
    number = arithmetic.as_int(context.code, context.number(seat))
    row = context.code.let(f"{{0}} if 0 <= {{0}} < {PROFILE_ROWS} else {PROFILE_ROWS}", number)
    return Value(SeatInput(), (context.code.let("{} + {} * {}", context.layout.seats(), row, inputs.width),))


def _is_taken(context: Context, seat: Value) -> Value:
    seats = hosting.header_word(context, machine.SEATS)
    return Value(BOOL, (context.code.let("{} >> {} & 1 != 0", seats.leaf, seat.leaf),))


def _cast(context: Context, origin: Value, way: Value, reach: Value, half: Value, layers: Value) -> Value:
    layout = context.layout
    kernel: Callable[..., Any] = casting.cast
    if any(not kind.__module__.startswith("sim_proc.") for kind in layout.family(Shaped)):
        from sim_proc.game_kernels.systems.shape_casting import cast_with_shapes

        kernel = cast_with_shapes
    names = known(layers, "`layers`")
    mask = layout.mask(tuple(names) if isinstance(names, list | set | frozenset) else names)
    given = [Value(INT, ("base",)), origin, way, reach, half, constant(mask)]
    distance, *normal, id_ = hosting.call_kernel(context, kernel, given).items
    entity = cells.entity_with_id(context, id_.leaf, layout.family(Character | Mover | Shaped), True)
    return record(tuple, [distance, record(Vec3, normal), entity, Value(_MATERIAL)])


def _in_python(function: Callable[..., Any], result: Any = NONE.shape) -> Translate:
    return lambda context, *arguments, **keywords: hosting.call_in_python(
        context, function, arguments, keywords, result
    )


def _entities_from(
    function: Callable[..., Any],
    context: Context,
    w: Value,
    kind: Value,
    *arguments: Value,
    **keywords: Value,
) -> Value:
    kinds = context.layout.family(_kind(context, kind, Entity))
    context.layout.rows_of(kinds)
    return hosting.call_in_python(context, function, [w, kind, *arguments], keywords, Listed(Handle(kinds)))


def _fall_back(context: Context, *_arguments: Value, **_keywords: Value) -> Value:
    """Leave to Python the tick of something that a run does once or seldom."""
    context.code.fall_back()


def _getter(kind: type, name: str) -> Any:
    return getattr(kind, name).fget


def _header(offset: int) -> Translate:
    return lambda context, _w: hosting.header_word(context, offset)


WORLD_CALLS: dict[Any, Translate] = {
    _getter(World, "tick"): _header(machine.TICK),
    _getter(World, "level_tick"): _header(machine.LEVEL_TICK),
    _getter(World, "dt"): lambda context, _w: Value(
        FLOAT, (context.code.let("1 / {}", hosting.header_word(context, machine.TICK_RATE).leaf),)
    ),
    _getter(World, "seats"): like(models.seats),
    _getter(World, "rng"): lambda _context, _w: fixed(Part(Rng)),
    _getter(World, "bounds"): _in_python(_getter(World, "bounds"), Record(tuple, (_VEC3, _VEC3))),
    World.all: _all,
    World.state: partial(_fixed_row, State),
    World.profile: partial(_fixed_row, Profile),
    World.input: _input,
    World.ray: like(models.ray),
    World.sweep: like(models.sweep),
    World.near: like(models.near),
    World.nearest: like(models.nearest),
    **{function: _in_python(function, BOOL) for function in (World.overlap, World.sees)},
    **{function: partial(_entities_from, function) for function in (World.inside, World.touching)},
    **{function: _in_python(function) for function in (World.cue, World.hold, note_arrival)},
    **dict.fromkeys((World.finish, World.go_to, World.rewind, World.save, World.keep), _fall_back),
    **{each: refusing(f"a kernel cannot {each.__name__}; {LATER}") for each in (World.spawn, World.despawn)},
    Rows.one: like(models.one),
    **dict.fromkeys(
        (Rows.column, Rows.where), refusing("a system with @tc.kernel has no arrays; loop over the entities")
    ),
    Rng.random: lambda context, _rng: Value(FLOAT, (context.code.call(machine.random_fraction, "base"),)),
    Rng.integer: like(models.integer),
    Rng.choice: like(models.choice),
    _getter(Spawned, "alive"): lambda _context, _row: constant(True),
    _getter(Spawned, "id"): lambda context, row: Value(
        INT, (context.code.call(machine.id_of, "base", row.leaf),)
    ),
    models.cast: _cast,
    models.is_taken: _is_taken,
}
# These only read the world, and their modules are imported only by a game that needs them.
IN_PYTHON = {"sim_proc.step.bodies.masses.mass_frame"}
