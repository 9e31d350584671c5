"""Typed text, profiles, the pointer and the wheel in a match."""

from typing import Annotated

import pytest
from msgspec import msgpack

import tercet as tc
from sim_proc.game.game import definition_of
from sim_proc.net import limits
from sim_proc.net.edges import EdgeQueue
from sim_proc.net.turns import block_of
from sim_proc.net.wire import ProfilePart, TextMessage, encode
from sim_proc.runs.tapes.tape import reader_of
from sim_proc.store.kinds import fields_of
from tercet import Vec3


class Pad(tc.Input):
    cursor: tc.Pointer = tc.pointer()
    click: tc.Button = tc.button("mouse_left")
    zoom: float = tc.axis("wheel")
    said: str = tc.typed_text(max_length=1000)


class Card(tc.Profile):
    rank: int = 0
    stars: Annotated[tuple[int, ...], tc.MaxLength(1500)] = ()


class Seen(tc.State):
    ranks: int = 0
    letters: int = 0


def join(w, seat):
    w.state(Seen).ranks += w.profile(Card, seat).rank


def listen(w):
    for seat in w.seats:
        said = w.input(Pad, seat).said
        w.state(Seen).letters += len(said)
        if said == "undo":
            w.rewind(9)


GAME = tc.Game("Records", input=Pad, seats=64, on_join=join, systems=[listen])
LAYOUT = definition_of(GAME).rules.layout
BAD_LINK = {"latency": 0.06, "jitter": 0.03, "loss": 0.25, "duplication": 0.1, "reordering": 0.1}


def scripted(*pads):
    """Return a bot that gives these inputs in turn."""
    waiting = list(pads)
    return lambda _w, _seat: waiting.pop(0) if waiting else Pad()


def inputs_on(net):
    """Return seat 0's input on each tick, as the host's game saw it."""
    seen, before = [], LAYOUT.neutral
    for event in reader_of(net.tape).events():
        if isinstance(event, dict) and 0 in event:
            before = LAYOUT.with_edges(event[0], before)
            seen.append(LAYOUT.decode(before))
    return seen


def ray(number):
    return tc.Pointer(Vec3(number, 20, 0), Vec3(number / 99, -1, 0.3))


def as_sent(cursor):
    return LAYOUT.decode(LAYOUT.encode(Pad(cursor=cursor))).cursor


@pytest.mark.parametrize("outage", [0, 3.5])
def test_texts_arrive_once_in_order_and_no_faster_than_the_limit(outage):
    net = tc.FakeNet(GAME, seats=1, **BAD_LINK)
    net.join(spectate=True)
    texts = ["🙂" * 1000, *map(str, range(39))]
    bot = scripted(*(Pad(said=text) for text in texts))
    net.play(bot, seconds=0.5)
    net.peers[0].outage(seconds=outage)  # long enough for a new connection
    net.play(bot, seconds=4 + outage)
    net.end()
    heard = {tick: pad.said for tick, pad in enumerate(inputs_on(net)) if pad.said}
    assert list(heard.values()) == texts and max(heard) - min(heard) > 115
    assert net.in_sync() and not net.desyncs and tc.verify(GAME, net.tape).ok


def test_a_players_own_text_is_predicted_and_no_other_is_repeated():
    net = tc.FakeNet(GAME, seats=2, latency=0.1)
    net.play(seconds=1)
    one, other = net.peers
    says = scripted(Pad(said="hello"))
    letters = []
    for _ in range(40):
        net.play(lambda w, seat: says(w, seat) if seat == 0 else Pad(), seconds=1 / 60)
        letters.append(tuple(each.world.state(Seen).letters for each in (one, net, other)))
    assert list(dict.fromkeys(letters)) == [(0, 0, 0), (5, 0, 0), (5, 5, 0), (5, 5, 5)]


def test_each_player_brings_a_profile_which_a_rewind_does_not_lose():
    net = tc.FakeNet(GAME, seats=1, **BAD_LINK)
    net.play(seconds=0.3)
    late = net.join(profile={Card: {"rank": 7, "stars": range(1500)}})
    net.play(seconds=2)
    assert late.confirmed.profile(Card, 1).stars[-1] == 1499 and net.world.state(Seen).ranks == 7
    says = scripted(Pad(said="undo"))
    net.play(says, seconds=1.5)
    assert net.world.tick < 100 and net.world.profile(Card, 1).rank == net.world.state(Seen).ranks == 7
    late.leave()
    net.play(seconds=0.7)
    net.join()
    net.play(seconds=1.5)
    assert net.world.seats == (0, 1) and net.world.profile(Card, 1).rank == 0
    assert net.in_sync() and not net.desyncs and tc.verify(GAME, net.tape).ok


def test_a_newcomer_never_takes_the_last_holders_profile_for_their_own():
    net = tc.FakeNet(GAME, seats=0, latency=0)
    first = net.join(profile={Card: {"rank": 7}})
    net.play(seconds=0.3)
    first.leave()
    second = net.join()
    for most_turns in (0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1):
        net._pass_time(most_turns)
        assert second._client.confirmed_seat is None or second.confirmed.profile(Card, 0).rank == 0
    assert second._client.confirmed_seat == 0


@pytest.mark.parametrize(
    ("messages", "violation"),
    [
        ([TextMessage(turn, "spam") for turn in range(20, 100)], "sent more than 10 texts a second"),
        ([TextMessage(20, "a" * 1001)], "sent a malformed packet"),
        ([TextMessage(9999, "a")], "sent inputs for more than 2 s ahead"),
        ([ProfilePart(b"\x80")], "sent a message out of turn"),
    ],
)
def test_a_client_that_breaks_a_limit_loses_its_seat(messages, violation):
    net = tc.FakeNet(GAME, seats=2, latency=0)
    net.peers[1]._client.connection.outgoing.messages += map(encode, messages)
    net.play(seconds=0.2)
    assert violation in net.peers[1].problem and net.world.seats == (0,)


@pytest.mark.parametrize(
    ("size", "violation"), [(8, "does not fit the game (Card.stars"), (70_000, "than 64 KiB")]
)
def test_the_host_checks_a_profile_before_its_player_joins(size, violation):
    net = tc.FakeNet(GAME, seats=1, latency=0)
    rogue = net.join()
    rogue._client._profile = lambda: {fields_of(Card)["stars"]: b"\1" * size}
    net.play(seconds=0.3)
    assert violation in rogue.problem and net.world.seats == (0,)


def test_a_block_with_no_records_has_no_bytes_for_them():
    header = reader_of(tc.Sim(GAME).tape).header
    assert len(msgpack.decode(block_of([{63: LAYOUT.neutral}], {}, header, None, {}))) == 4


def test_a_match_can_use_the_last_seat():
    game = tc.Game("Crowd", seats=64)
    net = tc.FakeNet(game, latency=0)
    net.play(seconds=0.1)
    net.end()
    assert net.peers[63].confirmed.seats == tuple(range(64)) and net.in_sync() and tc.verify(game, net.tape)


@pytest.mark.parametrize("outage", [0, 1.5])
def test_each_click_has_its_own_ray_and_each_notch_counts_once(outage):
    net = tc.FakeNet(GAME, seats=1, seed=3, **BAD_LINK)
    pads = [Pad(cursor=ray(n), click=n % 6 < 2, zoom=(1, 0.5, 2, 0, -1)[n // 3 % 5]) for n in range(240)]
    bot = scripted(*pads)
    net.play(bot, seconds=0.5)
    net.peers[0].outage(seconds=outage)
    net.play(bot, seconds=6)
    seen = inputs_on(net)
    assert [pad.cursor for pad in seen if pad.click.pressed] == [as_sent(ray(n)) for n in range(0, 240, 6)]
    assert [pad.cursor for pad in seen if pad.click.released] == [as_sent(ray(n)) for n in range(2, 240, 6)]
    for way in (max, min):
        assert sum(way(pad.zoom, 0) for pad in seen) == sum(way(pad.zoom, 0) for pad in pads)


def test_merged_inputs_keep_the_ray_of_each_click_and_add_notches_up():
    queue = EdgeQueue(LAYOUT, 60)
    for n in range(600):
        queue.add(LAYOUT.encode(Pad(cursor=ray(n), click=tc.Button(pressed=n % 50 == 0), zoom=1)))
    seen = [LAYOUT.decode(queue.take()) for _ in range(90)]
    assert [pad.cursor for pad in seen if pad.click.pressed] == [as_sent(ray(n)) for n in range(0, 600, 50)]
    assert sum(pad.zoom for pad in seen) == 600 and not queue


def test_the_packets_of_a_moving_pointer_stay_small(monkeypatch):
    net = tc.FakeNet(GAME, seats=1, latency=0.05)
    connection, sizes = net.peers[0]._client.connection, []
    packet_of = connection._packet
    monkeypatch.setattr(
        connection, "_packet", lambda inputs: sizes.append(len(packet := packet_of(inputs))) or packet
    )
    net.play(lambda w, _seat: Pad(cursor=ray(w.tick / 3)), seconds=1)
    print(max(sizes), "bytes")
    assert 40 < max(sizes) < limits.MAX_DATAGRAM / 8
