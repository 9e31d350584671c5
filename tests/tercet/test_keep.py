import pytest

import tercet as tc
from tercet import Vec3
from tercet.examples import keep

pytestmark = pytest.mark.usefixtures("compiled")

WAVES = ["Wave 1 of 3", "Wave 2 of 3", "Wave 3 of 3"]
PHASES = ["I. The Warlord", "II. The Warlord Leaps", "III. The Sky Burns"]
PARTS = ["dialogue", *WAVES, "cutscene", *PHASES]


def part_of(w):
    return w.state(keep.Stage).chapter or ("cutscene" if w.all(keep.Warlord) else "dialogue")


def idle(w, seat):
    return keep.Pad()


def play_until(match, condition, bot=keep.bot):
    """Play a `tc.Sim` or a `tc.FakeNet` until its world meets the condition."""
    for _ in range(1500):
        if condition(match.world):
            return
        match.play(bot, seconds=0.1)
    pytest.fail(f"the game is still in {part_of(match.world)!r}, with the result {match.result}")


def loaded(path):
    sim = tc.Sim(keep.game)
    sim.load(path)
    return sim


class Playthrough:
    """The bot's game, with a save from 3.5 seconds into each part, and the digest of each half second."""

    def __init__(self, folder):
        self.sim, self.saves, self.digests = tc.Sim(keep.game), {}, {}
        w, began = self.sim.world, {}
        while self.sim.result is None and w.tick < 9000:
            self.sim.play(seconds=0.5)
            self.digests[w.tick] = self.sim.digest
            part = part_of(w)
            if w.tick == began.setdefault(part, w.tick) + 210:
                self.saves[part] = folder / f"{w.tick}.save"
                self.sim.save(self.saves[part])


@pytest.fixture(scope="module")
def _played():
    return []


@pytest.fixture
def played(_played, compiled, tmp_path_factory):
    if not _played:
        _played.append(Playthrough(tmp_path_factory.mktemp("keep")))
    return _played[0]


def test_the_bot_wins_through_every_part_and_the_tape_verifies(played):
    assert list(played.saves) == PARTS
    assert played.sim.result["won"] and 60 < played.sim.result["seconds"] < 90
    assert tc.verify(keep.game, played.sim.tape).result == played.sim.result


@pytest.mark.parametrize("seconds", [3, pytest.param(90, marks=pytest.mark.long)])
def test_a_save_from_each_part_goes_on_to_the_same_digest(played, seconds):
    for part in PARTS:
        sim = loaded(played.saves[part])
        assert part_of(sim.world) == part
        sim.play(seconds=seconds)
        assert sim.digest == played.digests[sim.world.tick], part


@pytest.mark.long
@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_bot_wins_with_partners(players):
    sim = tc.Sim(keep.game, seed=players)
    for seat in range(1, players):
        sim.join(seat)
    sim.play(seconds=100)
    assert sim.result["won"]


@pytest.mark.long
def test_a_match_is_won_over_a_lossy_link_with_a_player_who_joins_in_the_second_phase():
    net = tc.FakeNet(keep.game, seats=2, latency=0.05, jitter=0.02, loss=0.1, seed=7)
    play_until(net, lambda w: part_of(w) == PHASES[1])
    net.play(keep.bot, seconds=2)
    play_until(net, lambda w: w.all(keep.Warlord).one().health < 60)
    late = net.join()
    play_until(net, lambda w: 2 in w.seats)
    assert part_of(net.world) == PHASES[1]
    net.play(keep.bot, seconds=60)
    assert net.result["won"] and late.seat == 2 and late.rollbacks > 0
    assert net.in_sync() and not net.desyncs
    assert {peer.digest for peer in net.peers} == {net.digest}
    assert tc.verify(keep.game, net.tape).result == net.result


@pytest.mark.parametrize(("gift", "dealt", "taken"), [(keep.FIRE, 26, 20), (keep.MAIL, 20, 10)])
def test_the_chosen_gift_changes_the_fight(played, gift, dealt, taken):
    sim = loaded(played.saves["dialogue"])
    w, knight = sim.world, keep.knight_in(sim.world, 0)
    play_until(sim, lambda w: w.state(keep.Stage).asks, idle)
    sim.step(keep.Pad(picked=keep.NEXT))
    assert w.state(keep.Stage).asks
    sim.step(keep.Pad(picked=gift))
    play_until(sim, lambda w: part_of(w) == WAVES[0], idle)
    dummy = w.spawn(keep.Foe, pos=knight.pos + Vec3(0, 0, 2))
    w.start(keep.blast, knight.pos, 1, 0.2)
    sim.play(lambda w, seat: keep.Pad(strike=tc.Button(held=True)), seconds=0.3)
    assert (100 - dummy.health, 100 - knight.health) == (dealt, taken)


def test_the_keep_falls_when_every_knight_is_down(played):
    sim = loaded(played.saves[PHASES[2]])
    sim.play(idle, seconds=20)
    assert sim.result["won"] is False


def test_a_friend_who_comes_near_lifts_a_fallen_knight():
    sim = tc.Sim(keep.game)
    sim.join(1)
    fallen, friend = sim.world.all(keep.Knight)
    fallen.health = 0
    sim.play(idle, seconds=2)
    assert fallen.health == 0 and fallen.up.y < 0.2
    friend.teleport(fallen.pos + Vec3(1.5, 0, 0))
    sim.play(idle, seconds=0.5)
    assert fallen.health == 50 and fallen.up.y > 0.99


def test_the_siege_goes_on_while_the_seats_are_empty(played):
    sim = loaded(played.saves[PHASES[2]])
    sim.leave(0)
    sim.play(seconds=3)
    assert sim.result is None
    sim.join(3)
    sim.play(seconds=40)
    assert sim.result["won"]


def test_a_dodge_breaks_off_an_attack_and_passes_through_a_blast(played):
    sim = loaded(played.saves[WAVES[0]])
    w, knight = sim.world, keep.knight_in(sim.world, 0)
    play_until(sim, lambda w: not knight.attacking and not knight.dodging, idle)
    sim.step(keep.Pad(strike=tc.Button(pressed=True)))
    attack, health = knight.attacking, knight.health
    sim.step(keep.Pad(dodge=tc.Button(pressed=True)))
    assert not attack.alive
    w.start(keep.blast, knight.pos, 10, 0.1)
    sim.play(idle, seconds=0.2)
    assert knight.health == health
