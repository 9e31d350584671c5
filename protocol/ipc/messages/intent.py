"""What the renderer tells the simulation of the player's keys, mouse and menus."""

from msgspec import Struct

from protocol.values.vectors import Vec2, Vec3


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


class Ray(Struct, frozen=True, array_like=True):
    """The ray through a player's cursor, in a picture that the player saw."""

    origin: Vec3
    direction: Vec3
    screen: Vec2  # from (0, 0) at the top left of the pane to (1, 1)


class Click(Struct, frozen=True, array_like=True):
    """Says where the cursor was at one press, since it may have moved on before a tick takes that press."""

    control: int
    count: int  # of that control's presses, with this one
    ray: Ray


class Intent(Struct, frozen=True, omit_defaults=True):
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
    tilts: dict[int, float] = {}  # by control, for those that only a stick or a trigger pushes
    notches: dict[int, float] = {}  # running totals of the wheel, by control
    pointer: Ray | None = None
    clicks: list[Click] = []  # the latest few
    others: "list[Intent]" = []  # of the other players of a split screen
