"""A forged save can put a script only at one of its own awaits, with values that fields could hold."""

import msgpack
import pytest

import tercet as tc
from protocol.host.errors import BadInput
from sim_proc.step.engine_kinds import CurrentLevel
from sim_proc.step.scripts.tasks import Task
from sim_proc.store.blobs import settle
from sim_proc.store.table import SERIAL_BITS, tag_of

PLACE, VARIABLES, WAIT = 2, 3, 5


class Box(tc.Entity): ...


@tc.script
async def main(w):
    box = w.spawn(Box)
    for count in range(3):
        await tc.tween(box, seconds=1, scale=count)


GAME = tc.Game("Forged", scripts=[main])
BOX = tag_of("Box") << SERIAL_BITS | 1


def nested(depth):
    return ["race", [nested(depth - 1)]] if depth else ["sleep", 9]


@pytest.mark.parametrize(
    ("part", "forged", "cause"),
    [
        (1, "os.system", "no longer has it"),
        (PLACE, 2, "no await of its own"),
        (PLACE, -1, "no await of its own"),
        (PLACE, 0, "that await is gone"),
        (WAIT, None, "that await is gone"),
        (WAIT, ["until", 0], "a condition that is not written there"),
        (WAIT, ["race", []], "of nothing"),
        (WAIT, nested(70), "more than 64 deep"),
        (WAIT, ["tween", BOX, 0, 9, "in", {"__class__": [0.0, 1.0]}], "no field '__class__'"),
        (WAIT, ["tween", BOX, 0, 9, "in", {"_teleports": [0, 1]}], "cannot be blended"),
        (WAIT, ["tween", BOX, 0, 9, "in", {"scale": ["a", 1.0]}], "expected a number"),
        (WAIT, ["tween", BOX, 0, 0, "in", {}], "impossible length"),
        (WAIT, ["eval", "1"], "cannot be read"),
        ("box", float("nan"), "NaN"),
        ("box", 2**63, "more than 64 bits"),
        ("box", {"a": 1}, "cannot be read"),
        ("box", ["row", BOX + 1], "has never had"),
        ("box", ["row", tag_of("tc.Journey") << SERIAL_BITS | 1], CurrentLevel.__name__),
        ("box", ["kind", "object"], "does not have"),
        ("box", ["enum", "Signals", ["SIGKILL"], 0], "does not have"),
        ("box", ["error", "builtins.ValueError", [], {}], "a ValueError"),
        ("box", ["range", 0, 3, 1], "a Loop"),
        ("<for count>", 3, "no loop"),
        ("<for count>", ["range", 0, 3, 0], "must not be zero"),
        ("<for count>", ["loop", [1], True], "no loop"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_forged_frame_is_refused_even_with_the_right_digest(tmp_path, part, forged, cause):
    sim = tc.Sim(GAME)
    sim.step()
    column = sim._run.store.table(Task).column("_frames")
    frame = msgpack.unpackb(settle(column)[0])
    (frame if isinstance(part, int) else frame[VARIABLES])[part] = forged
    column[0] = msgpack.packb(frame)
    sim.save(tmp_path / "forged.save")
    with pytest.raises(BadInput, match=rf"forged\.save: .*{cause}"):
        tc.Sim(GAME).load(tmp_path / "forged.save")
