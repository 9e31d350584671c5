"""Tercet's public API. Everything that a game needs is here, and nothing else is promised to stay."""

from protocol.effects import ConeEmitter, Cue, Effect, Shake, SphereEmitter
from protocol.looks import Look, Sun, Text
from protocol.ribbons.collection import Ribbons
from protocol.ribbons.ribbon import Ribbon
from protocol.sounds import (
    Bank,
    ExponentialRolloff,
    InverseRolloff,
    LinearRolloff,
    Listener,
    Music,
    NoAttenuation,
    Sound,
)
from protocol.vectors import Vec2, Vec3
from sim_proc.game import Game
from sim_proc.game_kernels.kernel import kernel
from sim_proc.levels.level import Level
from sim_proc.levels.parts import Box, Zone, place
from sim_proc.maths.functions import acos, asin, atan, atan2, cos, exp, length, log, pow, sin, tan
from sim_proc.maths.rng import noise
from sim_proc.playback import Verdict
from sim_proc.presenting.audio import Audio, Occlusion
from sim_proc.presenting.views import FirstPerson, Follow, View
from sim_proc.replay import Replay
from sim_proc.sim import Sim, diff
from sim_proc.step.entities import Body, Character, Entity, Mover
from sim_proc.step.inputs import Aim, Button, Input, aim, button, stick
from sim_proc.step.rows import Rows
from sim_proc.step.stage import Start
from sim_proc.step.world import Hit, ReadWorld, World
from sim_proc.store.codecs import MaxLength
from sim_proc.store.differences import Difference
from sim_proc.store.kinds import State
from sim_proc.tapes.tape import Tape
from sim_proc.verifier import verify

__all__ = [
    "Aim",
    "Audio",
    "Bank",
    "Body",
    "Box",
    "Button",
    "Character",
    "ConeEmitter",
    "Cue",
    "Difference",
    "Effect",
    "Entity",
    "ExponentialRolloff",
    "FirstPerson",
    "Follow",
    "Game",
    "Hit",
    "Input",
    "InverseRolloff",
    "Level",
    "LinearRolloff",
    "Listener",
    "Look",
    "MaxLength",
    "Mover",
    "Music",
    "NoAttenuation",
    "Occlusion",
    "ReadWorld",
    "Replay",
    "Ribbon",
    "Ribbons",
    "Rows",
    "Shake",
    "Sim",
    "Sound",
    "SphereEmitter",
    "Start",
    "State",
    "Sun",
    "Tape",
    "Text",
    "Vec2",
    "Vec3",
    "Verdict",
    "View",
    "World",
    "Zone",
    "acos",
    "aim",
    "asin",
    "atan",
    "atan2",
    "button",
    "cos",
    "diff",
    "exp",
    "kernel",
    "length",
    "log",
    "noise",
    "place",
    "pow",
    "sin",
    "stick",
    "tan",
    "verify",
]
