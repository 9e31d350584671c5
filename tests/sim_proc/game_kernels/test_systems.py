"""A system under `@tc.kernel` does what it does without, errors included, or is refused as the game loads."""

import re
import runpy
import textwrap

import pytest

import tercet as tc
from protocol.host.errors import GameErrorAtLine
from sim_proc.compiling.kernels import GAME_KERNELS, KERNELS
from sim_proc.game_kernels.advice import kernel_status
from sim_proc.game_kernels.source import source_of
from sim_proc.game_kernels.systems.binding import Binding
from tests.sim_proc.game_kernels.random_systems import HEAD, compare, history, random_system
from tests.sim_proc.game_kernels.system_world import Mote, sim_of

FIRST_LINE = HEAD.count("\n") + 1
SPEED = 1.0
WEIGHTS = {"all": [1, 2]}


def source_with(body):
    return HEAD + textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n"


@pytest.mark.parametrize("seed", [10, 18])
def test_a_few_random_systems_give_the_same_digests_compiled_and_plain(compiled, tmp_path, seed):
    system = compare(random_system(seed), tmp_path / "random.py", with_bodies=seed % 3 == 0)
    assert system.fallbacks < system.runs


@pytest.mark.long
@pytest.mark.parametrize("first", range(0, 500, 25))
def test_five_hundred_random_systems(compiled, tmp_path, first):
    seeds = range(first, first + 25)
    systems = [
        compare(random_system(seed), tmp_path / f"{seed}.py", with_bodies=seed % 3 == 0) for seed in seeds
    ]
    assert sum(system.fallbacks for system in systems) < sum(system.runs for system in systems) / 4


def test_an_int_keeps_its_zero_without_a_sign_and_a_float_does_not(compiled, tmp_path):
    body = """
        x = max(0, m.heat)
        m.scale, m.way = -x, -Vec3(0, x, 0.0) * n
        m.yaw = (x if n else False) * -1 // 3
    """
    assert compare(source_with(body), tmp_path / "zeros.py").fallbacks == 0


def test_closures_wrappers_dicts_and_tuples_mean_what_they_do_in_python(compiled, tmp_path):
    body = """
        best = -5
        near = lambda o: (o.pos - v).length
        if m.heat > 0:
            v = m.pos
        for o in (o for o in w.all(Mote) if o.count > best):
            best = o.count + 1
            tally.count += 1
        m.friend = min(w.all(Mote), key=lambda o: (round(near(o)), -o.count))
        cool_if_hot(m, 0.25)
        if m.friend is not None:
            cool(m.friend, DAMAGE[n % 2] + DAMAGE.get(n, 0.5))
        m.mood = w.rng.choice(list(Mood))
        m.note = "a constant in a wide field"
        if isinstance(m, Spark):
            m.scale = Spark.boost(m)
        for kind in (Spark, Hero):
            for o in w.all(kind):
                if o.pos.x < 0:
                    continue
                tally.count += 1
    """
    assert compare(source_with(body), tmp_path / "meanings.py").fallbacks == 0


def test_a_kernel_of_the_world_that_returns_a_value_gives_it(compiled):
    @tc.kernel
    def count(w):
        return len(w.all(Mote))

    assert count(sim_of(count).world) == 5


def test_a_ray_meets_what_the_system_has_just_moved(compiled, tmp_path):
    body = """
        for kind in (Slab, Hero, Crate):
            thing = w.all(kind)[0]
            thing.pos = m.pos + Vec3(0, 3, 0)
            for _ in range(20):
                hit = w.ray(m.pos, Vec3(0, 1, 0))
                assert hit.entity is thing
            tally.total += hit.distance
            thing.pos += Vec3(30, 0, 0)
    """
    assert compare(source_with(body), tmp_path / "rays.py", with_bodies=True).fallbacks == 0


HAZARDS = """
    m.heat += w.rng.random()
    w.cue(DING)
    match w.state(Tally).count if n == 2 else 0:
        case 1: m.count = 2**62 * (n + 2)
        case 2: x = 1 / (n - n)
        case 3: x = n % (w.tick - w.tick)
        case 4: x = m.friend.friend.friend.heat
        case 5: v = CORNERS[n + 1]
        case 6: x = w.all(Spark)[99].heat
        case 7: m.heat = math.inf * 0 * n
        case 8: assert not n, "no"
        case 9: raise KeyError(n)
        case 10: m.count = m.heat
        case 11: x = w.ray(v, v * 0)
        case 12: m.count = 2**62 * (n + 2) % 1000
        case 13: w.finish(n=n)
"""


def test_each_error_is_pythons_own_at_the_authors_line_after_the_same_writes(compiled, tmp_path):
    path = tmp_path / "hazards.py"
    path.write_text(source_with(HAZARDS))
    function = runpy.run_path(str(path))["system"]
    kernel = tc.kernel(function)
    errors = []
    for case in range(14):
        ours, pythons = (
            history(each, path, with_bodies=False, ticks=2, count=case) for each in (kernel, function)
        )
        assert ours == pythons
        if len(ours[-1]) == 4:
            assert ours[-1][2] == [FIRST_LINE + 2 + case]
            errors.append(ours[-1][0].__name__.removesuffix("Error"))
    assert (
        " ".join(errors)
        == "Value ZeroDivision ZeroDivision Attribute Index Index Value Assertion Key Type Value"
    )
    assert source_of(kernel).system.runs > source_of(kernel).system.fallbacks >= 13


class Bolt(tc.Entity):
    target: Mote


def test_a_despawned_reference_raises_at_the_authors_line(compiled):
    @tc.kernel
    def home(w):
        for bolt in w.all(Bolt):
            bolt.pos = bolt.target.pos

    sim = tc.Sim(tc.Game("Bolts", systems=[home]))
    bolt = sim.world.spawn(Bolt, target=sim.world.spawn(Mote, pos=tc.Vec3(1, 2, 3)))
    sim.step()
    assert bolt.pos == (1, 2, 3) and source_of(home).system.runs == 1
    sim.world.despawn(bolt.target)
    with pytest.raises(ReferenceError, match="the Mote in this field was despawned") as raised:
        sim.step()
    assert any("bolt.pos = bolt.target.pos" in str(entry.statement) for entry in raised.traceback)


def test_it_follows_changed_constants_new_kinds_and_moved_columns(compiled, monkeypatch):
    @tc.kernel
    def warm(w):
        for mote in w.all(Mote):
            mote.heat += SPEED * WEIGHTS["all"][1] * mote.weight

    sim = tc.Sim(tc.Game("Warm", systems=[warm]))
    first = sim.world.spawn(Mote, heat=0)
    sim.step()
    branch = sim.copy()
    monkeypatch.setitem(globals(), "SPEED", 10.0)
    sim.step()

    class Ember(Mote):
        weight = 7

    late = [sim.world.spawn(kind, heat=0) for kind in [Mote] * 99 + [Ember]]
    monkeypatch.setitem(globals(), "WEIGHTS", {"all": [1, 2]})
    sim.step()
    WEIGHTS["all"][1] = 0
    sim.step()
    branch.step()
    assert [first.heat, late[0].heat, late[-1].heat, branch.world.all(Mote).one().heat] == [84, 40, 140, 4]
    assert (source_of(warm).system.runs, source_of(warm).system.fallbacks) == (5, 0)


def test_the_function_itself_runs_until_the_machine_code_is_ready(compiled, monkeypatch):
    @tc.kernel
    def warm(w):
        for mote in w.all(Mote):
            mote.heat += w.rng.random()

    queued = []
    monkeypatch.setattr(GAME_KERNELS, "compiling", "in the background")
    monkeypatch.setattr(KERNELS, "load_in_background", queued.extend)
    sim, plain = sim_of(warm), sim_of(warm.__wrapped__)
    for tick in range(6):
        if tick == 3:
            assert kernel_status(warm, sim.world).state == "compiling"
            KERNELS.load_now(queued)
        sim.step()
        plain.step()
        assert sim.digest == plain.digest
    assert (len(queued), source_of(warm).system.runs) == (1, 3)
    assert kernel_status(warm, sim.world) == ("compiled", "")
    assert kernel_status(warm.__wrapped__, sim.world) == ("compilable", "")
    assert re.match(
        r"line \d+: a kernel cannot despawn", kernel_status(sim._run.rules.systems[0], sim.world).detail
    )


def test_a_signal_inside_a_call_to_python_is_raised_and_not_swallowed(compiled, monkeypatch):
    @tc.kernel
    def look(w):
        w.overlap(tc.Vec3(), tc.Vec3(1, 1, 1))

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Binding, "_make_call", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sim_of(look).step()


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("w.spawn(Mote)", "cannot spawn; set a field"),
        ("w.despawn(m)", "cannot despawn"),
        ("m.animate('run')", "cannot use Entity.animate"),
        ("w.noise(v, 3)", "cannot use World.noise"),
        ("print(n)", "take @tc.kernel off"),
        ("x = math.sin(m.heat)", "use tc.sin"),
        ("x = m.heat ** 2", "write x * x"),
        ("x = sum(o.heat for o in w.all(Mote))", "add them in a loop"),
        ("x = m.haet", "a Mote has no .haet"),
        ("m.weight = 3", "is no field"),
        ("x = nowhere", "nowhere is not defined"),
        ("x = steer(1)", "steer cannot take these arguments"),
        ("x = {n: 1}", "cannot be compiled"),
        ("x = [o.heat for o in w.all(Mote)]", "holds entities or ints"),
        ("CORNERS.append(v)", "cannot change a list"),
        ("CORNERS[0] = v", "cannot assign to"),
        ("m.trail = (m.heat,)", "a tuple of any length"),
        ("m.heat = (v if n else 1.0) * 2", "a Vec3 on one path and a number on another"),
        ("x = w.ray(v, v).material == 'ice'", "cannot read a hit's material"),
        ("x = w.ray(v, v, layers='a' if n else 'b')", "`layers` must be a constant"),
        ("x = m.tint == 'red'", "cannot read a field that holds a colour"),
        ("x = w.all(Mote).column(Mote.pos)", "has no arrays"),
        ("system(w)", "calls itself"),
        ("it = iter(w.all(Mote)); x = next(it).heat + next(it).heat", "an iterator only once"),
        ("x = next(w.near(Mote, v, 1), None)", "next takes a generator"),
        ("m.lit = any((e := o).lit for o in w.all(Mote))", "cannot reach out of a comprehension"),
        ("x = any(zip((w.rng.random() for _ in range(9)), CORNERS))", "zip cannot take an iterator"),
        ("x = scaler(n)(2)", "cannot return a lambda"),
        ("m.lit = n == LEVELS[1]", "convert the constant"),
        ("x = next(TURNS)", "next takes a generator"),
        ("for x in TURNS: pass", "has no length"),
        ("x, *rest = v", "cannot assign to"),
        ("x = random.random()", "use w.rng"),
        ("x = (lambda a, *, n=5: a * n)(1)", "has no defaults"),
        ("a = [1]; a += [2]", "cannot change a list"),
        ("global SPEEDS", "use a field of a tc.State"),
        ("try: pass\nfinally: pass", "cannot catch an error"),
    ],
    ids=lambda text: text[:24],
)
def test_what_cannot_be_compiled_is_refused_as_the_game_loads(tmp_path, body, advice):
    path = tmp_path / "refused.py"
    path.write_text(source_with(body))
    kernel = tc.kernel(runpy.run_path(str(path))["system"])
    with pytest.raises(GameErrorAtLine, match=f"in the kernel system: .*{re.escape(advice)}") as raised:
        tc.Game("Refused", systems=[kernel])
    assert (raised.value.file, raised.value.line) == (str(path), FIRST_LINE)
