"""What the renderer tells the simulation of the player's keys, mouse and menus."""

from msgspec import Struct


class Pause(Struct, frozen=True, tag=True):
    """Asks the simulation to pause or to resume."""

    paused: bool


class Choose(Struct, frozen=True, tag=True):
    """Says that the player has picked the HUD's choice with this value."""

    value: int


class Say(Struct, frozen=True, tag=True):
    """Says that the player has entered this text in the HUD's text field."""

    text: str


class Save(Struct, frozen=True, tag=True):
    """Asks the simulation to save the run under this name."""

    name: str


class Load(Struct, frozen=True, tag=True):
    """Asks the simulation to load the save of this name."""

    name: str


class Restart(Struct, frozen=True, tag=True):
    """Asks the simulation to begin a new run."""


class Ping(Struct, frozen=True, tag=True):
    """Asks for nothing. Its acknowledgement shows that the simulation has read the intent that carried it."""


Action = Pause | Choose | Say | Save | Load | Restart | Ping


class Command(Struct, frozen=True):
    """An action with a rising number, by which the simulation carries it out only once."""

    number: int
    action: Action


class Intent(Struct, frozen=True):
    """What the player is doing, as the renderer last saw it. The lists follow the manifest's controls."""

    incarnation: int
    held: list[bool]
    presses: list[int]  # running counts, so that a tap between two ticks is not lost
    yaw: float
    pitch: float
    obeyed: tuple[int, int]  # the simulation's incarnation, and its last look order that the angles include
    commands: list[Command]  # restated until a frame acknowledges them
    overlays: list[str] = []
    size: tuple[int, int] | None = None  # these two of the window, for the next renderer
    place: tuple[int, int] | None = None
    tilts: dict[int, float] = {}  # by control, for those that only a stick pushes
