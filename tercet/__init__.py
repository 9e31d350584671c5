"""Tercet's public API. Everything that a game needs is here, and nothing else is promised to stay."""

import typing as _typing

from protocol.formats.ribbons.collection import Ribbons
from protocol.values.affectors import (
    Bounce,
    ColorGradient,
    Drag,
    Fade,
    Gravity,
    SizeCurve,
    Spin,
    Turbulence,
    Wind,
)
from protocol.values.boards import Board
from protocol.values.effects import (
    BoxEmitter,
    ConeEmitter,
    Cue,
    DriftEmitter,
    Effect,
    Flipbook,
    Shake,
    SphereEmitter,
)
from protocol.values.hud import Bar, Choice, Image, Label, Panel, Rectangle, Text, TextField
from protocol.values.looks import Light, Look, Sky, Sun
from protocol.values.materials import Material
from protocol.values.ribbon import Ribbon
from protocol.values.sounds import (
    Bank,
    ExponentialRolloff,
    InverseRolloff,
    LinearRolloff,
    Listener,
    Music,
    NoAttenuation,
    Sound,
)
from protocol.values.vectors import Vec2, Vec3
from sim_proc.game.audio import Audio, Occlusion
from sim_proc.game.cameras import Camera, Chase, FirstPerson, Follow, Orbit, Orthographic
from sim_proc.game.game import Game
from sim_proc.game.ghost import Ghost
from sim_proc.game.hull import Hull
from sim_proc.game.props import Line, Prop
from sim_proc.game.views import View
from sim_proc.game.widgets import Inset, Placed, Widget
from sim_proc.game_kernels.kernel import kernel
from sim_proc.levels.level import Level
from sim_proc.levels.parts import Box, Heightfield, Mesh, Zone, place
from sim_proc.maths.functions import acos, asin, atan, atan2, cos, exp, length, log, pow, sin, tan
from sim_proc.maths.helpers import approach, clamp, lerp, wrap_angle
from sim_proc.maths.quaternions import Quat
from sim_proc.maths.rng import noise
from sim_proc.runs.playback import Verdict
from sim_proc.runs.replay import Replay
from sim_proc.runs.sim import Sim, diff
from sim_proc.runs.tapes.tape import Tape
from sim_proc.runs.verifier import verify
from sim_proc.script_translation.decorator import script
from sim_proc.step.actors import Actor, Senses
from sim_proc.step.bodies.contacts import Contact
from sim_proc.step.bodies.joints import BallJoint, HingeJoint, Joint, RopeJoint, SliderJoint, WeldJoint
from sim_proc.step.bodies.rigid_body import RigidBody
from sim_proc.step.bodies.settings import Physics
from sim_proc.step.bodies.shaped import Shaped
from sim_proc.step.bodies.shapes import Capsule, Compound, Cuboid, Cylinder, Sphere
from sim_proc.step.bodies.vehicles import Vehicle, Wheel
from sim_proc.step.body import Body
from sim_proc.step.characters import Character
from sim_proc.step.entities import Entity, clip_passed
from sim_proc.step.events import Event
from sim_proc.step.inputs import Aim, Button, Input, aim, axis, button, choice, pointer, stick, typed_text
from sim_proc.step.level_data import Start
from sim_proc.step.liquids.liquid import Liquid
from sim_proc.step.mechanisms.mechanism import Mechanism, Relay
from sim_proc.step.mechanisms.sliders import Door, Lift, Platform, Switch
from sim_proc.step.mechanisms.triggers import Checkpoint, Exit, Key, Pickup, Teleport, Trigger
from sim_proc.step.movers import Mover
from sim_proc.step.pointers import Pointer
from sim_proc.step.queries import Hit
from sim_proc.step.routes import Route, Stop
from sim_proc.step.rows import Rows
from sim_proc.step.scene.oriented import Oriented
from sim_proc.step.scene.styled import Styled
from sim_proc.step.scripts.tasks import Task
from sim_proc.step.scripts.vocabulary import chosen, event, gather, next_tick, race, sleep, tween, until
from sim_proc.step.world import ReadWorld, World
from sim_proc.store.codecs import MaxLength
from sim_proc.store.differences import Difference
from sim_proc.store.kinds import Profile, State
from sim_proc.store.stored_names import StoredAs
from tercet.running import run

if _typing.TYPE_CHECKING:
    from sim_proc.net.fake import Desync, FakeNet, Peer
else:

    def __getattr__(name):
        """Only tests use these, and a game starts sooner without the netcode."""
        if name not in ("Desync", "FakeNet", "Peer"):
            advice = "; write `from tercet import live`" if name == "live" else ""
            raise AttributeError(f"module 'tercet' has no attribute {name!r}{advice}", name=name)
        from sim_proc.net import fake

        return getattr(fake, name)


__all__ = [
    "Actor",
    "Aim",
    "Audio",
    "BallJoint",
    "Bank",
    "Bar",
    "Board",
    "Body",
    "Bounce",
    "Box",
    "BoxEmitter",
    "Button",
    "Camera",
    "Capsule",
    "Character",
    "Chase",
    "Checkpoint",
    "Choice",
    "ColorGradient",
    "Compound",
    "ConeEmitter",
    "Contact",
    "Cuboid",
    "Cue",
    "Cylinder",
    "Desync",
    "Difference",
    "Door",
    "Drag",
    "DriftEmitter",
    "Effect",
    "Entity",
    "Event",
    "Exit",
    "ExponentialRolloff",
    "Fade",
    "FakeNet",
    "FirstPerson",
    "Flipbook",
    "Follow",
    "Game",
    "Ghost",
    "Gravity",
    "Heightfield",
    "HingeJoint",
    "Hit",
    "Hull",
    "Image",
    "Input",
    "Inset",
    "InverseRolloff",
    "Joint",
    "Key",
    "Label",
    "Level",
    "Lift",
    "Light",
    "Line",
    "LinearRolloff",
    "Liquid",
    "Listener",
    "Look",
    "Material",
    "MaxLength",
    "Mechanism",
    "Mesh",
    "Mover",
    "Music",
    "NoAttenuation",
    "Occlusion",
    "Orbit",
    "Oriented",
    "Orthographic",
    "Panel",
    "Peer",
    "Physics",
    "Pickup",
    "Placed",
    "Platform",
    "Pointer",
    "Profile",
    "Prop",
    "Quat",
    "ReadWorld",
    "Rectangle",
    "Relay",
    "Replay",
    "Ribbon",
    "Ribbons",
    "RigidBody",
    "RopeJoint",
    "Route",
    "Rows",
    "Senses",
    "Shake",
    "Shaped",
    "Sim",
    "SizeCurve",
    "Sky",
    "SliderJoint",
    "Sound",
    "Sphere",
    "SphereEmitter",
    "Spin",
    "Start",
    "State",
    "Stop",
    "StoredAs",
    "Styled",
    "Sun",
    "Switch",
    "Tape",
    "Task",
    "Teleport",
    "Text",
    "TextField",
    "Trigger",
    "Turbulence",
    "Vec2",
    "Vec3",
    "Vehicle",
    "Verdict",
    "View",
    "WeldJoint",
    "Wheel",
    "Widget",
    "Wind",
    "World",
    "Zone",
    "acos",
    "aim",
    "approach",
    "asin",
    "atan",
    "atan2",
    "axis",
    "button",
    "choice",
    "chosen",
    "clamp",
    "clip_passed",
    "cos",
    "diff",
    "event",
    "exp",
    "gather",
    "kernel",
    "length",
    "lerp",
    "log",
    "next_tick",
    "noise",
    "place",
    "pointer",
    "pow",
    "race",
    "run",
    "script",
    "sin",
    "sleep",
    "stick",
    "tan",
    "tween",
    "typed_text",
    "until",
    "verify",
    "wrap_angle",
]
