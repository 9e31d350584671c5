"""What each end does with another that is mistaken, broken or hostile."""

import zlib
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import tercet as tc
from sim_proc.net import limits, wire
from sim_proc.net.connection import Connection
from sim_proc.net.server import MatchSettings, Server
from sim_proc.net.snapshots import decode_snapshot
from sim_proc.net.wire import (
    Hello,
    InputPacket,
    Loaded,
    ProtocolViolation,
    Refused,
    Report,
    SnapshotRequest,
    encode,
)
from sim_proc.runs.run import Run
from sim_proc.runs.tapes.packing import pack
from tercet import Vec2
from tests.sim_proc.net import scrum
from tests.sim_proc.net.scrum import Pad

pytestmark = pytest.mark.usefixtures("compiled")
HEADER = Run(scrum.game, 0).header
SECRET = b"fifteen letters"


def answer_to(
    server,
    ticket=0,
    password="sésame",
    spectates=False,
    protocol=wire.PROTOCOL_VERSION,
    secret=SECRET,
    **header,
):
    server.accept(connection := Connection(), 0.0)
    connection.incoming.messages.append(
        encode(Hello(protocol, replace(HEADER, **header), ticket.to_bytes(16), password, spectates, secret))
    )
    server.advance(0.0, 0)
    return wire.ANSWER.decode(connection.outgoing.messages[0]), connection


def a_server():
    return Server(Run(scrum.game, 5), MatchSettings(seats=2, secret=SECRET, password="sésame"))


@pytest.mark.parametrize(
    ("hello", "sentence"),
    [
        ({"protocol": 1}, "the host speaks version 3 of the network protocol, and you version 1"),
        ({"secret": b"fifteen lettert"}, "the join code is wrong"),
        ({"secret": SECRET[:-1], "spectates": True}, "the join code is wrong"),
        ({"secret": b"", "password": "", "game": "Chess"}, "the join code is wrong"),
        ({"password": ""}, "the match needs a password; give --password"),
        ({"password": "sesame", "game": "Chess"}, "the password is wrong"),
        ({"game": "Chess"}, "the host plays 'Scrum', and your game is 'Chess'"),
        ({"rules": 9}, "the host has version 2 of the engine's rules, and you version 9"),
        ({"game_fingerprint": 1}, "the host has another version of 'Scrum'"),
        ({"tick_rate": 30}, "the host has another version of 'Scrum'"),
        ({"level_fingerprint": 1}, "the host has another version of the level"),
        (
            {"level_fingerprint": 1, "level": "mine.map"},
            "the host plays on the game's own level; leave out --level",
        ),
    ],
)
def test_each_mismatch_has_its_sentence(hello, sentence):
    refusal, connection = answer_to(a_server(), **hello)
    assert refusal.text.startswith(sentence) and refusal.mistake and connection.closed


def test_the_hello_of_the_first_release_is_told_of_the_version():
    (server := a_server()).accept(connection := Connection(), 0.0)
    hello = {"protocol": 1, "header": HEADER, "ticket": bytes(16), "password": "sésame", "spectates": False}
    connection.incoming.messages.append(encode(hello))
    server.advance(0.0, 0)
    (refusal,) = map(wire.ANSWER.decode, connection.outgoing.messages)
    assert refusal.text.endswith("and you version 1; both need the same Tercet")


def test_a_ticket_without_the_secret_does_not_take_a_seat_over():
    server = a_server()
    _, seated = answer_to(server, 1)
    _, connection = answer_to(server, 1, secret=b"")
    assert not seated.closed and connection.closed
    assert len(connection.outgoing.messages) == 1 and not connection.outgoing.datagrams


def test_seats_and_spectators_are_limited_and_a_ticket_leads_back():
    server = a_server()
    (first, old_connection), (second, _) = answer_to(server, 1), answer_to(server, 2, password="se\u0301same")
    assert (first.seat, second.seat) == (0, 1)
    assert "the match is full" in answer_to(server, 3)[0].text
    assert answer_to(server, 1)[0].seat == 0
    assert wire.ANSWER.decode(old_connection.outgoing.messages[-1]) == Refused(
        "another connection has taken this seat over"
    )
    watchers = [answer_to(server, 10 + n, spectates=True)[0] for n in range(17)]
    assert [each.seat for each in watchers[:16]] == [None] * 16 and "16 spectators" in watchers[16].text
    server.end()
    assert answer_to(server, 99)[0].text == "the match is over"


def test_a_client_who_says_nothing_is_disconnected():
    (server := a_server()).accept(connection := Connection(), 0.0)
    server.advance(limits.HELLO_TIME - 1, 0)
    assert not connection.closed
    server.advance(limits.HELLO_TIME, 0)
    assert connection.closed


def inputs(first_turn=0, turns=1, changes=None, wanted=0, heard=0):
    changes = pack((0, 0, 0), [(127, 0, 0)] * turns) if changes is None else changes
    return encode(InputPacket(10**6, heard, wanted, b"", first_turn, turns, changes))


@pytest.mark.parametrize(
    ("messages", "datagrams", "violation"),
    [
        ([], [b"\xc1"], "sent a malformed packet"),
        ([], [b""], "sent a malformed packet"),
        ([], [inputs(changes=b"\0\0\0\0")], "sent a malformed packet"),
        ([], [inputs(changes=pack((0,) * 6, [(1,) * 6]))], "sent a malformed packet"),  # for two seats
        ([], [bytes(1101)], "sent a packet of 1101 bytes; the limit is 1100"),
        ([], [inputs(first_turn=400)], "sent inputs for more than 2 s ahead"),
        ([], [inputs(turns=10**9, changes=b"\xe0")], "sent 1000000000 inputs in one packet"),
        ([], [inputs(wanted=10**6)], "acknowledged what was never sent"),
        ([], [inputs()] * 1001, "sent more than 240 packets a second"),
        ([b"\x91" * 4000], [], "sent a malformed packet"),
        ([encode(SnapshotRequest(None))] * 2, [], "sent a message out of turn"),
        ([encode(Loaded(5))], [], "sent a message out of turn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_violation_costs_only_its_sender(messages, datagrams, violation):
    net = tc.FakeNet(scrum.game, seats=2, latency=0.01)
    net.play(seconds=0.2)
    honest, rogue = net.peers
    rogue._client.connection.outgoing.messages += messages
    rogue._client.connection.outgoing.datagrams += datagrams
    net.play(seconds=0.3)
    assert rogue.problem.startswith(f"the host hung up, since this client {violation}")
    assert net.world.seats == (0,)
    net.end()
    assert (honest.problem, honest.digest) == (None, net.digest)


def test_a_spectator_cannot_act_and_a_forged_stick_is_no_faster():
    net = tc.FakeNet(scrum.game, seats=1, latency=0)
    watcher = net.join(spectate=True)
    net.play(idle := lambda w, seat: Pad(), seconds=0.5)
    for peer in net.peers:
        peer._client.connection.outgoing.datagrams.append(
            inputs(40, changes=pack((0, 0, 0), [(32767, 0, 0)]))
        )
    net.play(idle, seconds=11 / 60)
    assert net.world.input(Pad, 0) == Pad(move=Vec2(1, 0))
    assert watcher.problem == "the host hung up, since this client sent inputs, and has no seat"


COUNTS = st.integers(0, 70) | st.integers(-1, 1 << 41)
BYTES = st.binary(max_size=12)
BLOCKS = BYTES | st.tuples(st.integers(0, 7), st.integers(0, 3), BYTES, st.none() | COUNTS).map(encode)
MESSAGES = BYTES | st.tuples(st.integers(0, 7), st.lists(COUNTS | BYTES | st.none(), max_size=2)).map(
    lambda m: encode([m[0], *m[1]])
)


@given(
    st.lists(MESSAGES, max_size=1),
    st.lists(
        st.builds(
            InputPacket,
            COUNTS,
            st.integers(0, 3),
            st.integers(0, 3),
            BYTES,
            COUNTS,
            COUNTS,
            BYTES,
            st.lists(COUNTS, max_size=2),
        ).map(encode),
        max_size=3,
    ),
    st.lists(MESSAGES, max_size=1),
    st.lists(
        st.builds(
            Report,
            *[COUNTS] * 5,
            st.integers(0, 2),
            st.integers(0, 9),
            st.dictionaries(st.integers(0, 9), BLOCKS),
            COUNTS,
        ).map(encode),
        max_size=3,
    ),
)
def test_nothing_that_either_end_sends_raises_in_the_other(up, up_datagrams, down, down_datagrams):
    net = tc.FakeNet(scrum.game, seats=3, latency=0)
    net.play(seconds=0.1)
    honest, rogue, victim = (peer._client.connection for peer in net.peers)
    rogue.outgoing.messages += up
    rogue.outgoing.datagrams += up_datagrams
    victim.incoming.messages += down
    victim.incoming.datagrams += down_datagrams
    net.play(seconds=0.1)
    assert not honest.closed and net._agrees(net.peers[0]._client)


@pytest.fixture(scope="module")
def snapshot():
    net = tc.FakeNet(scrum.game, seats=2)
    net.play(seconds=0.5)
    return zlib.decompress(net._server.history.snapshot(None, 99.0)[1])


def _pawns(state):
    return state["image"]["tables"]["Pawn"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda s: s.update(digest=1), "its digest does not match"),
        (lambda s: s["last_turn"].update({0: [1]}), "the input of seat 0 is impossible"),
        (lambda s: s["image"]["seats"].update({99: [0, 0, 0]}), "it uses seat 99"),
        (lambda s: s["image"]["tables"].update(Imp=_pawns(s)), "Imp: the game has no kind of this name"),
        (lambda s: _pawns(s).update(ids=bytes(16)), "Pawn: its ids are out of order"),
        (lambda s: _pawns(s)["columns"]["pos"].update(cells=b"\xff" * 48), "Pawn.pos: expects"),
        (lambda s: _pawns(s)["columns"]["pos"].update(cells=b""), "Pawn.pos: does not have one value"),
        (lambda s: s.update(padding=bytes(limits.MAX_SNAPSHOT)), "beyond the limit of 32 MiB"),
    ],
)
def test_a_snapshot_is_checked_as_a_save_is(snapshot, spoil, cause):
    state = msgspec.msgpack.decode(snapshot)
    decode_snapshot(zlib.compress(encode(state)), run := Run(scrum.game, 0))
    spoil(state)
    with pytest.raises(ProtocolViolation, match=cause):
        decode_snapshot(zlib.compress(encode(state), 1), run)


@given(st.data())
def test_a_snapshot_with_any_byte_changed_is_refused_or_whole(snapshot, data):
    spoilt = bytearray(snapshot)
    spoilt[data.draw(st.integers(0, len(spoilt) - 1))] ^= data.draw(st.integers(1, 255))
    with suppress(ProtocolViolation):
        store = decode_snapshot(zlib.compress(spoilt), run := Run(scrum.game, 0))[1]
        assert (
            store.table(scrum.Pawn).peek("pos").tolist()
            == decode_snapshot(zlib.compress(snapshot), run)[1].table(scrum.Pawn).peek("pos").tolist()
        )
