"""What the simulation tells the renderer and the mixer that rarely changes: the level and the assets."""

from typing import Literal

from msgspec import Struct

from protocol.values.controls import Control
from protocol.values.effects import Effect
from protocol.values.looks import Light, Look, Sky, Sun
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Sound

Finish = Literal["solid", "glowing", "liquid", "sky"]


class Paint(Struct, frozen=True, omit_defaults=True):
    """The material of some of a level's triangles."""

    color: tuple[float, float, float]  # linear
    finish: Finish = "solid"
    texture: str | None = None
    emissive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    roughness: float = 1.0
    metallic: float = 0.0
    smooth: bool = False  # whether its triangles' corners have normals of their own
    opacity: float = 1.0


class SceneryRange(Struct, frozen=True):
    """Some nodes of a level's glTF file, which a look can name as if they were a model of their own."""

    model: str
    nodes: list[int] | None  # None for all of them
    skipped: tuple[str, ...] = ()  # the glTF extensions that the level reads it without


class Scenery(Struct, frozen=True):
    """What the renderer needs of a level: its triangles, their materials, its lights and its sky."""

    sun: Sun
    paints: list[Paint]
    corners: memoryview  # float32 (triangles, 3, 3)
    normals: memoryview  # float32 (triangles, 3); or for each corner, if any paint is smooth
    painted: memoryview  # int32 (triangles), an index into `paints`
    casters: memoryview  # int32 (triangles): the solid whose shadow it is part of, or -1
    sky: Sky = Sky()
    lights: list[Light] = []
    texels: memoryview = memoryview(b"")  # float32 (triangles, 3, 2), if any paint has a texture
    shapes: memoryview = memoryview(b"")  # int32 (triangles), if any is not 0: see `Batch`
    cuttings: dict[str, SceneryRange] = {}  # by the name that looks use


class Acoustics(Struct, frozen=True):
    """What the mixer needs of a game and its level: the sounds to load, the ribbons, and its settings."""

    sounds: list[Sound] = []  # of all the banks
    ribbons: list[Ribbon] = []
    voices: int = 32
    occlusion_time: float = 0.25
    ribbon_range: float = 500.0


class MenuOptions(Struct, frozen=True):
    """Says what the renderer's menus may offer in this session."""

    labels: list[str] = []  # of the controls; one that has none cannot be rebound
    saves: bool = False
    loads: bool = False  # and restarts
    in_match: bool = False


class Manifest(Struct, frozen=True, omit_defaults=True):
    """All that rarely changes in a run: the level, the controls, and the assets to load ahead of need."""

    incarnation: int
    serial: int
    title: str
    folder: str  # asset paths start here
    controls: list[Control]
    scenery: Scenery
    looks: list[Look]
    acoustics: Acoustics
    effects: list[Effect] = []
    offer: MenuOptions = MenuOptions()
    players: int = 1  # who share the screen
    has_pointer: bool = False  # whether the game's input has one
    text_limit: int = 0  # the characters that its typed text may have


class LoadStatus(Struct, frozen=True):
    """What the simulation shows when it can make no frame: how far it has loaded, or an error in an edit."""

    time: float
    doing: str = ""  # while it loads
    share: float = 0.0
    problem: str = ""  # with an edit
