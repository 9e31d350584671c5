"""A game that raises an exception in a state that only a client's wrong guess reaches."""

import pytest

import tercet as tc
from tercet import Vec2

pytestmark = pytest.mark.usefixtures("plain")
LEG = 10  # ticks for which the bot goes one way


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")


class Walk(tc.State):
    begun: int = 0
    ended: int = 0
    streak: int = 0
    way: float = 0.0


class Scaffold(tc.Entity):
    pass


def make_game(fail):
    """Return a game that calls `fail` in the middle of a tick, if seat 0 goes one way for too long."""

    def walk(w):
        state = w.state(Walk)
        state.begun += 1
        scaffold = w.spawn(Scaffold)
        way = w.input(Pad, 0).move.x
        state.streak = state.streak + 1 if way and way == state.way else 0
        state.way = way
        if state.streak > LEG + 3:
            fail()
        w.despawn(scaffold)
        state.ended += 1

    def bot(w, _seat):
        assert w.state(Walk).begun == w.state(Walk).ended == w.tick and not w.all(Scaffold)
        return Pad(move=Vec2(1 if w.tick // LEG % 2 else -1, 0))

    return tc.Game("Walk", input=Pad, seats=2, systems=[walk], bot=bot)


@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_an_exception_on_a_guess_shows_no_half_tick_and_the_match_goes_on(error):
    failures = []

    def fail():
        failures.append(error)
        raise error

    game = make_game(fail)
    net = tc.FakeNet(game, latency=0.1)
    guesser = net.peers[1]
    leads = []
    for _ in range(120):
        net.play(seconds=1 / 60)
        leads.append(guesser.world.tick - guesser.confirmed.tick)
    net.end()
    assert failures and min(leads[60:]) > 0 and max(leads[60:]) > min(leads[60:]) + 3
    assert net.in_sync() and not net.desyncs and tc.verify(game, net.tape).ok


def test_an_exception_on_a_confirmed_tick_ends_the_client():
    def fail():
        raise KeyError("confirmed")

    net = tc.FakeNet(make_game(fail))
    net.play(seconds=0.5)
    state = net.peers[1].confirmed.state(Walk)
    state.streak = 100
    with pytest.raises(KeyError, match="confirmed"):
        net.play(seconds=0.5)
