"""`tercet inspect`: reads a file in full, and describes it."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

from audio_proc.assets.decoding import SOUND_SUFFIXES, survey
from protocol.formats.gltf.reader import MODEL_SUFFIXES, read_gltf
from protocol.formats.images import read_image
from protocol.formats.ribbons.files import BEAMNG_ENDING, read_ribbons
from protocol.host.errors import BadInput
from protocol.host.files import MIB, check_file, explaining_os_errors
from protocol.host.text import read_text
from protocol.values.assets import PICTURE_SUFFIXES
from protocol.values.ribbon import emitter_sounds
from render_proc.features.models.sprites import alpha_kind
from runtime.reporting.console import printing_answers, tell
from sim_proc.checking.level_validator import problems_of
from sim_proc.levels.builder import SPAWN, type_of
from sim_proc.levels.field_values import normalized_name
from sim_proc.levels.gltf import type_in
from sim_proc.levels.level import Level, content_of, read_level
from sim_proc.levels.level_set import LevelSet
from sim_proc.levels.options import LevelDefaults
from sim_proc.runs.saves import format as saves
from sim_proc.runs.tapes.records import MAGIC, End, Join
from sim_proc.runs.tapes.tape import Tape, reader_of
from sim_proc.step.level_data import Start
from sim_proc.step.scripts.describing import frames_in
from sim_proc.store.images import StoreImage

Facts = dict[str, object]
RIBBON_SUFFIXES = (".jsonl", ".json")


def inspect(path: Path, as_json: bool) -> int:
    """Print the facts of a level, model, picture, sound, ribbon file, tape or save. Return the exit code."""
    may_be_empty = path.suffix.lower() in RIBBON_SUFFIXES and path.is_file()  # it then holds no ribbons
    if not may_be_empty:
        check_file(path, 1024 * MIB)
    suffix = _true_suffix(path)
    readers = {
        ".map": _describe_level,
        ".json": _describe_json,
        ".jsonl": _describe_ribbons,
        ".tape": _describe_tape,
        ".save": _describe_save,
        **dict.fromkeys(MODEL_SUFFIXES, _describe_model),
        **dict.fromkeys(PICTURE_SUFFIXES, _describe_picture),
        **dict.fromkeys(SOUND_SUFFIXES, _describe_sound),
    }
    if suffix not in readers:
        raise BadInput(f"{path}: not a kind of file that Tercet reads: {' '.join(readers)}")
    facts = readers[suffix](path)
    lines = (
        f"  {key.replace('_', ' ')}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()
    )
    with printing_answers(as_json) as answers:
        answers.give(facts, "\n".join((str(path), *lines)))
    return 0


def _true_suffix(path: Path) -> str:
    """Return the suffix of a file's kind. A tape and a save are known by their first bytes."""
    with explaining_os_errors(path, "read"), path.open("rb") as file:
        opening = file.read(len(MAGIC))
    return {MAGIC: ".tape", saves.MAGIC: ".save"}.get(opening, path.suffix.lower())


def _describe_level(path: Path) -> Facts:
    level = read_level(path)
    content = content_of(level)
    for warning in (*content.warnings(), *content.model_warnings()):
        tell(warning)
    reading = content.builder
    baked = content.baked
    mechanisms = Counter(type_of(placed.kind) for placed in baked.level_data.placements)
    return {
        "kind": "map" if path.suffix.lower() == ".map" else "level",
        **(reading.counts if reading else {}),
        "starts": sum(isinstance(part, Start) for part in content.parts),
        "mechanisms": dict(sorted(mechanisms.items())),
        "triangles": len(baked.scenery.painted),
        "bounds": [[round(x, 4) for x in corner] for corner in baked.level_data.bounds],
        "problems": _level_problems(level),
    }


def _level_problems(level: Level) -> list[str]:
    level_set = LevelSet(level, {}, tuple, LevelDefaults())
    return [f"{place}: {text}".removeprefix(": ") for place, text in problems_of(level, level_set)]


def _describe_json(path: Path) -> Facts:
    """Describe a .json file, which is a level or holds ribbons.

    Ribbons are one object a line, each with nodes. BeamNG calls such a file .json too.
    """
    text = read_text(path, 64 * MIB)
    first_object = re.search(r"^\s*\{.*", text, re.MULTILINE)
    first_line = first_object[0] if first_object else ""
    starts_with_a_ribbon = '"nodes"' in first_line and '"brushes"' not in first_line
    if starts_with_a_ribbon or not text.strip() or path.name.lower().endswith(BEAMNG_ENDING):
        return _describe_ribbons(path)
    return _describe_level(path)


def _describe_model(path: Path) -> Facts:
    model = read_gltf(path)
    for warning in model.warnings:
        tell(warning)
    bounds = (model.bounds().round(4) + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0
    names = [clip.name for clip in model.rig.clips]
    clip_seconds: dict[str, float] = {}
    for clip in model.rig.clips:  # of two with one name, the first is played
        clip_seconds.setdefault(clip.name, round(clip.seconds, 3))
    skins = dict.fromkeys(part.skin for part in model.parts if part.skin)
    joints = [model.rig.names[joint] for skin in skins for joint in skin.joints]
    facts: Facts = {
        "kind": "model",
        "triangles": model.triangles,
        "bounds": bounds,
        "clips": len(names),
        "clip_names": names,
        "clip_seconds": clip_seconds,
        "node_names": model.rig.node_names,
        "joint_names": list(dict.fromkeys(filter(None, joints))),
    }
    is_a_level = any(
        note.properties and normalized_name(type_in(note)) == normalized_name(SPAWN)
        for note in model.notes.values()
    )
    if is_a_level:
        facts["problems"] = _level_problems(read_level(path))
    return facts


def _describe_picture(path: Path) -> Facts:
    pixels = read_image(path)
    height, width = pixels.shape[:2]
    return {"kind": "picture", "width": width, "height": height, "alpha": alpha_kind(pixels)}


def _describe_sound(path: Path) -> Facts:
    sound, frames = survey(path)
    seconds = round(frames / sound.rate, 3)
    facts: Facts = {"kind": "sound", "seconds": seconds, "channels": sound.channels, "rate": sound.rate}
    if sound.loop:
        facts["loop_seconds"] = [round(frame / sound.rate, 3) for frame in sound.loop]
    return facts


def _describe_ribbons(path: Path) -> Facts:
    ribbons = read_ribbons(path, {})
    nodes = np.array([pair for ribbon in ribbons for pair in ribbon.pairs]).reshape(-1, 3)
    return {
        "kind": "ribbons",
        "ribbons": len(ribbons),
        "nodes": len(nodes),
        "names": [ribbon.name for ribbon in ribbons],
        "sounds": sorted({sound.asset for ribbon in ribbons for sound in emitter_sounds(ribbon) if sound}),
        "bounds": np.round([nodes.min(axis=0), nodes.max(axis=0)], 4).tolist() if len(nodes) else None,
    }


def _describe_tape(path: Path) -> Facts:
    reader = reader_of(Tape.load(path))
    seats = set()
    end = None
    for event in reader.events():
        if isinstance(event, Join):
            seats.add(event.seat)
        elif isinstance(event, End):
            end = event
    header = reader.header
    return {
        "kind": "tape",
        "game": header.game,
        "level": header.level,
        "seed": header.seed,
        "seats": sorted(seats),
        "ticks": reader.ticks,
        "seconds": round(reader.ticks / header.tick_rate, 3),
        "complete": end is not None,
        "digest": f"{end.digest:016x}" if end else None,
        "result": end.result if end else None,
    }


def _describe_save(path: Path) -> Facts:
    save = saves.read_save(path)
    header = save.header
    image = save.image
    return {
        "kind": "save",
        "game": header.game,
        "level": header.level,
        "seed": header.seed,
        "seats": sorted(image.seats),
        "ticks": image.tick,
        "seconds": round(image.tick / header.tick_rate, 3),
        "digest": f"{save.digest:016x}",
        "result": image.result,
        "rows": {name: len(table.ids) // 8 for name, table in image.tables.items()},
        **_running_scripts(path, image),
    }


def _running_scripts(path: Path, image: StoreImage) -> Facts:
    try:
        frames = frames_in(image)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is damaged: its scripts cannot be read: {str(error)[:200]}") from None
    return {"scripts": frames} if frames else {}
