"""The options of a run: all that the command line asked for, and the part of that which each worker gets.

`Options` stays with the command. A worker is sent only the struct of its own role, so the password, the join
code and the service's URL reach no worker but the simulation.
"""

from typing import Literal, TypeVar

from msgspec import Struct

Role = Literal["sim", "render", "audio"]

QUALITIES = ("low", "medium", "high")
OVERLAYS = ("colliders", "triggers", "report", "atlas", "navigation", "paths")
MATCH_KEY_BYTES = 32
MAX_PASSWORD = 256  # characters
PASSWORD_VARIABLE = "TERCET_PASSWORD"  # in the environment; it gives `--password` its default
USUAL_PATIENCE = 20.0  # seconds that one tick may take


class SimOptions(Struct, frozen=True, kw_only=True, tag=True):
    """What the simulation needs to know of a run. `Options` describes the fields."""

    subject: str
    viewing: bool
    replay: str | None
    load: str | None
    level: str | None
    seed: int
    seed_given: bool
    seconds: float | None
    bot: bool
    by_hand: bool
    players: int
    watch: bool
    record: str | None

    headless: bool
    overlay: tuple[str, ...]
    records_audio: bool

    submit: str | None
    name: str

    code: str | None
    ticket: bytes
    password: str
    spectate: bool
    sim_only: bool
    lobby: str | None

    bind: str | None
    bind_given: bool
    public: bool
    match_key: bytes
    seats: int | None
    wait_for: int

    @property
    def output_file(self) -> str | None:
        return self.record


class RenderOptions(Struct, frozen=True, kw_only=True, tag=True):
    """What the renderer needs to know of a run. `Options` describes the fields."""

    headless: bool
    size: tuple[int, int] | None
    quality: str | None
    overlay: tuple[str, ...]
    shake: float | None
    screenshot: str | None
    audio_device: str | None  # the settings menu shows it
    watch: bool
    by_hand: bool
    shows_title: bool

    @property
    def output_file(self) -> str | None:
        return self.screenshot


class AudioOptions(Struct, frozen=True, kw_only=True, tag=True):
    """What the mixer needs to know of a run. `Options` describes the fields."""

    record_audio: str | None
    audio_device: str | None
    single_process: bool

    @property
    def output_file(self) -> str | None:
        return self.record_audio


WorkerOptions = SimOptions | RenderOptions | AudioOptions
WorkerOptionsT = TypeVar("WorkerOptionsT", bound=WorkerOptions)

_OPTIONS_BY_ROLE: dict[Role, type[WorkerOptions]] = {
    "sim": SimOptions,
    "render": RenderOptions,
    "audio": AudioOptions,
}


class Options(Struct, frozen=True, kw_only=True):
    """One run, as the command line asked for it. A field with a flag's name holds that flag's value."""

    # What is played
    subject: str  # the game, or with `viewing` a model or a level
    viewing: bool = False  # whether the command is `tercet view`
    replay: str | None = None  # a tape to show
    load: str | None = None
    level: str | None = None
    seed: int = 0
    seed_given: bool = False  # if not, the seed of the game's leaderboard takes its place
    seconds: float | None = None
    bot: bool = False
    players: int = 1  # who share the screen
    watch: bool = False
    record: str | None = None

    # The picture
    headless: bool = False
    size: tuple[int, int] | None = None
    quality: str | None = None
    overlay: tuple[str, ...] = ()
    shake: float | None = None
    screenshot: str | None = None
    no_title: bool = False

    # The sound
    record_audio: str | None = None
    audio_device: str | None = None

    # The supervisor
    patience: float = USUAL_PATIENCE
    single_process: bool = False

    # The leaderboard
    submit: str | None = None  # a service's URL in place of the game's own, or "" to submit nothing
    name: str = ""

    # The match
    code: str | None = None  # the join code, or a short code
    ticket: bytes = b""  # the secret with which a restarted simulation gets its seat back
    password: str = ""
    spectate: bool = False
    sim_only: bool = False
    lobby: str | None = None  # a lobby's URL in place of the game's own, or "" for none

    # Hosting a match
    bind: str | None = None  # where to listen. Only a host has it.
    bind_given: bool = False  # if not, a host with a lobby elsewhere listens on every interface
    public: bool = False
    match_key: bytes = b""  # the secret from which a restarted simulation makes the same join code
    seats: int | None = None
    wait_for: int = 1

    @property
    def by_hand(self) -> bool:
        """Whether a person plays, in a window."""
        return not (self.bot or self.headless or self.sim_only or self.bind)

    @property
    def shows_title(self) -> bool:
        """Whether the run begins at the title screen."""
        straight_in = self.no_title or self.watch or self.viewing or self.load or self.replay or self.code
        return self.by_hand and self.seconds is None and not straight_in

    @property
    def records_audio(self) -> bool:
        return bool(self.record_audio)

    def for_role(self, role: Role) -> WorkerOptions:
        """Return the options that the worker in this role is sent."""
        kind = _OPTIONS_BY_ROLE[role]
        return kind(**{name: getattr(self, name) for name in kind.__struct_fields__})
