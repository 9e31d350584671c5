"""Good inputs to start from, by their files' names."""

import io
import json
import struct
from functools import cache

import numpy as np
import soundfile

import tercet as tc
from tercet import Vec3
from tests.fuzzing import keep
from tests.needs import DATA, ROOT
from tests.protocol.formats.gltf_files import accessor, square
from tests.sim_proc.levels.test_quake import brush, entity

GORGE = "tercet/examples/gorge"


def ours(*patterns, root=ROOT):
    return {path.name: path.read_bytes() for pattern in patterns for path in sorted(root.glob(pattern))}


def theirs(*patterns):
    """Small files of the test data, if it is there."""
    return {name: data for name, data in ours(*patterns, root=DATA).items() if len(data) < 40_000}


def json_levels():
    level = json.loads((ROOT / "tests/sim_proc/samples/keep-v1.json").read_bytes())
    box = {"at": [-4, 1, -4], "size": [1, 2, 1]}
    level["music"], level["sky"] = {"asset": "builtin:grind"}, {"zenith": "azure", "ambient": 1.0}
    level["meshes"] = [{"model": "square.gltf", "at": [4, 1, -4], "yaw": 0.5, "scale": 2.0}]
    level["entities"] += [
        {"type": "lift", "at": [0, 0.1, -5], "size": [2, 0.2, 2], "travel": [0, 3, 0], "speed": 2.0},
        {"type": "trigger", "at": [0, 1, -5], "target": "bell", "delay": 0.01, "message": "Hello"},
        {"type": "relay", "name": "bell", "target": "gate", "count": 1},
        {"type": "door", "name": "gate", "brushes": [box], "travel": [0, 2, 0], "wait": 0.02},
        {"type": "block", "mesh": {"model": "square.gltf", "at": [8, 1, -8]}},
        {"type": "teleport", "at": [0, 1, -3], "target": "quay"},
        {"type": "checkpoint", "at": [0, 1, -5]},
        {"type": "chest", "charms": "doom", "code": [1, 2], "scale": 2.0, "material": "lamp"},
    ]
    return ours("tests/sim_proc/samples/*.json") | {"busy.json": json.dumps(level).encode()}


def maps():
    def block(x, texture="wall", alignment="0 0 0 1 1"):
        return brush((x, 0, 0), (x + 32, 32, 64), texture, alignment)

    floor, valve = brush((-64, -64, -16), (320, 96, 0)), "[ 1 0 0 0 ] [ 0 -1 0 0 ] 0 1 1"
    entities = [
        entity("worldspawn", floor, block(250, "*water", valve), message="Café", _sun_mangle="30 -60 0"),
        entity("info_player_start", origin="16 16 24", angle=90),
        entity("light", origin="0 0 64", light=200, _color="1 0.5 0.5"),
        entity("trigger_multiple", block(0, "trigger"), target="count", wait=0.02, delay=0.01),
        entity("trigger_counter", targetname="count", target="gate", count=1, spawnflags=0),
        entity("func_door", block(40), targetname="gate", angle=-1, speed=100, lip=8, wait=3),
        entity("func_plat", block(80), height=32, speed=150),
        entity("func_button", block(120), target="gate", angle=180, killtarget="count"),
        entity("func_train", block(160), target="a", speed=64),
        entity("path_corner", targetname="a", target="b", origin="160 0 0", wait=0.01),
        entity("path_corner", targetname="b", target="a", origin="160 64 0"),
        entity("trigger_teleport", block(200, "trigger"), target="there"),
        entity("info_teleport_destination", targetname="there", origin="0 -32 0", angles="0 90 0"),
        entity("trigger_changelevel", block(280, "trigger"), map="next"),
        entity("chest", origin="64 -32 8", coins=3, metal="gold", spill="1 2 3", color="255 0 0", code="1 2"),
        entity("crane", origin="0 -32 8", angles="10 20 30", stops="1 2 3 4 5 6", metals="tin", goal="1 2 3"),
        entity("guard", origin="96 -32 24"),
    ]
    return {"room.map": "".join(entities).encode()}


def _rigged():
    model = square()
    primitive, times = model["meshes"][0]["primitives"][0], accessor(model, [[0], [1]])
    primitive["attributes"] |= {
        "NORMAL": accessor(model, [[0, 0, -1]] * 4),
        "JOINTS_0": accessor(model, [[0, 1, 0, 0]] * 4),
        "WEIGHTS_0": accessor(model, [[0.5, 0.5, 0, 0]] * 4),
    }
    primitive["targets"] = [{"POSITION": accessor(model, [[0, 1, 0]] * 4)}]
    indices = {"bufferView": 0, "byteOffset": 80, "componentType": 5121}
    model["accessors"][-1]["sparse"] = {"count": 2, "indices": indices, "values": {"bufferView": 0}}
    model["nodes"] = [{"mesh": 0, "skin": 0, "weights": [0.5], "children": [1]}, {"children": [2]}]
    model["nodes"].append({"matrix": np.identity(4).ravel().tolist()})
    model["skins"] = [{"joints": [1, 2]}]
    turns, weights = accessor(model, [[0, 0, 0, 1], [0, 1, 0, 0]]), accessor(model, [[0], [1], [0]] * 2)
    samplers = [{"input": times, "output": turns}]
    samplers.append({"input": times, "output": weights, "interpolation": "CUBICSPLINE"})
    targets = {"node": 1, "path": "rotation"}, {"node": 0, "path": "weights"}
    channels = [{"sampler": number, "target": target} for number, target in enumerate(targets)]
    model["animations"] = [{"name": "Walk", "samplers": samplers, "channels": channels}]
    change = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1.0, "scale": [2, 2]}}
    model["materials"][0] = {"normalTexture": {"index": 0, "extensions": change}, "emissiveFactor": [1, 0, 0]}
    return model


def models():
    return ours(f"{GORGE}/models/[cfs]*.glb") | {"rigged.gltf": json.dumps(_rigged()).encode()}


def scenes():
    scene, lamps = square(), "KHR_lights_punctual"
    spot = {"type": "spot", "intensity": 900.0, "range": 9.0, "spot": {"outerConeAngle": 0.5}}
    scene["extensions"] = {lamps: {"lights": [spot, {"type": "directional", "color": [1, 1, 0.5]}]}}
    scene["nodes"] = [
        {"mesh": 0, "rotation": [0.7071, 0, 0, 0.7071], "scale": [9, 9, 9]},
        {"name": "Start", "translation": [0, 0.1, 0], "extras": {"type": "player_spawn"}},
        {"name": "Door.001", "mesh": 0, "translation": [0, 1, 2], "extras": {"travel": [0, 0, 2]}},
        {"name": "Hall", "scale": [2, 2, 2], "extras": {"type": "zone", "name": "hall"}},
        {"name": "Chest", "matrix": np.identity(4).ravel().tolist(), "extras": {"coins": 3, "metal": "gold"}},
        {"name": "Crane", "rotation": [0.6, 0, 0, 0.8], "scale": [1, 2, 3], "extras": {"cell": [1, 2]}},
        {"mesh": 0, "translation": [3, 1, 0], "extras": {"solid": True, "layer": "fence"}},
        *({"translation": [0, 4, 0], "extensions": {lamps: {"light": number}}} for number in (0, 1)),
    ]
    scene["scenes"] = [{"nodes": list(range(len(scene["nodes"])))}]
    return {"scene.gltf": json.dumps(scene).encode()}


def ribbons():
    nodes = [{"x": x, "y": y, "z": 0.0, "depth": 1.0} for y in (0.0, 9.0) for x in (0.0, 2.0)]
    beamng = {"persistantId": "a", "name": "Ford", "speed": 2.0, "isAmbient": False, "isEnabled": True}
    beamng |= {"eventNameA": "event:>River", "eventNameF": "", "beamngEvents": {}, "nodes": nodes}
    return ours("tests/protocol/samples/*.jsonl") | {"ford.audioSFX.json": json.dumps(beamng).encode()}


def sounds():
    tone = np.sin(np.arange(600) / 5) / 2
    soundfile.write(wav := io.BytesIO(), tone, 8000, "PCM_16", format="WAV")
    loop = b"smpl" + struct.pack("<I28xI12xII8x", 60, 1, 100, 499)
    body = wav.getvalue()[8:] + loop
    found = {"loop.wav": b"RIFF" + struct.pack("<I", len(body)) + body}
    return found | ours(f"{GORGE}/sounds/step.ogg")


@cache
def keep_game():
    """Every mechanism is near the start, and most are at work within a second."""
    stops = [tc.Stop("a", Vec3(5, 1, 0), 0.1), tc.Stop("b", Vec3(5, 1, 2))]
    level = tc.Level(
        tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20)),
        tc.Route("ferry", stops, loop=True),
        tc.place(tc.Platform, route="ferry"),
        tc.place(tc.Lift, pos=Vec3(0, 0.1, 1), size=Vec3(4, 0.2, 4), travel=Vec3(0, 2, 0)),
        tc.place(tc.Door, pos=Vec3(-4, 1, 0), name="gate", travel=Vec3(0, 2, 0)),
        tc.place(tc.Trigger, pos=Vec3(0, 1, 0), size=Vec3(4, 2, 4), target="gate", delay=0.35, message="Hi"),
        tc.place(tc.Key, pos=Vec3(0, 1, 0), name="iron"),
        tc.place(tc.Checkpoint, pos=Vec3(0, 1, 0)),
        tc.place(keep.Chest, code=(1, 2)),
        tc.place(keep.Crane, stops=[Vec3(1, 2, 3)], metals=[keep.Metal.GOLD], goal=Vec3(1, 2, 3)),
        tc.place(keep.Guard, pos=Vec3(-6, 0, -6)),
        tc.Start(Vec3(0, 0.2, 0)),
    )
    return keep.game_on(level)


def keep_sim():
    (sim := tc.Sim(keep_game())).play(seconds=0.1)
    sim.join(1)
    sim.play(seconds=0.25)
    return sim
