"""`Entity`, the kind that all of a game's kinds of entity derive from."""

from types import NoneType
from typing import Annotated, ClassVar

from protocol.values import checks, clips
from protocol.values.colors import Color
from protocol.values.looks import Look
from protocol.values.vectors import ZERO, Vec3
from sim_proc.step import animation
from sim_proc.store.codecs import TintCodec
from sim_proc.store.handles import table_of
from sim_proc.store.kinds import Spawned

MAX_ARRIVALS = 4096


class Entity(Spawned):
    """The base of a game's kinds. A subclass is a table of numpy columns, and an instance is one row.

    Declare each field with a type and a default, and make an entity with `w.spawn` or `tc.place`. Every
    entity has `pos` in metres and `yaw` in radians, where 0 faces +Z and a positive yaw turns left. `scale`,
    `visible` and `tint` change how the kind's `look` is drawn. Set `static` on an entity that seldom moves,
    so that its shadow is cached.
    """

    _settings: ClassVar[dict[str, tuple[type, ...]]] = {"look": (Look, NoneType)}  # of a kind, not of a row
    look: ClassVar[Look | None] = None
    pos: Vec3 = ZERO
    yaw: float = 0.0
    scale: float = 1.0
    visible: bool = True
    tint: Annotated[Color | None, TintCodec()] = None
    static: bool = False  # it seldom moves, so its shadow is worth keeping
    _teleports: int = 0  # how often it has been teleported
    _clip: int = 0  # what `animate` set, packed by `clips.packed`
    _clip_began: int = 0  # a tick

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, types in cls._settings.items():
            checks.instance(getattr(cls, name), f"{cls.__name__}.{name}", *types)

    @property
    def center(self) -> Vec3:
        """The middle of the entity. That is `pos`, except for a character, whose `pos` is at its feet."""
        return self.pos

    def teleport(self, pos: Vec3, *, yaw: float | None = None) -> None:
        """Put the entity at `pos`, without drawing it on the way there. `yaw` turns it, in radians."""
        self.pos = pos
        if yaw is not None:
            self.yaw = yaw
        self._teleports += 1
        note_arrival(self)

    def animate(
        self,
        clip: str | None,
        *,
        loop: bool = True,
        speed: float = 1.0,
        fade: float = clips.USUAL_FADE,
        restart: bool = False,
        seconds: float | None = None,
        only: str | None = None,
    ) -> None:
        """Play the animation clip of this name from the entity's model. None goes back to the look's own.

        `speed` multiplies the clip's pace (1), or else `seconds` fits the clip to that time. `fade` is the
        seconds over which it blends in (0.2). Naming the clip that is playing changes only how it plays,
        unless `restart` is true.

        With `only`, it plays on the joint of that name and those below it, while the others go on with what
        they were playing. Such a clip lets go of its joints when it ends.
        """
        store = self._table.store
        packed = 0
        if clip is None:
            animation.stop_partial_clip(self)
        else:
            packed = animation.packed_clip(store, clip, loop=loop, speed=speed, fade=fade, seconds=seconds)
        if only is None:
            if restart or clips.unpacked(packed).name != clips.unpacked(self._clip).name:
                self._clip_began = store.tick
            self._clip = packed
        elif packed:
            animation.play_partly(self, packed, only, restart=restart)


def clip_passed(entity: Entity, share: float) -> bool:
    """Return whether an entity's clip passes a share of its `seconds`, from 0 to 1, on this tick.

    It is true once in each round of a clip that `animate` was given `seconds` for, and never for another.
    """
    checks.instance(entity, "clip_passed", Entity)
    share = checks.number(share, "clip_passed: share", 0, 1)
    return animation.passes(entity, entity._clip, entity._clip_began, share)


def teleport_count(entity: Entity) -> int:
    """Return how often an entity has been teleported. A change tells a jump from a move."""
    return entity._teleports


def note_arrival(entity: Entity) -> None:
    """Record for the camera which way an entity faces as it joins or is teleported.

    By the time that the entity is shown, a player's aim from before may have turned it.
    """
    arrivals = table_of(entity).store.arrivals
    if len(arrivals) >= MAX_ARRIVALS:
        arrivals.clear()
    arrivals[entity.id] = teleport_count(entity), entity.yaw


def yaw_on_arrival(entity: Entity) -> float:
    """Return the yaw that `note_arrival` recorded for the last teleport, or else the present yaw."""
    teleports, yaw = table_of(entity).store.arrivals.get(entity.id, (-1, 0.0))
    return yaw if teleports == teleport_count(entity) else entity.yaw
