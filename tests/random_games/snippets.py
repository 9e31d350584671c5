"""The pieces of source that random games are made of. Every feature of the step has some here.

A name in braces is filled in by the method of that name in `generator.Dice`. Where a name ends in `_1`,
it gets the same value throughout its snippet.
"""

# Expressions that only read. A system folds their values into the state; `view` and `bot` ask them too.
QUERIES = [
    "(w.tick, w.dt, w.level, w.level_tick, w.seats, w.result, w.starts, w.bounds, w.route('round'))",
    "[w.input(Pad, seat) for seat in range(3)]",
    "w.input(Pad, 0).look.direction",
    "w.state(K.Extra)",
    "[w.profile(K.Career, seat) for seat in range(3)]",
    "list(w.all({kind}))",
    "w.all({kind})[-2:]",
    "[each.id for each in {{*w.all({kind})}}]",
    "[(each.alive, each.center) for each in w.all({kind})]",
    "[w.all(K.Hero).one(lambda hero: hero is each) for each in w.all(K.Hero)]",
    "w.near({kind}, {place}, {size})",
    "w.nearest({kind}, {place})",
    "w.inside({kind}, 'middle')",
    "w.touching({kind}, {place}, {box})",
    "w.ray({place}, {direction}, layers={layers})",
    "w.rays([{place}, {place}], {direction}, 20, layers={layers})",
    "w.sweep({place}, {box}, {direction}, {size}, layers={layers})",
    "w.sweep({place}, {box}, Vec3(), 0)",
    "w.sweeps({place}, {box}, [{direction}, {direction}], layers={layers})",
    "w.overlap({place}, {box}, layers={layers})",
    "w.overlaps([{place}, {place}], {box}, layers={layers})",
    "w.ray({place}, {direction}, layers=f'no layer {{w.tick}}')",
    "[w.sees(actor, target) for actor in w.all(K.Guard) for target in w.all({kind})[:3]]",
    "[w.sees(actor, Vec3(x, 1, z)) for actor in w.all(K.Guard) for x in (-7, 0, 7) for z in (-7, 0, 7)]",
    "[(actor.eyes, actor.heard({size})) for actor in w.all(K.Guard)]",
    "w.path(K.Guard, {ground}, {ground})",
    "w.flow(K.Guard, [{ground}, {ground}], {ground})",
    "w.all({leaf}).column(tc.Entity.pos)",
    "attempt(lambda: w.all(K.Shot).column(K.Rocket.fuel))",
    "attempt(lambda: w.all({kind}).column(tc.Entity.yaw))",
    "attempt(lambda: w.all(K.Shot).where(w.all(K.Shot).column(K.Shot.pos)[:, 1] > 1))",
    "[door.is_open for door in w.all(tc.Door)]",
    "[f(w.tick / 97) for f in (tc.sin, tc.cos, tc.tan, tc.atan, tc.exp)]",
    "(tc.asin(tc.noise(w.tick)), tc.acos(tc.noise(w.tick, 1)), tc.log(w.tick + 1), tc.pow({size}, {size}))",
    "(tc.atan2(w.tick, {size}), tc.length(w.all({leaf}).column(tc.Entity.pos)))",
    "(bool(w.input(Pad, 0).move), (1, 0, 0) + w.input(Pad, 0).move.xz)",
    "{place}.cross({direction}).normalized()",
    "(w.input(Pad, 0).cursor.on_plane(y={size}), w.input(Pad, 1).zoom)",
    "[(each.forward, each.up, each.right, each.parent) for each in w.all({oriented})]",
    "[(each.eyes, tc.clip_passed(each, 0.5)) for each in w.all({walker})]",
    "{rotation}.slerp(tc.Quat.looking({direction}), w.tick / 99).aligned({direction}).inverse() * {place}",
    "(tc.lerp({place}, {place}, 0.3), tc.approach({place}, {place}, {size}), tc.wrap_angle(w.tick))",
    "(tc.clamp(w.tick, 3, 9), getattr(w.ray({place}, {direction}), 'material', None))",
    "attempt(lambda: setattr(w, 'dt', 1 / (50 + w.tick)))",
]

# Queries that call the game's own kernels.
KERNEL_QUERIES = [
    "first_few(-w.tick - 1, 2**63 - 1, 1)",
    "first_few(w.tick, -(2**63), -1)",
    "spread(w.all({leaf}).column(tc.Entity.pos), w.tick)",
]

# Statements that change the world. `on_join` and a brain may run these too.
CHANGES = [
    "spawn(w, {leaf}, pos={place}, yaw={size})",
    "for n in range({count}):\n    spawn(w, K.Mote, pos={place} + Vec3(n / 9, 0, 0))",
    "for n in range(3):\n    spawn(w, {walker}, pos={ground_1})",
    "for each in w.all({leaf})[::2]:\n    w.despawn(each)",
    "for each in pick(w, {leaf}):\n    w.despawn(each)",
    "for each in pick(w, {kind}):\n    each.teleport({place}, yaw={size})",
    "for each in pick(w, {kind}):\n    each.scale, each.tint = {size}, 'red'",
    "for each in pick(w, {kind}):\n    each.visible, each.static = False, True",
    "for each in pick(w, {kind}):\n    each.animate('walk', speed={size}, restart=w.tick % 2)",
    "for each in pick(w, {walker}):\n    each.velocity = {direction} * {size} * 9",
    "for each in w.all({walker}):\n    each.walk({direction} * 5)",
    "for each in pick(w, {walker}):\n    each.jump()",
    "for each in w.all({walker}):\n    each.crouch()",
    "for each in w.all(K.Guard):\n    note(w, each.navigate({ground}, {size} * 2))",
    "for each in pick(w, K.Guard):\n    each.navigate(Vec3({extreme}, 0, 0), 0)",
    "for each in pick(w, K.Guard):\n    each.navigate(Vec3(1e12, 0, 0), 3)",
    "for each in pick(w, {walker}):\n    w.respawn(each)",
    "for each in pick(w, K.Guard):\n    note(w, each.hurt({size} * 9))",
    "for each in w.all(K.Crate):\n    note(w, each.move_toward({place}, {size} * 2))",
    "for each in pick(w, K.Crate):\n    each.size = {box}",
    "for each in pick(w, tc.Door):\n    each.set_open(not each.is_open)",
    "for each in pick(w, tc.Mechanism):\n    w.fire(each, by=next(iter(w.all(K.Hero)), None))",
    "w.fire({wire}, delay={size} / 20)",
    "w.noise({place}, {size} * 9, source=next(iter(w.all(K.Guard)), None))",
    "note(w, (w.rng.random(), w.rng.uniform(0, 9), w.rng.integer(0, 9), w.rng.shuffled(range(4))))",
    "w.rng.state = w.rng.state * -3",
    "w.state(K.Extra).count += 1",
    "w.all({leaf}).column(tc.Entity.pos)[:, 1] += 0.01",
    "motes = w.all(K.Mote)\n"
    "for each in motes.where(motes.column(K.Mote.pos)[:, 0] > {size}):\n    w.despawn(each)",
    # What is read from a column that was kept across spawns and despawns must not tell of spare room.
    "kept = w.all(K.Mote).column(K.Mote.pos)[:, 1]\nfor n in range({count}):\n    spawn(w, K.Mote)\n"
    "for each in w.all(K.Mote):\n    each.pos += Vec3(0, 0.1, 0)\nnote(w, kept)",
    "kept = w.all(K.Mote).column(K.Mote.pos)[::2]\nfor each in pick(w, K.Mote):\n    w.despawn(each)\n"
    "w.all(K.Mote).column(K.Mote.pos)[:] += 0.1\nnote(w, kept)",
    "for each in pick(w, {leaf_1}):\n    each.{field_1} = {value_1}",
    "for each in w.all({leaf_1}):\n    each.{field_1} = {value_1}",
    "column = w.all({leaf_1}).column({leaf_1}.{field_1})\ncolumn[:] = column[::-1].copy()",
    "perks = w.all(K.Mote).column(K.Mote.perks)\nperks[:] = ~perks",
    "w.all(K.Mote).column(K.Mote.trail)[:, 1:] *= 0.9",
    "w.cue(DING, at={place}, direction={direction})",
    "for each in pick(w, {kind}):\n    w.hold(HUM, source=each, rate=w.tick % 3)",
    "for each in pick(w, {oriented}):\n    each.rotation, each.stretch = {rotation} * each.rotation, {box}",
    "w.all({oriented}).column(tc.Oriented.rotation)[:] += {rotation}.array / 9",
    "w.all({oriented}).column(tc.Entity.yaw)[:] += 0.3",
    "for each in pick(w, {oriented}):\n    for parent in pick(w, {kind}):\n"
    "        attach(w, each, parent, offset={direction}, rotation={rotation}, bone='head')",
    "for hero in pick(w, K.Hero):\n    if len(w.all(K.Rocket)) < 6:\n"
    "        w.spawn(K.Rocket).attach(hero, offset={direction})",
    "for each in pick(w, {oriented}):\n    each.detach()",
    "for each in pick(w, {styled}):\n"
    "    each.wear(tc.Look('builtin:robot', scale=w.tick % 3, hide=['arm*']))",
    "for each in pick(w, {styled}):\n    each.opacity, each.emissive = {size} / 4, '#ff000080'",
    "for each in w.all({walker}):\n    each.animate('jump', loop=False, seconds={size} / 20, only='chest')",
    "w.save('random')",
    "w.keep('random')",
    "w.profile(K.Career, w.tick % 2).count += 1 + len(w.input(Pad, 0).said)",
]

# Statements that only a system may run.
SYSTEM_CHANGES = [
    "note(w, [w.events(what, tc.Mechanism) for what in HAPPENINGS])",
    "if w.level_tick > 30:\n    w.go_to('second')",
    "if w.input(Pad, 0).rare.pressed:\n    w.rewind({size} / 20)",
    "if w.tick > 70:\n    w.finish(score=w.state(K.Tally).checksum, word='\\ud800é', nothing=None)",
]

# When a statement runs. The button `rare` is seldom pressed, except in the ticks that are then undone.
CONDITIONS = [
    "True",
    "w.tick % {count} == 0",
    "w.rng.random() < 0.2",
    "any(w.input(Pad, seat).fire.pressed for seat in w.seats)",
    "any(w.input(Pad, seat).pick == 2 for seat in w.seats)",
    "any(w.input(Pad, seat).rare.pressed for seat in w.seats)",
]

# A field's annotation, its default, and the values that it is given.
FIELDS = [
    ("int", "3", ["w.tick", "-(2**63)", "2**63 - 1"]),
    ("float", "0.5", ["w.tick / 7", "-0.0", "{extreme}"]),
    ("bool", "False", ["True", "w.tick % 2 == 0"]),
    ("Vec2", "Vec2(1, 2)", ["w.input(Pad, 0).move", "Vec2({extreme}, 0)"]),
    ("Vec3", "Vec3()", ["{place}", "Vec3(0, {extreme}, 0)"]),
    ("tc.Quat", "tc.Quat()", ["{rotation}", "tc.Quat(0, w.tick, 0, 1)"]),
    ("Vec3 | None", "None", ["{place}", "None"]),
    ("Annotated[tuple[Vec3, ...], tc.MaxLength(2)]", "()", ["({place}, each.pos)", "()"]),
    ("Annotated[tuple[tc.Entity, ...], tc.MaxLength(3)]", "()", ["tuple(w.all({kind})[:3])"]),
    ("tuple[Mood, Mood]", "(Mood.CALM, Mood.CALM)", ["(K.Mood.ANGRY, K.Mood.CALM)"]),
    ("Mood", "Mood.CALM", ["K.Mood.ANGRY", "w.rng.choice(list(K.Mood))"]),
    ("Rank", "Rank.LOW", ["K.Rank.HIGH"]),
    ("Perk", "Perk.FAST", ["K.Perk(0)", "~K.Perk.FAST", "K.Perk(64)"]),
    ("tc.Entity | None", "None", ["next(iter(pick(w, {kind})), None)", "each"]),
    ("Annotated[str, tc.MaxLength(4)]", "'é'", ["''", "'\\0\\ud800🙂'", "str(w.tick)"]),
    ("Annotated[tuple[int, ...], tc.MaxLength(3)]", "()", ["w.seats", "(-(2**62),)"]),
    ("Annotated[tuple[float, ...], tc.MaxLength(2)]", "(1.0,)", ["()", "(w.tick / 3, -0.0)"]),
]

PARTS = [
    "tc.Box({place}, {box}, layer={layer})",
    "tc.Box({ground}, Vec3({size}, 0.5, {size}))",
    "tc.Heightfield([[0, 0.2, 0.9], [0, 0.5, 1.4], [0, 0.2, 0.9]], cell_size=2)",
    "tc.Box({ground}, Vec3(3, 0.4, 5), rotation={rotation}, material=tc.Material(name='ice'))",
    "tc.Mesh('deck.glb', {ground})",
    "tc.Mesh('deck.glb', {place}, rotation={rotation})",
    "tc.place({oriented}, pos={ground}, rotation={rotation})",
    "tc.Start({ground}, yaw={size})",
    "tc.place({leaf}, pos={ground})",
    "tc.place(K.Guard, pos={ground})",
    "tc.place(K.Crate, pos={place}, size=Vec3(5, 4, 0.5))",
    "tc.place(tc.Door, pos={place}, size={box}, name={wire}, key={key}, speed=6, wait=0.2)",
    "tc.place(tc.Lift, pos={ground} - Vec3(0, 0.2, 0), target={wire}, speed={size} * 2, wait=0.2)",
    "tc.place(tc.Switch, pos={place}, target={wire}, wait=0.1)",
    "tc.place(tc.Platform, pos={ground} - Vec3(0, 0.1, 0), travel={direction} * 3, speed={size}, wait=0.1)",
    "tc.place(tc.Platform, route='round', speed=9, wait=0)",
    "tc.place(tc.Trigger, pos={place}, size={box} * 2, target={wire}, repeat=0.1, message='Hello')",
    "tc.place(tc.Trigger, pos={place}, size=Vec3(16, 4, 0.1), removes={wire}, delay=0.1)",
    "tc.place(tc.Pickup, pos={ground}, size={box} * 2, gives='coins', respawn={size} / 9)",
    "tc.place(tc.Key, pos={ground}, size={box} * 2, name='iron')",
    "tc.place(tc.Teleport, pos={place}, size={box}, target={wire})",
    "tc.place(tc.Checkpoint, pos={place}, size={box} * 2)",
    "tc.place(tc.Exit, pos={place}, to='second')",
    "tc.place(tc.Relay, pos={place}, name={wire}, target={wire}, count=2)",
]

# The arguments of a `tc.Body`, of which each kind of character takes a few.
BODY_OPTIONS = [
    "platform_momentum=False",
    "ramp_momentum=False",
    "rests_in_corners=False",
    "separation_speed=9",
    "swept_triggers=False",
    "steps_aside=False",
    "width=0.4",
    "height=1.2",
    "crouch_height=0.5",
    "acceleration=20",
    "friction=5",
    "air_acceleration=0",
    "gravity=9",
    "terminal_speed=10",
    "jump_speed=12",
    "step_height=0.1",
    "max_slope=0.3",
    "coyote_time=0",
    "jump_buffer=0",
    "turn_speed=0",
    "max_drop=1",
    "passes=('characters', 'glass')",
]
