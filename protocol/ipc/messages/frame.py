"""The simulation's snapshot for the renderer."""

from typing import Literal

from msgspec import Struct

from protocol.ipc.messages.snapshot import Stamp
from protocol.values.effects import Effect, Shake
from protocol.values.hud import Widget
from protocol.values.looks import Light, Look, Sky, Sun
from protocol.values.vectors import Vec3

Fit = Literal["origin", "feet", "box", "shape"]  # which part of a model goes where the entity is


EVERY_VIEW = -1

# The columns of a line's segment.
ENDS = slice(0, 6)
SEGMENT_COLOR = slice(6, 10)  # sRGB and alpha
THICKNESS = 10  # in pixels of a window 720 high
ON_TOP = 11  # 1 if nothing hides it
SEGMENT_WIDTH = 12


class Batch(Struct, frozen=True, omit_defaults=True):
    """The visible entities of one kind that have one look, as columns.

    Each column after `positions` is None if all of its rows have the default. With the fit "shape", the ids
    are those of the level's shapes, and the positions say how far each has moved.
    """

    kind: str
    look: Look
    fit: Fit
    ids: memoryview  # int64 (n), rising
    positions: memoryview  # float32 (n, 3)
    teleports: memoryview | None = None  # uint32 (n)
    yaws: memoryview | None = None  # float32 (n)
    scales: memoryview | None = None  # float32 (n, 3)
    tints: memoryview | None = None  # uint32 (n): 0xAARRGGBB in sRGB, or 0 for the look's own colour
    statics: memoryview | None = None  # bool (n)
    clips: memoryview | None = None  # int64 (n): see clips.py
    clips_began: memoryview | None = None  # int32 (n), ticks
    rotations: memoryview | None = None  # float32 (n, 4): quaternions as x, y, z and w, in place of the yaws
    opacities: memoryview | None = None  # float32 (n), from 0 to 1
    emissives: memoryview | None = None  # uint32 (n): 0xAARRGGBB in sRGB, whose alpha is its strength; or 0
    partial_clips: memoryview | None = None  # int64 (n): a second clip, which plays on a part of the skeleton
    partial_began: memoryview | None = None  # int32 (n), ticks
    partial_joints: memoryview | None = None  # uint32 (n): the code of the name of that part's first joint
    clip_names: list[str] = []  # those that the game asked for, so that a missing one can be named
    joint_names: list[str] = []  # likewise, for `partial_joints`
    variant: int = 0  # tells apart the batches of one kind, whose entities wear different looks
    pane: int = EVERY_VIEW  # or the only pane of a split screen that shows it


class Mount(Struct, frozen=True, array_like=True):
    """Says that an entity is drawn at a bone of another's model, and not where its batch has it."""

    entity: int
    parent: int
    bone: int  # the code of the node's name
    name: str  # that name, or "" if the simulation no longer knows it
    offset: Vec3  # metres along the bone's axes
    rotation: tuple[float, float, float, float]


class LookOrder(Struct, frozen=True):
    """Tells the renderer to turn the player's view to these angles. It obeys each number once."""

    number: int
    yaw: float
    pitch: float
    fixed_yaw: float | None = None  # of a camera that does not turn with the player's view


class Camera(Struct, frozen=True, omit_defaults=True):
    """Where the camera is: the point that it turns about, and its distance and angles from there."""

    pivot: Vec3
    distance: float  # behind the pivot; it is clear of walls at `yaw` and `pitch`
    yaw: float
    pitch: float
    slack: float  # how far from those angles the renderer may turn by itself
    fov: float
    jumps: int  # counts moves that are not to be interpolated
    order: LookOrder
    hidden: int = 0  # the id of an entity that it does not show
    rotation: tuple[float, float, float, float] | None = None  # in place of the angles, if the game places it
    focus: float = 0.0  # the metres beyond the pivot to what it looks at
    height: float = 0.0  # the metres that it spans if it is orthographic, in place of `fov`


class Burst(Struct, frozen=True):
    """A particle effect at one place, with the seed of its particles."""

    effect: Effect
    at: Vec3
    direction: Vec3
    seed: int


class VisualCue(Struct, frozen=True):
    """Something that is shown once: a burst of particles or a shake of the camera."""

    number: int
    time: float
    show: Burst | None = None
    shake: Shake | None = None


class HeldEffect(Struct, frozen=True):
    """A particle effect that goes on emitting for as long as the frames carry its key."""

    key: int
    burst: Burst
    per_second: float


class Track(Struct, frozen=True, array_like=True):
    """Says how to blend a label, a light or a held effect between two frames."""

    key: int  # it is blended from the one with this key in the earlier frame
    kind: str = ""  # or, if there is none, moves with the entity of this kind and id
    entity: int = 0


class Tracks(Struct, frozen=True):
    """The tracks of a frame's labels, lights and held effects. Each list is in the order of those things."""

    labels: list[Track] = []
    lights: list[Track] = []
    held: list[Track] = []


class Pane(Struct, frozen=True, omit_defaults=True):
    """What one player sees: all of the window, or a part of a split screen."""

    camera: Camera
    hud: list[Widget]
    commanded: tuple[int, int] = (
        0,
        0,
    )  # the renderer's incarnation, and the player's last command carried out
    tracks: list[Track] = []  # of the widgets that are in the world, in their order
    sun: Sun | None = None  # these two in place of the level's
    sky: Sky | None = None
    insets: list[Camera] = []
    segments: memoryview | None = None  # of the view's lines: float32 (n, SEGMENT_WIDTH)


class Frame(Struct, frozen=True, omit_defaults=True):
    """The simulation's snapshot for the renderer: with the manifest, all that it needs to draw a tick.

    It holds the first player's pane in fields of its own, which `panes_of` gathers.
    """

    stamp: Stamp
    camera: Camera
    batches: list[Batch]
    hud: list[Widget]
    cues: list[VisualCue]
    held: list[HeldEffect]
    commanded: tuple[int, int]  # the renderer's incarnation, and its last command that was carried out
    progress: float | None = None  # through a replay, from 0 to 1
    lights: list[Light] = []
    sun: Sun | None = None  # these two in place of the level's
    sky: Sky | None = None
    lines: memoryview = memoryview(b"")  # float32 (n, 2, 6): each end's place and colour, for overlays
    finished: bool = False
    tracks: Tracks = Tracks()
    mounts: list[Mount] = []  # one whose parent is itself mounted comes after that parent's
    insets: list[Camera] = []
    segments: memoryview | None = None
    other_panes: list[Pane] = []  # of a split screen


def panes_of(frame: Frame) -> list[Pane]:
    """Return a frame's panes, in the order of the players."""
    first = Pane(
        frame.camera,
        frame.hud,
        frame.commanded,
        frame.tracks.labels,
        frame.sun,
        frame.sky,
        frame.insets,
        frame.segments,
    )
    return [first, *frame.other_panes]
