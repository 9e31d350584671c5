"""A press is never lost and never doubled, whatever happens to the connection."""

import random
from collections import Counter, defaultdict
from itertools import count

import pytest

import tercet as tc
from sim_proc.game.game import definition_of
from sim_proc.net import limits, wire
from sim_proc.net.input_queue import InputQueue
from sim_proc.runs.run import Run
from sim_proc.step.inputs import HELD, PRESSED, SUSPENDED
from tercet import Vec2

BUTTONS = "fire", "jump"


class Pad(tc.Input):
    move: Vec2 = tc.stick("wasd")
    look: tc.Aim = tc.aim()
    fire: tc.Button = tc.button("space")
    jump: tc.Button = tc.button("j")
    pick: int = tc.choice()


class Spare(tc.State):
    number: int = 0


game = tc.Game("Presses", input=Pad, seats=2, systems=[lambda w: w.state(Spare)])
LAYOUT = definition_of(game).rules.layout


class FaultyNet(tc.FakeNet):
    """Notes each input of seat 1 as it is made and as the host's game sees it. It has more kinds of fault."""

    def __init__(self, **conditions):
        self.until = defaultdict(float)  # when each fault ends
        self.made, self.seen, self.largest = [], [], 0
        super().__init__(game, **conditions)
        self.peer, step, advance = self.peers[1], self._run.step, self._server.advance

        def noting(turn):
            output = step(turn)
            if 1 in turn:
                self.seen.append(self.world.input(Pad, 1))
            return output

        self._run.step = noting
        self._server.advance = lambda now, due: self._has("host stalls") or advance(now, due)
        self.script(seconds=1)

    def script(self, pads=(), *, seconds, then=None):
        pads, then = iter(pads), then or Pad()

        def bot(w, seat):
            if seat == 0:
                return Pad()
            self.made.append(next(pads, then))
            return self.made[-1]

        self.play(bot, seconds=seconds)

    def fault(self, kind, seconds):
        if kind == "outage":
            self.peer.outage(seconds=seconds)
        elif kind == "desync":
            self.peer.confirmed.state(Spare).number += 1
        else:
            self.until[kind] = self._now + seconds

    def assert_ends_well(self):
        self.end()
        assert self.in_sync() and tc.verify(game, self.tape).digest == self.digest

    def _has(self, kind):
        return self._now < self.until[kind]

    def _advance(self, state, next_input):
        if not (state.client.prediction.seat == 1 and self._has("client stalls")):
            super()._advance(state, next_input)

    def _carry(self):
        for link in self.peers[1]._state.links:
            self.largest = max(self.largest, *map(len, link.near.outgoing.datagrams), 0)
            if self._has("up"):
                link.near.outgoing.datagrams.clear()
            if self._has("down"):
                link.far.outgoing.datagrams.clear()
        super()._carry()


def as_played_alone(pads):
    """Return the inputs as a game sees them when no network is in the way."""
    words, seen = LAYOUT.neutral, []
    for pad in pads:
        words = LAYOUT.with_edges(LAYOUT.encode(pad), words)
        seen.append(LAYOUT.decode(words))
    return seen


def events_in(pads):
    """Return the presses, releases and choices of each tick that has any."""
    ticks = [
        [
            (name, edge)
            for name in BUTTONS
            for edge in ("pressed", "released")
            if getattr(getattr(pad, name), edge)
        ]
        + ([("pick", pad.pick)] if pad.pick else [])
        for pad in pads
    ]
    return [events for events in ticks if events]


def assert_same_events(net):
    """Each control has the same events in the same order, and no event overtakes one of another control."""
    made, seen = events_in(as_played_alone(net.made)), events_in(net.seen)
    for name in *BUTTONS, "pick":
        ours, theirs = ([e for events in ticks for e in events if e[0] == name] for ticks in (made, seen))
        assert ours == theirs
    ticks_made = iter(made)
    for events in seen:
        merged = Counter()
        while merged.total() < len(events):
            merged.update(next(ticks_made))
        assert merged == Counter(events)


def mashing(dice):
    held, move, rate = dict.fromkeys(BUTTONS, False), Vec2(0, 0), dice.choice((0.02, 0.1, 0.4))
    while True:
        for name in BUTTONS:
            held[name] ^= dice.random() < rate
        if dice.random() < rate:
            move = Vec2(dice.randint(-1, 1), dice.randint(-1, 1))
        buttons = {name: tc.Button(held[name], dice.random() < rate / 4) for name in BUTTONS}
        pick = dice.randint(1, 9) if dice.random() < rate / 4 else 0
        yield Pad(move=move, look=tc.Aim(dice.random(), 0), pick=pick, **buttons)


FAULTS = "outage", "up", "down", "client stalls", "host stalls", "desync"


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[] if n < len(FAULTS) else [pytest.mark.long]) for n in range(120)]
)
def test_the_host_sees_each_press_that_was_made_once_and_in_order(seed):
    dice = random.Random(seed)
    shares = {name: dice.uniform(0, 0.3) for name in ("loss", "duplication", "reordering")}
    net = FaultyNet(latency=dice.uniform(0, 0.15), jitter=dice.uniform(0, 0.05), seed=seed, **shares)
    pads = mashing(dice)
    for kind in FAULTS[seed % len(FAULTS)], dice.choice(FAULTS), dice.choice(FAULTS):
        net.script(pads, seconds=0.5)
        net.fault(kind, seconds := dice.choice((0.2, 0.6, 1.5, 4.5)))
        net.script(pads, seconds=seconds * dice.uniform(0.5, 1.5))
    while (
        net.peer._state.outage > 0
        or net._now < max(net.until.values())
        or net.peer._client.connection.needs_snapshot
    ):
        net.script(seconds=0.5)
    for _ in range(40):
        net.script(seconds=0.5)
        queue = next(member.queue for member in net._server._members.values() if member.seat == 1)
        if net.made[-30:] == net.seen[-30:] == [Pad()] * 30 and queue.received > net.world.tick:
            break
    assert len(events_in(net.seen)) > 3
    assert_same_events(net)
    assert net.largest < 600
    net.assert_ends_well()


@pytest.mark.parametrize("outage", [0.2, 5])
@pytest.mark.parametrize("tap", [True, tc.Button(pressed=True)])
def test_a_press_on_any_tick_of_an_outage_happens_once(outage, tap):
    net = FaultyNet(seed=1)
    net.fault("outage", outage)
    net.script([Pad(fire=tap), Pad(), Pad(jump=tap)] * 4, seconds=outage + 2 + outage // 2)
    assert events_in(net.seen) == events_in(as_played_alone(net.made))
    assert sum(pad.fire.pressed for pad in net.seen) == 4
    assert sum(pad.fire.held for pad in net.seen) == (4 if tap is True else 0)


@pytest.mark.parametrize("let_go", [False, True])
def test_a_button_that_is_held_through_a_long_outage_is_idle_meanwhile_and_not_pressed_again(let_go):
    net = FaultyNet()
    net.script(seconds=0.5, then=Pad(fire=True))
    net.fault("outage", 2)
    net.script(seconds=1.5, then=Pad(fire=not let_go))
    assert net.seen[-1] == Pad()
    rollbacks = net.peers[0].rollbacks
    net.script(seconds=0.3, then=Pad(fire=not let_go))
    assert net.peers[0].rollbacks == rollbacks
    net.script(seconds=1.5, then=Pad(fire=not let_go))
    assert net.seen[-1].fire.held != let_go
    net.script(seconds=0.5)
    assert events_in(net.seen) == [[("fire", "pressed")], [("fire", "released")]]
    net.assert_ends_well()


@pytest.mark.parametrize(("rules", "presses"), [(1, 2), (2, 1)])
def test_the_first_rules_take_a_suspended_button_for_a_released_one(rules, presses):
    run, seen = Run(game, 0, version=rules), []
    run.join(0)
    for word in SUSPENDED, HELD, SUSPENDED, SUSPENDED, HELD:
        run.step({0: (0, 0, 0, 0, word, 0, 0)})
        seen.append(run.world.input(Pad, 0).fire.pressed)
    assert sum(seen) == presses


def test_taps_of_movement_keys_in_an_outage_happen_in_order():
    net = FaultyNet()
    net.fault("outage", 1)
    taps = [Vec2(1, 0), Vec2(0, 0), Vec2(1, 0), Vec2(-1, 0), Vec2(0, 0), Vec2(0, 1)]
    net.script([Pad(move=move) for move in taps], seconds=2.5)
    assert [pad.move for pad in net.seen if pad.move != Vec2(0, 0)] == [taps[0], taps[2], taps[3], taps[5]]


def test_what_a_player_does_while_the_world_stands_still_happens_afterwards():
    net = FaultyNet()
    net.fault("outage", 2)
    net.script(seconds=1.5)
    for pad in [Pad(fire=True), Pad()] * 7:
        net.peer._client.keep_input(LAYOUT.encode(pad))
    net.script(seconds=2)
    assert sum(pad.fire.pressed for pad in net.seen) == 7


def test_a_change_of_the_input_delay_neither_repeats_nor_skips_a_tick_of_a_bot():
    net, ticks = tc.FakeNet(game, latency=0.1), []
    delays = set()
    for _ in range(60):
        net.play(lambda w, seat: (seat == 1 and ticks.append(w.tick)) or Pad(), seconds=1 / 60)
        net.peers[1]._client.connection.time_sync.delay = net.world.tick // 5 % 4
        delays.add(net.peers[1]._client.connection.time_sync.delay)
    assert len(delays) == 4 and ticks == list(range(ticks[0], ticks[-1] + 1))


@pytest.mark.parametrize("every", [1, 2, 10])
def test_late_presses_add_no_lasting_delay_though_the_player_goes_on_pressing(every):
    def lag():
        yaws = [round(pad.look.yaw, 3) for pad in as_played_alone(net.made)]
        return len(yaws) - yaws.index(round(net.seen[-1].look.yaw, 3))

    def presses_owed():
        made, seen = (sum(pad.fire.pressed for pad in pads) for pads in (as_played_alone(net.made), net.seen))
        return made - seen

    net = FaultyNet()
    pads = (Pad(fire=n // every % 2 == 1, look=tc.Aim(n / 200, 0)) for n in count())
    net.script(pads, seconds=1)
    usual_lag, usually_owed = lag(), presses_owed()
    net.fault("up", 1.5)
    net.script(pads, seconds=4.5)
    assert lag() <= usual_lag + 1 and presses_owed() <= usually_owed + 1


def test_presses_for_a_seat_that_was_given_up_do_not_reach_the_next_one():
    queue = InputQueue(LAYOUT, 60, first_turn=2000)
    queue.offer([(100, LAYOUT.encode(Pad(fire=True))), (2000, LAYOUT.neutral)])
    assert [queue.take(2000), queue.take(2001)] == [LAYOUT.neutral] * 2


def test_a_client_gets_one_input_a_turn_and_bounded_room_however_many_it_sends():
    queue, room = InputQueue(LAYOUT, 60, first_turn=0), limits.most_queued(60)
    forged = [(turn, (0, 0, 0, 0, PRESSED, SUSPENDED, 0)) for turn in range(10 * room)]
    queue.offer(forged)
    assert len(queue) == queue.received == room
    for turn in range(room):
        assert queue.take(10_000 + turn) == (0, 0, 0, 0, PRESSED, 0, 0)
        queue.offer(forged)
        assert len(queue) == room == queue.received - turn - 1


def test_a_packet_with_too_many_earlier_inputs_is_a_violation():
    net = FaultyNet()
    packet = wire.InputPacket(10**6, 0, 0, b"", 70, 1, b"", tuple(range(64, 0, -1)))
    net.peer._client.connection.outgoing.datagrams.append(wire.encode(packet))
    net.script(seconds=0.5)
    assert net.peer.problem == "the host hung up, since this client sent 65 inputs in one packet"
