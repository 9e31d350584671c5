"""The simulation's snapshot for the mixer, and the mixer's answer."""

from msgspec import Struct

from protocol.ipc.messages.snapshot import Stamp
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import Listener, Music, Sound
from protocol.values.vectors import Vec3


class SoundCue(Struct, frozen=True):
    """A sound that is played once."""

    number: int
    time: float
    sound: Sound
    at: Vec3 | None  # None plays in the listener's head
    seed: int
    share: float = 1.0  # that gets through to the ear


class HeldSounds(Struct, frozen=True):
    """The sounds that go on for as long as the soundscapes carry them, with one row for each voice."""

    sounds: list[Sound]
    rows: memoryview  # of columns.HELD_SOUND


class MusicOrder(Struct, frozen=True):
    """The music that is to be playing, and when it began."""

    music: Music
    began: float  # a time, since music goes on through a pause


class Soundscape(Struct, frozen=True, omit_defaults=True):
    """The simulation's snapshot for the mixer."""

    stamp: Stamp
    listener: Listener
    cues: list[SoundCue]
    held: HeldSounds
    shares: dict[int, float] = {}  # the latest answers about occlusion, by the key of a voice
    ribbons: list[Ribbon] = []  # that are held; each takes the place of the level's of its name
    music: MusicOrder | None = None
    buses: dict[str, float] = {}
    other_listeners: list[Listener] = []  # of a split screen; each sound is heard by the nearest of all


class Voices(Struct, frozen=True):
    """The mixer's answer to a soundscape: which cues it has taken, and which voices still sound."""

    incarnation: int
    last_cue: int
    sounding: int  # cues
    placed: list[tuple[int, Vec3]] = []  # voices that want to know their occlusion; a cue's key is -number
