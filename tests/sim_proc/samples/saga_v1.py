"""The game of the frozen save with scripts. On its tick 6, the frames hold every type of wait."""

import enum

import tercet as tc
from tercet import Vec2, Vec3


class Pad(tc.Input):
    choice: int = tc.choice()


class Mood(enum.Enum):
    CALM = 1
    ANGRY = 2


class Lost(Exception):
    pass


class Walker(tc.Character):
    seat: int = 0


class Imp(tc.Entity, tc.Oriented):
    task: tc.Task | None = None

    @tc.script
    async def hover(self, w: tc.World) -> None:
        for ease in ("out_bounce", "in_out_sine", "out_elastic"):
            turned = tc.Quat.euler(w.rng.random(), 0.2)
            above = self.pos + Vec3(0, 1, 0)
            await tc.tween(self, seconds=0.3, ease=ease, pos=above, rotation=turned, tint="red")


class Score(tc.State):
    total: int = 0


@tc.script
async def late(w: tc.World, fails: bool) -> int:
    try:
        if fails:
            raise Lost("gone", 3)
        return 7
    finally:
        await tc.sleep(0.2)


@tc.script
async def recover(w: tc.World) -> int:
    try:
        return await late(w, True)
    except Lost as error:
        await tc.sleep(0.1)
        return len(error.args)


@tc.script
async def tally(w: tc.World, kind: type[Imp]) -> None:
    score = w.state(Score)
    for count in range(1, 4):
        for imp in w.all(kind):
            score.total += count + round(imp.pos.y)
            await tc.sleep(0.07)


@tc.script
async def main(w: tc.World) -> None:
    imps = tuple(w.spawn(Imp, pos=Vec3(x, 0, 5)) for x in range(3))
    for imp in imps:
        imp.task = w.start(imp.hover, owner=imp)
    entry = await tc.event("enter", tc.Trigger)
    w.despawn(imps[2])
    kept = Mood.ANGRY, Vec2(1, 2), "é\ud800", None, 0.5, True
    results = await tc.gather(
        tc.next_tick(),
        late(w, False),
        recover(w),
        tally(w, Imp),
        tc.race(tc.chosen(0), tc.event("leave", entry.source), tc.until(lambda: imps[0].pos.y > 1.5)),
    )
    w.finish(total=w.state(Score).total + len(ascii((kept, results, imps[2].alive, entry.what))))


level = tc.Level(
    tc.Box(Vec3(0, -0.5, 0), Vec3(20, 1, 20)),
    tc.place(tc.Trigger, pos=Vec3(0, 1, 0)),
    tc.place(Walker, pos=Vec3(0, 2.02, 0)),
)
game = tc.Game("Saga", input=Pad, level=level, scripts=[main], seats=2)
