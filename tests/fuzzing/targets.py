"""One target for each parser. Each uses what it has read as far as a game would, and returns whether it was
accepted. It may raise BadInput, and nothing else."""

import io
import json
import struct
import tempfile
import traceback
import zlib
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path
from random import Random
from types import SimpleNamespace
from typing import NamedTuple

import msgpack
import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

import tercet as tc
from audio_proc.assets.clips import looped, played_once
from audio_proc.assets.decoding import opened, read_sound
from protocol.formats.gltf.reader import read_gltf
from protocol.formats.join_codes import JoinCode
from protocol.formats.settings import read_settings, write_settings
from protocol.formats.volumes import read_volumes, write_volumes
from protocol.host.errors import BadInput
from render_proc.features.models.clip_table import ClipTable
from render_proc.features.models.skeleton import Skeleton
from render_proc.features.models.vertices import VertexPacker
from runtime.commands.inspecting import inspect
from runtime.verify.messages import Job, VerifierConfig
from runtime.verify.verifier import Verifier
from sim_proc.checking.level_validator import problems_of
from sim_proc.levels.builder import MECHANISMS, type_of
from sim_proc.levels.level import content_of, read_level
from sim_proc.net import snapshots, wire
from sim_proc.presenting.ghosts import Ghosts
from sim_proc.runs.players import file_format
from sim_proc.runs.players.ghost_file import GHOST_FORMAT
from sim_proc.runs.players.profile_file import PROFILE_FORMAT, ProfileFile
from sim_proc.runs.run import Run
from sim_proc.runs.saves import format as saves
from sim_proc.runs.saves.resuming import fitted_to
from sim_proc.runs.tapes.records import MAGIC
from sim_proc.store.copies import put_back
from sim_proc.store.images import ImageMismatch, image_of
from sim_proc.store.snapshot import digest
from sim_proc.store.store import Store
from tercet import Vec3
from tercet.examples import yard
from tests.fuzzing import internet, keep, mutations, seeds
from tests.protocol.formats import gltf_files
from tests.sim_proc.samples import rally_v2, saga_v1


class Target(NamedTuple):
    seeds: Callable  # () -> {name: bytes}
    mutate: Callable  # (bytes, dice) -> bytes
    use: Callable  # (path) -> bool
    more: tuple[str, ...] = ()  # seeds among the test data, for campaigns alone


def level(path):
    if not path.with_name("square.gltf").exists():
        gltf_files.write(path.with_name("square.gltf"), gltf_files.square())
    loaded = read_level(path, kinds=keep.KINDS)
    content_of(loaded).warnings()
    (run := Run(keep.game_on(loaded), 0)).join(0)
    problems_of(loaded, run.level_set)
    keep.show(run)
    return True


def of_level(data, dice):
    """Fewer parts bake sooner. An entity may get a field that no seed has."""
    whole = json.loads(data)
    parts = {key: value for key, value in whole.items() if dice.random() < 0.3}
    first, *others = whole["entities"]
    parts["entities"] = [first, *dice.sample(others, min(3, len(others)))]
    parts["version"] = whole["version"]
    parts.setdefault("brushes", whole["brushes"][:1])
    if dice.random() < 0.7:
        return mutations.of_json(json.dumps(parts).encode(), dice)
    kind = dice.choice((*MECHANISMS, *keep.KINDS))
    parts["entities"].append(entity := {"type": type_of(kind), "at": [0, 0.5, -5]})
    for name in dice.sample(sorted(kind._fields), 3):
        number, text = dice.choice(mutations.REALS), dice.choice([*mutations.TEXTS, "\ud800", "gate"])
        entity[name] = {"Vec3": [number] * 3, "str": text, "bool": True}.get(
            kind._fields[name].codec.holds, number
        )
    return json.dumps(parts).encode()


def model(path):
    whole = read_gltf(path, warn=lambda _text: None)
    with np.errstate(all="ignore"):  # as in the renderer
        packer = VertexPacker(skeleton := Skeleton(whole))
        for part in whole.parts:
            packed = packer.pack(part)
            assert packed.indices.max() < len(packed.rows)
        if clips := len(whole.rig.clips):
            poses = ClipTable(skeleton).poses(np.arange(clips), np.full(clips, 0.3))
            skeleton.texels(poses, matrices := skeleton.matrices(poses))
            skeleton.boxes(matrices)
    return True


def ribbons(path):
    loaded = tc.Ribbons.load(path, sounds={"event:>River": tc.Sound("builtin:river")})
    loaded.update(Vec3(1, 1, 1))
    for name in ("again.jsonl", "again.audioSFX.json"):
        loaded.save(path.with_name(name))
        assert len(tc.Ribbons.load(path.with_name(name))) == len(loaded)
    keep.show(Run(keep.game_on(tc.Level(*loaded)), 0), ticks=1)
    return True


def sound(path):
    decoded = read_sound(path)
    for clip in (looped(decoded), played_once(decoded)):
        assert 0 < clip.loop <= clip.end < clip.channels.shape[1] and np.isfinite(clip.channels).all()
    with opened(path) as reader:  # as music is streamed
        reader.seek(reader.loop[0] if reader.loop else 0)
        reader.read()
    return True


def of_sound(data, dice):
    if not data.startswith(b"OggS"):
        return mutations.of_bytes(data, dice)
    start, end = (str(dice.choice(mutations.WHOLES + mutations.TEXTS))[:8] for _ in range(2))
    data = with_comments(data, f"LOOPSTART={start}", f"{dice.choice(('LOOPEND', 'LOOPLENGTH'))}={end}")
    return sealed_ogg(mutations.of_bytes(data, dice) if dice.random() < 0.6 else data)


def with_comments(ogg, *comments):
    """They take the room of the vendor's name, so that no page changes its size."""
    at, added = ogg.find(b"\3vorbis") + 7, [each.encode() for each in comments]
    size, packed = int.from_bytes(ogg[at : at + 4], "little"), b""
    for comment in added:
        packed += struct.pack("<I", len(comment)) + comment
    if at < 7 or (left := size - len(packed)) < 0:
        return ogg
    count = int.from_bytes(ogg[at + 4 + size : at + 8 + size], "little") + len(added)
    return ogg[:at] + struct.pack(f"<I{left}xI", left, count) + packed + ogg[at + 8 + size :]


def sealed_ogg(data):
    before, *pages = data.split(b"OggS")
    return before + b"".join(_sealed_page(b"OggS" + page) for page in pages)


def _sealed_page(page):
    """Ogg's checksum is zlib's with every bit order reversed, and no inversions."""
    mirrored = (page[:22] + bytes(4) + page[26:]).translate(_MIRROR)
    checksum = (zlib.crc32(mirrored, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4).translate(_MIRROR)
    return page[:22] + checksum + page[26:]


_MIRROR = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def tapes():
    return seeds.ours("tests/sim_proc/samples/yard-*.tape") | {"keep.tape": bytes(seeds.keep_sim().tape)}


def of_tape(data, dice):
    return MAGIC + mutations.of_msgpack(data.removeprefix(MAGIC), dice)


def tape(path):
    replay = tc.Replay(_game_of(path), path)
    replay.seek(replay.ticks + 1)
    replay.seek(3)
    if replay.verdict.error is not None:
        raise replay.verdict.error
    return replay.verdict.ok


def _game_of(path):
    return yard.game if "yard" in path.name else seeds.keep_game()


def upload(path):
    outcome = _verifier().verify(Job(b"the upload", path.read_bytes()))
    assert outcome.traceback is None or outcome.status == "unreadable", outcome.traceback
    msgspec.msgpack.decode(msgspec.msgpack.encode(outcome), type=type(outcome))
    return outcome.ok


@cache
def _verifier():
    return Verifier(
        VerifierConfig(game=yard.__file__, time_limit=60, memory_limit=3000, warm=False, ranks=True)
    )


def saved_games():
    with tempfile.TemporaryDirectory() as folder:
        seeds.keep_sim().save(Path(folder) / "keep.save")
        return seeds.ours("*.save", root=Path(folder)) | seeds.ours("tests/sim_proc/samples/yard-*.save")


def of_save(data, dice):
    body = mutations.of_msgpack(data[saves._HEAD.size :], dice)
    return saves._HEAD.pack(saves.MAGIC, saves.SAVE_VERSION, len(body), xxh3_64_intdigest(body)) + body


def save(path):
    (sim := tc.Sim(game := _game_of(path))).load(path)
    if game is not yard.game:  # whose own code counts on what it has spawned
        keep.show(sim._run)
        sim.rewind(seconds=0.03)
    sim.save(path.with_name("again.save"))
    return True


def of_frames(data, dice):
    """Spoil the frames of one task, or the scripts' outlines, inside a save that is otherwise whole."""
    body = msgpack.unpackb(data[saves._HEAD.size :], strict_map_key=False)
    column = body["image"]["tables"]["tc.Task"]["columns"]["_frames"]
    blobs = msgpack.unpackb(column["cells"])
    if dice.random() < 0.15:
        mutations.of_tree(body["image"]["scripts"], dice)
    else:
        at = dice.choice((0, dice.randrange(len(blobs))))
        blobs[at] = mutations.of_msgpack(blobs[at], dice)
    column["cells"] = msgpack.packb(blobs)
    body = msgpack.packb(body)
    return saves._HEAD.pack(saves.MAGIC, saves.SAVE_VERSION, len(body), xxh3_64_intdigest(body)) + body


def scripts(path):
    """A wrong value may raise at one of the game's own lines. Nothing may raise in the engine alone."""
    with redirect_stdout(io.StringIO()), suppress(BadInput):
        inspect(path, as_json=True)
    sim = tc.Sim(saga_v1.game)
    sim.load(path)
    try:
        sim.play(seconds=0.4)
    except Exception as error:
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if saga_v1.__file__ not in (*files, getattr(error, "file", "")):
            raise
    else:
        sim.save(path.with_name("again.save"))
        sim.load(path.with_name("again.save"))
    return True


def of_player_file(form):
    def mutated(data, dice):
        body = mutations.of_msgpack(data[len(form.magic) + file_format._HEAD.size :], dice)
        return form.magic + file_format._HEAD.pack(form.version, len(body), xxh3_64_intdigest(body)) + body

    return mutated


def profile(path):
    run, warnings = Run(rally_v2.game, 0), []
    run.give_profile(0, ProfileFile(path, run.rules.profile_kinds(), warnings.append).cells)
    repr(run.world.profile(rally_v2.Career, 0)).encode()
    return not warnings


def ghost(path):
    run, warnings = Run(rally_v2.game, 0), []
    ghosts = Ghosts(run, SimpleNamespace(ghost=lambda *_: path), lambda _write: None, warnings.append)
    for _ in range(2):
        msgspec.msgpack.encode(ghosts.batches(run.world, [tc.Ghost("best", rally_v2.Car)], 0))
        ghosts.trace(least_ticks=50, seconds=0)
    return not warnings


def match_states():
    run = seeds.keep_sim()._run
    state = snapshots.MatchState(21, 9, dict(run.store.seats), 0, 0, image_of(run.store))
    return {"snapshot": wire.encode(state)}


def snapshot(path):
    """The sender can work out the digest of whatever it sends."""
    run, data = Run(seeds.keep_game(), 0), path.read_bytes()
    with suppress(wire.ProtocolViolation, ImageMismatch):
        state = wire.decode(snapshots._STATE_DECODER, data)
        with suppress(ValueError):
            saves.check_image(state.image, {}, run.header.words)
            put_back(store := Store(0), fitted_to(run, state.image, check_cells=True))
            data = wire.encode(msgspec.structs.replace(state, digest=digest(store)))
    try:
        state, _ = snapshots.decode_snapshot(zlib.compress(data, 1), run)
    except wire.ProtocolViolation:
        return False
    run.jump(fitted_to(run, state.image), run.recorder)
    keep.show(run)
    return True


class _Meddling(tc.FakeNet):
    """Spoils one packet of the last peer's, going one way."""

    plan = None
    spoilt = False

    def _carry(self):
        connection = self._peers[-1]._client.connection
        self._meddle("up", connection.outgoing)
        super()._carry()
        self._meddle("down", connection.incoming)

    def _meddle(self, way, queued):
        if self.plan and self.plan["way"] == way and not self.spoilt:
            packets = getattr(queued, self.plan["sort"])
            self._seen += [each for each in packets if not any(each is old for old in self._seen)]
            for at, packet in enumerate(packets):
                if len(self._seen) > self.plan["skip"] and packet is self._seen[self.plan["skip"]]:
                    packets[at] = mutations.of_msgpack(packet, Random(self.plan["dice"]))
                    self.spoilt = True


def packets(way):
    """An input is a plan, since what a packet may say depends on the match so far."""

    def plan(_data, dice):
        sort, most = dice.choice((("messages", 2), ("datagrams", 4), ("datagrams", 4)))
        return json.dumps(
            {"way": way, "sort": sort, "skip": dice.randrange(most), "dice": dice.random()}
        ).encode()

    return Target(lambda: {"plan.json": b""}, plan, _match)


def _match(path):
    net = _Meddling(seeds.keep_game(), seats=1, latency=0)
    net.plan, net._seen, peer = json.loads(path.read_bytes()), [], net.join()
    net.play(seconds=0.35)
    assert net.spoilt and net._agrees(net.peers[0]._client)
    return peer.problem is None


def settings(path):
    write_settings(path, read_settings(path)[1])
    return bool(read_settings(path))


def volumes(path):
    write_volumes(path, read := read_volumes(path))
    assert read_volumes(path) == read
    msgspec.msgpack.encode(read)
    return True


def join_code(path):
    try:
        code = JoinCode.parse(path.read_bytes().decode(errors="surrogateescape"))  # as arguments are
    except BadInput:
        return False
    assert JoinCode.parse(str(code)) == code
    return True


def _samples(pattern):
    return lambda: seeds.ours(f"tests/*/samples/{pattern}")


_CODES = {host: f"{host}:4500/{'a2' * 24}".encode() for host in ("localhost", "[::1]", "127.0.0.1")}
_MODELS = "models/khronos/*/glTF-Binary/*.glb", "models/khronos/*/glTF-Embedded/*.gltf"
TARGETS = {
    "json_level": Target(seeds.json_levels, of_level, level),
    "map": Target(seeds.maps, mutations.of_map, level, ("maps/*.map",)),
    "gltf_model": Target(seeds.models, mutations.of_gltf, model, _MODELS),
    "gltf_level": Target(seeds.scenes, mutations.of_gltf, level, ("models/khronos/Box/glTF-Binary/*",)),
    "ribbons": Target(seeds.ribbons, mutations.of_json_lines, ribbons),
    "sound": Target(seeds.sounds, of_sound, sound, ("sounds/*",)),
    "tape": Target(tapes, of_tape, tape),
    "upload": Target(_samples("yard-*.tape"), of_tape, upload),
    "save": Target(saved_games, of_save, save),
    "scripts": Target(_samples("saga-*.save"), of_frames, scripts),
    "profile": Target(_samples("*.profile"), of_player_file(PROFILE_FORMAT), profile),
    "ghost": Target(_samples("*.ghost"), of_player_file(GHOST_FORMAT), ghost),
    "snapshot": Target(match_states, mutations.of_msgpack, snapshot),
    "to_host": packets("up"),
    "to_client": packets("down"),
    "settings": Target(_samples("settings-*"), mutations.of_json, settings),
    "volumes": Target(_samples("volumes-*"), mutations.of_json, volumes),
    "join_code": Target(
        lambda: {f"code{n}": c for n, c in enumerate(_CODES.values())}, mutations.of_bytes, join_code
    ),
    "short_code": Target(lambda: {"code": b" k7f-q2m  "}, mutations.of_bytes, internet.short_code),
    "to_lobby": Target(internet.requests, mutations.of_json, internet.request),
    "from_lobby": Target(internet.answers, mutations.of_json, internet.answer),
    "stun": Target(internet.packets, internet.of_packet, internet.packet),
}
