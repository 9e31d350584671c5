"""Build towers beside the road, and keep the robots from the crystal for eight waves."""

from itertools import pairwise
from math import tau

import tercet as tc
from tercet import Quat, Vec2, Vec3, World


class Pad(tc.Input):
    cursor: tc.Pointer = tc.pointer()
    build: tc.Button = tc.button("mouse_left", "pad_south")
    pan: Vec2 = tc.stick("wasd", "right_stick", relative_to="camera")
    zoom: float = tc.axis("wheel", ("left_trigger", "right_trigger"))
    picked: int = tc.choice()


COST, WAVES, HIGHEST_RANK, NEXT_WAVE = 40, 8, 3, 1
TURNS = (12, 4), (6, 4), (6, -4), (0, -4), (0, 4), (-6, 4), (-6, -2), (-10, -2)
CORNERS = [Vec3(x, 0, z) for x, z in TURNS]
ROAD = [a + (b - a).normalized() * step  # the middle of each cell, and a cell is 2 m wide
        for a, b in pairwise(CORNERS) for step in range(0, round((b - a).length), 2)] + CORNERS[-1:]
TREES = [Vec3(x, 0, z) for x, z in ((10, -6), (12, -2), (12, -6), (-12, 6), (-10, 6), (-12, -6), (-4, -6))]
PILLAR, CHEST, TOP = Vec3(1.2, 1.3, 1.2), Vec3(0, 0.7, 0), Vec3(0, 1.6, 0)
SIGHT = Quat.euler(yaw=0.42, pitch=-0.78)
DOMES = [tc.Look("builtin:sphere", color=color) for color in ("azure", "purple", "gold")]
BRUTE = tc.Look("builtin:robot", color="red", scale=1.35, clip="walk")
SHOT = tc.Sound("builtin:shot", gain=0.25, rate_variance=0.15, max_instances=3)
SPARKS = tc.Effect(count=14, emitter=tc.SphereEmitter(speed=(2, 4)), color="gold")
WRECKED = tc.Cue(tc.Sound("builtin:coin", max_instances=3), SPARKS)
BREACHED = tc.Cue(tc.Sound("builtin:hurt"), tc.Shake(0.3))


class Robot(tc.Entity, tc.Styled):
    look = tc.Look("builtin:robot", color="orange", scale=0.9, clip="walk")
    health: float
    full_health: float
    speed: float
    walked: float = 0.0  # in cells
    hit_at: int = -99


class Dome(tc.Entity, tc.Oriented, tc.Styled):  # it turns and pitches, and its barrel is attached to it
    look = DOMES[0]
    rank: int = 1
    fired_at: int = -99
    target: Robot | None = None


class Block(tc.Entity, tc.Oriented):
    look = tc.Look("builtin:cube", color="#d8dde6")


class Crystal(tc.Entity, tc.Oriented):
    look = tc.Look("builtin:cube", material=tc.Material("cyan", roughness=0.3, emissive="#14606e"))


class Match(tc.State):
    gold: int = 100
    lives: int = 10
    score: int = 0
    wave: int = 0
    waiting: int = 0  # the robots of this wave that have yet to come
    focus: Vec3 = Vec3()
    height: float = 20.0


class Records(tc.Profile):
    best_score: int = 0


FIELD = tc.Level(
    tc.Sun(Vec3(-1.1, -1.6, 0.2)),
    tc.Sky(ground="#5b9bc9"),
    tc.Box(Vec3(0, -0.15, 0), Vec3(26, 0.3, 14), color="#74b356"),
    tc.Box(Vec3(0, -1, 0), Vec3(25.6, 1.4, 13.6), color="brown"),
    *[tc.Box(cell, Vec3(2, 0.04, 2), color="sand", shadow=False) for cell in ROAD],
    *[tc.Box(at + Vec3(0, 0.4, 0), Vec3(0.3, 0.8, 0.3), color="brown") for at in TREES],
    *[tc.Box(at + Vec3(0, 1.4, 0), Vec3(1.2, 1.2, 1.2), color="#3f8a48", rotation=Quat.euler(at.x, 0.5, 0.6))
      for at in TREES],
    tc.place(Crystal, pos=ROAD[-1] + Vec3(0, 1.3, 0), rotation=Quat.euler(0, 0.62, 0.79), scale=1.1),
)


def site_under(cursor: tc.Pointer) -> Vec3 | None:
    """Return the middle of the cell that a player points at, if a tower may stand there."""
    if (point := cursor.on_plane(y=0)) is None:
        return None
    cell = Vec3(2 * round(point.x / 2), 0, 2 * round(point.z / 2))
    return cell if abs(cell.x) <= 12 and abs(cell.z) <= 6 and cell not in ROAD + TREES else None


def dome_on(w: tc.ReadWorld, site: Vec3) -> Dome | None:
    return next(iter(w.near(Dome, site + TOP, 1)), None)


def price(dome: Dome | None) -> int | None:
    """Return what a new tower or a dome's next rank costs, or None if it has the highest."""
    rank = dome.rank if dome else 0
    return None if rank == HIGHEST_RANK else COST + 20 * rank


def build(w: World) -> None:
    match, pad = w.state(Match), w.input(Pad, 0)
    match.height = tc.clamp(match.height - 1.5 * pad.zoom, 10, 28)
    x, _, z = match.focus + pad.pan.xz * match.height * w.dt
    match.focus = Vec3(tc.clamp(x, -12, 12), 0, tc.clamp(z, -7, 7))
    if not pad.build.pressed or (site := site_under(pad.cursor)) is None:
        return
    dome = dome_on(w, site)
    if (cost := price(dome)) is None or cost > match.gold:
        return
    match.gold -= cost
    w.cue(tc.Sound("builtin:click"))
    if dome:
        dome.wear(DOMES[dome.rank])
        dome.rank += 1
        return
    w.spawn(Block, pos=site + Vec3(0, 0.65, 0), stretch=PILLAR, static=True)
    dome = w.spawn(Dome, pos=site + TOP, scale=1.1)
    w.spawn(Block, stretch=Vec3(0.22, 0.22, 0.9), tint="#303743").attach(dome, offset=Vec3(0, 0, 0.75))


def send_waves(w: World) -> None:
    match = w.state(Match)
    if w.input(Pad, 0).picked == NEXT_WAVE and not match.waiting and match.wave < WAVES:
        match.wave += 1
        match.waiting = 4 + 2 * match.wave
    if match.waiting and w.tick % 36 == 0:
        match.waiting -= 1
        is_brute = match.wave > 2 and match.waiting % 5 == 0
        health = (2 + 0.5 * match.wave * match.wave) * (3 if is_brute else 1)
        robot = w.spawn(Robot, pos=ROAD[0], health=health, full_health=health, speed=1.3 if is_brute else 2.0)
        robot.wear(BRUTE if is_brute else None)


@tc.kernel
def march(w: World) -> None:
    w.all(Crystal).one().yaw += w.dt
    for robot in w.all(Robot):
        robot.walked += robot.speed * w.dt
        cell = int(robot.walked)
        if cell + 1 == len(ROAD):
            w.state(Match).lives = max(0, w.state(Match).lives - 1)
            w.cue(BREACHED, source=robot)
            robot.health = 0
            continue
        robot.pos = tc.lerp(ROAD[cell], ROAD[cell + 1], robot.walked - cell)
        robot.yaw += 0.2 * tc.wrap_angle(Quat.looking(ROAD[cell + 1] - ROAD[cell]).yaw - robot.yaw)
        robot.emissive = "white" if w.tick < robot.hit_at + 4 else None


@tc.kernel
def shoot(w: World) -> None:
    match = w.state(Match)
    for dome in w.all(Dome):
        in_range = (each for each in w.near(Robot, dome.pos, 5) if each.health > 0)
        robot = dome.target = max(in_range, key=lambda each: each.walked, default=None)
        if robot is None:
            continue
        aim = Quat.looking(robot.pos + CHEST - dome.pos)
        dome.rotation = dome.rotation.slerp(aim, 0.25)
        if w.tick >= dome.fired_at + 30 and dome.forward.dot(aim.forward) > 0.97:
            dome.fired_at = robot.hit_at = w.tick
            robot.health -= 2 * dome.rank
            w.cue(SHOT, source=dome)
            if robot.health <= 0:
                match.gold += 6
                match.score += 10 * match.wave
                w.cue(WRECKED, at=robot.pos + CHEST)


def clear(w: World) -> None:
    for robot in w.all(Robot):
        if robot.health <= 0:
            w.despawn(robot)


def finish(w: World) -> None:
    match, records = w.state(Match), w.profile(Records, 0)
    won = match.lives > 0 and match.wave == WAVES and not match.waiting and not w.all(Robot)
    if won or match.lives == 0:
        match.score += 200 * match.lives
        records.best_score = max(records.best_score, match.score)
        w.cue(tc.Sound("builtin:win" if won else "builtin:hurt"))
        w.finish(won=won, score=match.score)


def preview(w: tc.ReadWorld, site: Vec3) -> tuple[tc.Widget, list[tc.Prop | tc.Line]]:
    """Return what shows the price, the range and the shape of a tower on the site under the cursor."""
    dome = dome_on(w, site)
    cost = price(dome)
    color = "white" if cost is None or cost <= w.state(Match).gold else "red"
    ring = [site + Quat.euler(yaw=step * tau / 48) * Vec3(0, 0.1, 4.7) for step in range(49)]
    props: list[tc.Prop | tc.Line] = [tc.Line(ring, color, width=2)]
    if dome is None:
        props.append(tc.Prop(Block.look, site + Vec3(0, 0.65, 0), scale=PILLAR, tint=color, opacity=0.6))
        props.append(tc.Prop(Dome.look, site + TOP, scale=1.1, opacity=0.5))
    label = tc.Text(f"{cost} gold" if cost else "Top rank", size=20, color=color)
    return tc.Placed(label, site + Vec3(0, 2.6, 0)), props


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    match, best = w.state(Match), w.profile(Records, seat).best_score
    figures = [tc.Text(f"Gold {match.gold}", color="gold"), tc.Text(f"Lives {match.lives}", color="cyan"),
               tc.Text(f"Score {match.score}"), tc.Text(f"Best {best}")]
    hud = [
        tc.Panel(figures, "top_left", row=True, gap=24, padding=12),
        tc.Inset(tc.Orthographic(Vec3(0, 20, 0), look_at=Vec3(), height=15), "top_right", size=(216, 120)),
        *[tc.Placed(tc.Bar(robot.health / robot.full_health, size=(40, 8), color="red"), robot)
          for robot in w.all(Robot)],
    ]
    props: list[tc.Prop | tc.Line] = [
        tc.Line([dome.pos + dome.forward * 1.2, dome.target.pos + CHEST], "yellow", width=2 + dome.rank)
        for dome in w.all(Dome) if dome.target and w.tick <= dome.fired_at + 4
    ]
    if w.result is not None:
        hud.append(tc.Panel([tc.Text(f"The crystal is {'safe!' if w.result['won'] else 'lost'}", size=48)]))
    elif (site := site_under(w.input(Pad, seat).cursor)) is not None:
        label, shapes = preview(w, site)
        hud.append(label)
        props += shapes
    if w.result is None:
        keys = "{build}: build or improve     {pan}: pan     Wheel: zoom"
        hud.append(tc.Text(keys, "bottom_left", 18, keys=True))
    if w.result is None and match.wave < WAVES:
        text = f"Send wave {match.wave + 1}"
        hud.append(tc.Choice(text, NEXT_WAVE, "bottom_right", enabled=not match.waiting))
    camera = tc.Orthographic(match.focus - SIGHT.forward * 40, match.focus, height=match.height, smooth=0.08)
    return tc.View(camera, hud, props=props)


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Build on a few good sites and then improve them, clicking twice a second."""
    sites = [Vec3(x, 0, z) for x, z in ((4, -2), (2, 0), (-2, 2), (-4, 0), (4, 2), (8, 2), (-4, 2), (2, -2))]
    site = min(sites, key=lambda each: price(dome_on(w, each)) or 999)
    cursor = tc.Pointer(site + Vec3(0, 10, 0), Vec3(0, -1, 0))
    is_quiet = w.tick > 90 and len(w.all(Robot)) < 3
    return Pad(cursor=cursor, build=tc.Button(pressed=w.tick % 30 == 0), picked=NEXT_WAVE if is_quiet else 0)


game = tc.Game("Towers", input=Pad, level=FIELD, systems=[build, send_waves, march, shoot, clear, finish],
               view=view, bot=bot, board=tc.Board("score", best="highest"))
