"""Race karts over three laps of a banked track, against rivals, friends and the ghost of your best run."""

from itertools import pairwise
from math import tau

import tercet as tc
from tercet import Quat, Vec3, World


class Pad(tc.Input):
    throttle: float = tc.axis(("s", "w"), ("down", "up"), ("left_trigger", "right_trigger"))
    steer: float = tc.axis(("a", "d"), ("left", "right"), ("left_stick_left", "left_stick_right"))
    drift: tc.Button = tc.button("space", "pad_south")
    rescue: tc.Button = tc.button("r", "pad_north")


LAPS, COUNTDOWN, LAST_CALL = 3, 180, 1200  # the last two are in ticks
STEPS, WIDTH = 96, 13.0  # the track is a ring of this many slabs or steps, and is this wide
GATE_STEP, CRATE_STEPS = 44, (13, 35, 55)
RAMPS = (4, -4), (64, 4)  # each of these is a step, and the metres to the right of the middle line
GRID = [(step, right) for step in (-1, -2, -3) for right in (-2.5, 2.5)]
UP = Vec3(0, 1, 0)
COLORS = ("red", "azure", "gold", "lime", "purple", "orange")  # one for each kart
PLACES = ("1st", "2nd", "3rd", "4th", "5th", "6th")
HELP = "{throttle}: drive     {steer}: steer     {drift}: drift     {rescue}: back to the track"

NEARBY = tc.InverseRolloff(reference=4, maximum=70)
ENGINE = tc.Sound("builtin:grind", loop=True, gain=0.4, attenuation=NEARBY, doppler=1, max_instances=6)
SKID = tc.Sound("builtin:river", loop=True, rate=3, gain=0.7, attenuation=NEARBY)
SMOKE = tc.Effect(emitter=tc.DriftEmitter(radius=0.5), lifetime=(0.5, 0.9), size=(0.7, 1.2), opacity=0.45)
CRASH = tc.Cue(tc.Sound("builtin:shot", rate=0.45, rate_variance=0.2, attenuation=NEARBY),
               tc.Effect(count=14, emitter=tc.SphereEmitter(speed=(2, 6)), size=0.12, color="gold"))
BEEP, LAP, WIN = tc.Sound("builtin:click"), tc.Sound("builtin:coin"), tc.Sound("builtin:win")


class Kart(tc.Vehicle):
    look = tc.Look("builtin:kart")
    shape = tc.Compound((tc.Cuboid(Vec3(1.7, 0.7, 2.6)), Vec3(0, 0.23, 0)))
    wheels = tuple(tc.Wheel(Vec3(x, -0.1, z), radius=0.33, steers=z > 0, travel=0.14)
                   for x in (-0.7, 0.7) for z in (-0.85, 0.85))
    grips = {"grass": 0.6}  # noqa: RUF012
    mass: float = 200
    top_speed: float = 26
    acceleration: float = 10
    grip: float = 1.7
    spring: float = 2
    seat: int = -1  # a kart with no player drives itself
    number: int
    step: int  # the slabs that it has passed since the start line
    moved_at: int = COUNTDOWN  # the tick on which `step` last grew
    finished_at: int = 0


class Crate(tc.RigidBody):
    look = tc.Look("builtin:cube", color="#c98d4b")
    shape = tc.Cuboid()
    mass: float = 3


class Gate(tc.RigidBody):
    look = tc.Look("builtin:cube", color="gold")
    shape = tc.Cuboid()
    stretch: Vec3 = Vec3(6.1, 1.1, 0.25)
    mass: float = 8


class Records(tc.Profile):
    best_ticks: int = 0


def middle(step: float) -> Vec3:
    """Return the point of the track's middle line that is this many slabs from the start."""
    angle = tau * step / STEPS + 1.2
    return Vec3(82 * tc.cos(angle), 0, 54 * tc.sin(angle) + 12 * tc.cos(2 * angle))


def bend(step: float) -> float:
    """Return the radians by which the track turns left in a metre."""
    before, after = middle(step) - middle(step - 1), middle(step + 1) - middle(step)
    return tc.wrap_angle(Quat.looking(after).yaw - Quat.looking(before).yaw) / after.length


def frame(step: float) -> tuple[Vec3, Quat]:
    """Return the middle of the road and how it lies. It is banked in a bend, about its inner edge."""
    bank = tc.clamp(-8 * bend(step), -0.25, 0.25)
    heading = Quat.looking(middle(step + 0.5) - middle(step - 0.5)).yaw
    return middle(step) + UP * (0.05 + abs(bank) * WIDTH / 2), Quat.euler(heading, roll=bank)


FRAMES = [frame(step) for step in range(STEPS)]
BENDS = [abs(bend(step)) for step in range(STEPS)]


def lie(step: int) -> Quat:
    return FRAMES[step % STEPS][1]


def on_track(step: int, right: float = 0, up: float = 0) -> Vec3:
    pos, rotation = FRAMES[step % STEPS]
    return pos + rotation.right * right + rotation.up * up


def strip(step: int, right: float, up: float, width: float, height: float, color: str, *,
          solid: bool = True) -> tc.Box:
    """Return a box that lies along the track from one step to the next, with its top at `up`."""
    start, end = (on_track(each, right, up - height / 2) for each in (step, step + 1))
    size = Vec3(width, height, (end - start).length + 0.1 * width)
    rotation = Quat.looking(end - start, frame(step + 0.5)[1].up)
    return tc.Box((start + end) / 2, size, rotation=rotation, color=color, solid=solid)


def barrier(step: int, side: int) -> tc.Box:
    """Return a piece of a barrier. It is upright and meets the next at its face, so no kart catches on it."""
    start, end = (on_track(each, side * WIDTH / 2) for each in (step, step + 1))
    rotation = Quat.looking((end - start).replace(y=0))
    center = (start + end) / 2 + rotation.right * side * 0.4 - UP * 1.6
    size = Vec3(0.8, 5.8, (end - start).dot(rotation.forward))
    return tc.Box(center, size, rotation=rotation, color="red" if step % 2 else "white")


def slab(step: int) -> list[tc.Box]:
    """Return one piece of the road, in narrow lanes so that its twist leaves no ledge, with its barriers."""
    lanes = [(left + right) / 2 for left, right in pairwise(WIDTH * (n / 5 - 0.5) for n in range(6))]
    boxes = [strip(step, lane, 0, WIDTH / 5 + 0.05, 1, "#4b505a") for lane in lanes]
    boxes += [barrier(step, side) for side in (-1, 1)]
    if step % 2:
        boxes.append(strip(step, 0, 0.02, 0.25, 0.1, "#e8e4d0", solid=False))
    return boxes


def fixture(step: int, right: float, up: float, size: Vec3, color: str, *, solid: bool = True) -> tc.Box:
    return tc.Box(on_track(step, right, up), size, rotation=lie(step), color=color, solid=solid)


def start_line() -> list[tc.Box]:
    """Return the chequered arch, and the line under it."""
    boxes = [fixture(0, side * 7.5, 2.5, Vec3(0.6, 8, 0.6), "white") for side in (-1, 1)]
    for column in range(18):
        for row in range(2):
            color = "white" if (column + row) % 2 else "#16181d"
            boxes.append(fixture(0, 0.8 * column - 6.8, 5.2 + 0.8 * row, Vec3(0.8, 0.8, 0.3), color))
    return [*boxes, fixture(0, 0, 0, Vec3(WIDTH, 0.08, 0.8), "white", solid=False)]


def tree(number: int) -> list[tc.Box]:
    """Return a tree beside the track."""
    side, size = 1 if number % 2 else -1, 2.5 + 2 * tc.noise(number, 1)
    foot = on_track(number, side * (12 + 14 * tc.noise(number, 2))).replace(y=0)
    color = ("#3f8a48", "#2f7443", "#5a9c3f")[number % 3]
    tilt = Quat.euler(number, 0.5, 0.6)
    crown = tc.Box(foot + UP * size * 1.3, Vec3(size, size, size), color=color, rotation=tilt)
    return [tc.Box(foot + UP * size / 2, Vec3(0.6, size, 0.6), color="brown"), crown]


TRACK = tc.Level(
    tc.Sun(Vec3(-0.45, -1.3, -0.55)),
    tc.Sky(fog=0.002),
    tc.Box(Vec3(0, -1, 0), Vec3(900, 2, 900), material=tc.Material("#74b356", name="grass"), shadow=False),
    *[box for step in range(STEPS) for box in slab(step) + tree(step)],
    *start_line(),
    *[tc.Box(on_track(step, right, 0.45), Vec3(5.6, 1.1, 6), rotation=lie(step), ramp="+z", color="orange")
      for step, right in RAMPS],
    *[fixture(GATE_STEP, side * 7.1, 1, Vec3(0.7, 3, 0.7), "#303743") for side in (-1, 1)],
    *[tc.place(Gate, pos=on_track(GATE_STEP, side * 3.25, 0.8), rotation=lie(GATE_STEP)) for side in (-1, 1)],
    *[tc.place(Crate, pos=on_track(step, 1.1 * (column + row / 2 - 1), row + 0.55), rotation=lie(step))
      for step in CRATE_STEPS for row in range(3) for column in range(3 - row)],
    *[tc.place(Kart, pos=on_track(step, right, 0.45), rotation=lie(step), step=step, number=number,
               tint=COLORS[number]) for number, (step, right) in enumerate(GRID)],
)


def kart_in(w: tc.ReadWorld, seat: int) -> Kart:
    return w.all(Kart).one(lambda kart: kart.seat == seat)


def join(w: World, seat: int) -> None:
    """Take over a rival's kart. The first player starts at the back."""
    w.all(Kart).one(lambda kart: kart.number == len(COLORS) - 1 - seat).seat = seat


def leave(w: World, seat: int) -> None:
    kart_in(w, seat).seat = -1


def hang_gates(w: World) -> None:
    if w.all(tc.HingeJoint):
        return
    for gate, side in zip(w.all(Gate), (-1, 1), strict=True):
        w.spawn(tc.HingeJoint, a=gate, pos=on_track(GATE_STEP, side * 6.25, 0.8), axis=gate.up, spring=0.25)


def autopilot(kart: Kart, pace: float) -> Pad:
    """Steer for a point ahead in the kart's own lane, and take each bend at a share of the grip."""
    ahead = kart.rotation.inverse() * (on_track(kart.step + 3, 2.5 * (kart.number % 3 - 1)) - kart.pos)
    sharpest = max(BENDS[(kart.step + step) % STEPS] for step in range(6))
    is_too_fast = kart.speed > pace * kart.top_speed or kart.speed * kart.speed * sharpest > 17 * pace
    return Pad(throttle=0 if is_too_fast else 1, steer=tc.clamp(-3 * tc.atan2(ahead.x, ahead.z), -1, 1))


def drive(w: World) -> None:
    if w.tick <= COUNTDOWN and w.tick % 60 == 0:
        w.cue(LAP if w.tick == COUNTDOWN else BEEP)
    for kart in w.all(Kart):
        is_played = kart.seat >= 0 and not kart.finished_at
        pad = w.input(Pad, kart.seat) if is_played else autopilot(kart, 0.92 - 0.03 * kart.number)
        if w.tick >= COUNTDOWN:
            kart.drive(pad.throttle, pad.steer, handbrake=pad.drift.held)
        is_stuck = w.tick > kart.moved_at + 180 and (not is_played or kart.up.y < 0.3)
        if is_stuck or (pad.rescue.pressed and w.tick > COUNTDOWN):
            kart.teleport(on_track(kart.step, up=1.5))
            kart.rotation, kart.moved_at = lie(kart.step), w.tick
        w.hold(ENGINE, source=kart, rate=1 + abs(kart.speed) / 9 + 0.4 * abs(pad.throttle))
        if kart.skid > 0.2:
            w.hold(SKID, source=kart, gain=kart.skid)
            w.hold(SMOKE, source=kart, per_second=50 * kart.skid)
    for contact in w.contacts(Kart):
        if contact.began and contact.impulse > 60:
            w.cue(CRASH, at=contact.point)


def past(kart: Kart, step: int) -> float:
    """Return the metres by which a kart is beyond a step of the track."""
    return (kart.pos - on_track(step)).dot(lie(step).forward)


def standings(w: tc.ReadWorld) -> list[Kart]:
    """Return the karts from the first to the last."""
    by_distance = sorted(w.all(Kart), key=lambda kart: (kart.step, past(kart, kart.step)), reverse=True)
    return sorted(by_distance, key=lambda kart: kart.finished_at or w.tick + 1)


def count_laps(w: World) -> None:
    """Move each kart on to the next step once it passes that on the road, so that no short cut counts."""
    for kart in w.all(Kart):
        if past(kart, kart.step + 1) > 0 and (kart.pos - on_track(kart.step + 1)).length < WIDTH:
            kart.step, kart.moved_at = kart.step + 1, w.tick
            if kart.seat >= 0 and kart.step > 0 and kart.step % STEPS == 0:
                w.cue(LAP)
        if kart.step == LAPS * STEPS and not kart.finished_at:
            kart.finished_at = w.tick
            if kart.seat >= 0 and not 0 < w.profile(Records, kart.seat).best_ticks <= w.tick - COUNTDOWN:
                w.profile(Records, kart.seat).best_ticks = w.tick - COUNTDOWN
                w.keep("best", seat=kart.seat)


def finish(w: World) -> None:
    """End the race when every player is home, or a while after the first of them."""
    home = [kart for kart in w.all(Kart) if kart.seat >= 0 and kart.finished_at]
    first = min(home, key=lambda kart: kart.finished_at, default=None)
    if first and (len(home) == len(w.seats) or w.tick > first.finished_at + LAST_CALL):
        w.cue(WIN)
        seconds = round((first.finished_at - COUNTDOWN) * w.dt, 2)
        w.finish(seconds=seconds, place=standings(w).index(first) + 1)


def clock(w: tc.ReadWorld, ticks: int) -> str:
    minutes, seconds = divmod(max(ticks, 0) * w.dt, 60)
    return f"{minutes:.0f}:{seconds:05.2f}"


def minimap(w: tc.ReadWorld, me: Kart) -> list[tc.Widget]:
    """Return a dot for every other step of the track, and a larger one for each kart."""
    dots = [(pos, 5, "#ffffffb0") for pos, _ in FRAMES[::2]]
    dots += [(kart.pos, 15 if kart is me else 10, COLORS[kart.number]) for kart in w.all(Kart)]
    return [tc.Placed(tc.Rectangle((size, size), "center", color, rounding=size / 2),
                      (pos.x - 105, pos.z + 85), origin="top_right") for pos, size, color in dots]


def view(w: tc.ReadWorld, seat: int) -> tc.View:
    me, best = kart_in(w, seat), w.profile(Records, seat).best_ticks
    place, time = PLACES[standings(w).index(me)], clock(w, (me.finished_at or w.tick) - COUNTDOWN)
    figures = [tc.Text(place, size=48, color=COLORS[me.number]),
               tc.Text(f"Lap {tc.clamp(me.step // STEPS + 1, 1, LAPS)} of {LAPS}"), tc.Text(time)]
    if best:
        figures.append(tc.Text(f"Best {clock(w, best)}", size=18))
    hud = [tc.Panel(figures, "top_left", padding=12), *minimap(w, me),
           tc.Text(f"{abs(me.speed) * 3.6:.0f} km/h", "bottom_right", size=36)]
    if w.result is not None or me.finished_at:
        hud.append(tc.Panel([tc.Text(f"{place} in {time}" if me.finished_at else "Too late", size=48)]))
    elif w.tick < COUNTDOWN + 45:
        hud.append(tc.Text(str((COUNTDOWN - w.tick - 1) // 60 + 1 or "Go!"), "center", size=96, color="gold"))
        hud.append(tc.Text(HELP, "bottom_left", size=18, keys=True, width=400))
    elif (me.pos - on_track(me.step)).length > 2 * WIDTH or w.tick > me.moved_at + 240:
        hud.append(tc.Text("{rescue}: back to the track", "center", keys=True))
    camera = tc.Chase(me, distance=6.5, pitch=-0.24, height=1.2, fov=1 + abs(me.speed) / 160, collide=False)
    return tc.View(camera, hud, ghosts=[tc.Ghost("best", Kart)])


def bot(w: tc.ReadWorld, seat: int) -> Pad:
    """Drive as a rival does, but faster, and call for a rescue when stuck."""
    me = kart_in(w, seat)
    pad = autopilot(me, 1)
    return Pad(throttle=pad.throttle, steer=pad.steer, rescue=tc.Button(pressed=w.tick > me.moved_at + 180))


game = tc.Game("Rally", input=Pad, level=TRACK, seats=len(COLORS), on_join=join, on_leave=leave,
               systems=[hang_gates, drive, count_laps, finish], view=view, bot=bot,
               board=tc.Board("seconds", best="lowest"))
