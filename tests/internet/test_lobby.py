"""The lobby's routes and its STUN port, through the real client, in memory and on a mock clock."""

import os
import socket
from contextlib import suppress

import httpx
import msgspec
import pytest
import trio
from starlette.responses import Response

from protocol.formats.join_codes import Address
from protocol.formats.short_codes import is_short_code, parse_short_code
from protocol.host.errors import BadInput
from protocol.lobby import stun
from protocol.lobby.failures import LobbyUnavailable, UnknownCode
from protocol.lobby.messages import LEASE_TIME, Contact, Introduction, Listing, Registration, listed_text
from protocol.lobby.stun import Class, Method
from runtime.lobby import registry, routes, stun_server
from runtime.lobby.relay import Relay
from tests.internet.memory_internet import LOBBY_HOST, LOBBY_PORT, URL, start_lobby

CONTACT = Contact(b"f" * 15, b"s" * 15, ("203.0.113.9:4500",))
STUN_PORT = LOBBY_HOST, LOBBY_PORT


def registration(number=0, game="Taps", public=True, name=""):
    return Registration(number.to_bytes(16), CONTACT, Listing(game, name, 1, 4, False), public)


def client(internet, number=1):
    return internet.machine(f"192.0.2.{number}").lobby(URL)


def raw_client(internet):
    return httpx.AsyncClient(transport=httpx.ASGITransport(internet.lobby), base_url=URL, trust_env=False)


def binding_request(attributes=None, key=None):
    return stun.write(Method.BINDING, Class.REQUEST, os.urandom(12), attributes or {}, key)


async def all_that_came(bound):
    await trio.sleep(0.01)
    messages = []
    with suppress(BlockingIOError):
        while True:
            messages.append(stun.read(bound.recvfrom(1500)[0]))
    return messages


@pytest.mark.parametrize("typed", ["K0F-Q1M", "k0fq1m", " kOf qlm ", "KoF-QIM"])
def test_a_short_code_is_read_however_it_is_typed(typed):
    assert is_short_code(typed) and parse_short_code(typed) == "K0F-Q1M"


@pytest.mark.parametrize("typed", ["", "K7F-Q2", "K7F-Q2MM", "K7F-Q2U", "K7F-Q2é"])
def test_a_mistyped_short_code_is_refused(typed):
    with pytest.raises(BadInput, match="six letters and digits"):
        parse_short_code(typed)


async def test_a_code_stands_for_its_match_until_the_lease_runs_out(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    async with client(internet) as lobby:
        code = (await lobby.register(registration())).short_code
        await trio.sleep(LEASE_TIME - 1)
        assert (await lobby.register(registration())).short_code == code
        await trio.sleep(LEASE_TIME - 1)
        assert (await lobby.resolve(code.lower())).contact == CONTACT
        await trio.sleep(2)
        with pytest.raises(UnknownCode, match=f"knows no match with the code {code}.* expired"):
            await lobby.resolve(code)
        assert (await lobby.public_matches("Taps")).total == 0


def test_a_match_whose_code_is_taken_gets_another_and_keeps_it(monkeypatch):
    monkeypatch.setattr(registry, "short_code_for", lambda _token, attempt: ["AAA-AAA", "BBB-BBB"][attempt])
    table = registry.Registry()
    given = [table.register(registration(number), "one", 0).short_code for number in (1, 2, 2, 1)]
    assert given == ["AAA-AAA", "BBB-BBB", "BBB-BBB", "AAA-AAA"]


async def test_the_list_has_one_games_public_matches_and_no_secret(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    name = listed_text("<b>Zoë's\x1b[2J")
    async with client(internet) as lobby, raw_client(internet) as http:
        first = await lobby.register(registration(1, name=name))
        second = await lobby.register(registration(2))
        await lobby.register(registration(3, public=False))
        await lobby.register(registration(4, game="Other & more"))
        page = await lobby.public_matches("Taps")
        assert [row.short_code for row in page.matches] == [first.short_code, second.short_code]
        assert page.matches[0].listing.name == "<b>Zoë's [2J"
        assert (await lobby.public_matches("Taps", offset=1)).matches == page.matches[1:]
        assert (await lobby.public_matches("Other & more")).total == 1
        assert "secret" not in (await http.get("/matches?game=Taps")).text
        await lobby.register(registration(1, public=False))
        assert (await lobby.public_matches("Taps")).total == 1


async def test_only_its_host_withdraws_a_match(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    async with client(internet) as lobby:
        code = (await lobby.register(registration(7))).short_code
        await lobby.withdraw(code, (8).to_bytes(16))
        await lobby.resolve(code)
        await lobby.withdraw(code, (7).to_bytes(16))
        with pytest.raises(UnknownCode):
            await lobby.resolve(code)


async def test_a_client_that_guesses_is_refused_even_a_right_code(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    async with client(internet) as guesser, client(internet, 2) as friend:
        code = (await friend.register(registration())).short_code
        for _ in range(routes.GUESS_BURST):
            await friend.resolve(code)
            with pytest.raises(UnknownCode):
                await guesser.resolve("000-000")
        with pytest.raises(LobbyUnavailable, match="too many unknown codes"):
            await guesser.resolve(code)
        await friend.resolve(code)
        await trio.sleep(60)
        await guesser.resolve(code)


async def test_requests_and_matches_are_limited(internet, nursery, autojump_clock, monkeypatch):
    monkeypatch.setattr(routes, "REQUEST_BURST", 5)
    monkeypatch.setattr(registry, "MOST_MATCHES_EACH", 2)
    for module in registry, routes:
        monkeypatch.setattr(module, "MOST_MATCHES", 3)
    start_lobby(internet, nursery)
    async with client(internet) as one, client(internet, 2) as two, raw_client(internet) as http:
        for number in 1, 2, 1:
            await one.register(registration(number))
        with pytest.raises(LobbyUnavailable, match="may host 2 matches"):
            await one.register(registration(3))
        await one.public_matches("Taps")
        with pytest.raises(LobbyUnavailable, match="requests a second"):
            await one.public_matches("Taps")
        assert (await http.get("/health")).json() == {"ok": True, "matches": 2}
        await two.register(registration(3))
        with pytest.raises(LobbyUnavailable, match="has 3 matches"):
            await two.register(registration(4))
        assert (await http.get("/health")).status_code == 503
        assert "tercet_lobby_matches 3.0" in (await http.get("/metrics")).text
        await trio.sleep(LEASE_TIME)
        await one.register(registration(4))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (b"203.0.113.9", b"example.test"),
        (b"Taps", b"\\u001b[2J"),
        (b'"players":1', b'"players":-1'),
        (b"{", b"["),
    ],
)
async def test_a_wrong_registration_is_refused_with_a_reason(internet, nursery, right, wrong):
    start_lobby(internet, nursery)
    async with raw_client(internet) as http:
        answer = await http.post(
            "/matches", content=msgspec.json.encode(registration()).replace(right, wrong)
        )
    assert answer.status_code == 400 and answer.json()["reason"].startswith("the body is wrong")


@pytest.mark.parametrize(
    ("server", "sentence"),
    [
        (None, "the lobby at .* cannot be reached: connection refused"),
        (Response("Bad gateway", 502), "the lobby at .* cannot be reached: its server answers 502"),
        (Response('{"reason": "Not Found"}', 404), "does not answer as a lobby does"),
        (Response("<html>"), "does not answer as a lobby does"),
        (Response("", 307, {"Location": "http://elsewhere.test/"}), "does not answer as a lobby does"),
        (Response('{"reason": "a\\u001b[2Jb"}', 429), r"refuses the request: a\[2Jb$"),
        (lambda *_: trio.sleep_forever(), "cannot be reached: timed out"),
    ],
)
async def test_each_way_in_which_a_lobby_fails_has_its_sentence(internet, autojump_clock, server, sentence):
    internet.lobby = server
    async with internet.machine("192.0.2.1").lobby(URL.replace("//", "//me:hush@")) as lobby:
        with pytest.raises(LobbyUnavailable, match=sentence) as failure:
            await lobby.resolve("K7F-Q2M")
    assert len(internet.requests) == 1 and "hush" not in str(failure.value)


def test_the_relays_credentials_expire_and_need_its_secret(monkeypatch):
    monkeypatch.delenv("TERCET_TURN_SECRET", raising=False)
    with pytest.raises(BadInput, match="TERCET_TURN_SECRET"):
        Relay.at(Address("relay.test", 3478))
    monkeypatch.setenv("TERCET_TURN_SECRET", "hush")
    relay = Relay.at(Address("relay.test", 3478))
    assert relay.access_for("K7F-Q2M", 1000.5).username == "1600:K7F-Q2M" and "hush" not in repr(relay)


async def test_a_forged_source_gets_only_a_few_small_answers(internet, nursery, autojump_clock):
    lobby = start_lobby(internet, nursery)
    code = lobby.registry.register(registration(), "elsewhere", trio.current_time()).short_code
    for port in range(1000, 1100):
        request = binding_request({"USERNAME": code, "NONCE": b"a guess"}, registration().token)
        lobby.machine.deliver(request, ("192.0.2.66", port), STUN_PORT)
    await trio.sleep(1)
    async with client(internet) as player:
        await player.introduce(code, Introduction(("192.0.2.1:5000",)))
    answers = internet.sent_to("192.0.2.66")
    assert len(answers) == stun_server.STRANGER_BURST and max(map(len, answers)) <= 100


async def test_forged_requests_do_not_lock_a_real_player_out(internet, nursery, autojump_clock):
    lobby = start_lobby(internet, nursery)
    machine = internet.machine("192.0.2.1")
    bound = machine.listen((socket.AF_INET, ("0.0.0.0", 0)))
    for _ in range(20):
        lobby.machine.deliver(binding_request(), ("192.0.2.1", 9), STUN_PORT)
    await trio.sleep(0.01)
    async with machine.lobby(URL) as player:
        await player.public_matches("Taps")
    bound.sendto(binding_request(), STUN_PORT)
    (answer,) = await all_that_came(bound)
    assert answer.attributes["XOR-MAPPED-ADDRESS"] == ("192.0.2.1", 5000)


async def test_introductions_go_only_to_a_host_that_has_shown_its_address(internet, nursery, autojump_clock):
    start_lobby(internet, nursery)
    bound = internet.machine("192.0.2.9").listen((socket.AF_INET, ("0.0.0.0", 0)))

    async def introduced_after(nonce, key):
        bound.sendto(binding_request({"USERNAME": code, "NONCE": nonce}, key), STUN_PORT)
        await all_that_came(bound)
        await lobby.introduce(code, Introduction(("192.0.2.1:5000",)))
        return [message.attributes["XOR-PEER-ADDRESS"] for message in await all_that_came(bound)]

    async with client(internet) as lobby:
        code = (await lobby.register(registration())).short_code
        bound.sendto(binding_request(), STUN_PORT)
        nonce = (await all_that_came(bound))[0].attributes["NONCE"]
        assert await introduced_after(nonce, b"not the token") == []
        assert await introduced_after(b"not the nonce", registration().token) == []
        assert await introduced_after(nonce, registration().token) == [("192.0.2.1", 5000)]
        for _ in range(4):
            await trio.sleep(stun_server.NONCE_TIME / 2)
            await lobby.register(registration())
        assert await introduced_after(nonce, registration().token) == []
