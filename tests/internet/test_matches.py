"""The real host and client with a lobby, in memory and on a mock clock."""

from contextlib import ExitStack

import pytest
import trio

import tercet as tc
from protocol.host.errors import BadInput
from protocol.ipc.reports import Listening, Outcome
from protocol.lobby.failures import LobbyUnavailable, UnknownCode
from protocol.lobby.messages import Listing
from tests.internet.memory_internet import URL, FakeTurnServer, start_lobby
from tests.sim_proc.drivers.matches import Matches, make_game, until

GAME = make_game(lobby=URL, tick_rate=20)


class Homes(Matches):
    """Starts each host and each client on a machine behind a router of its own."""

    def __init__(self, nursery, owned, internet):
        super().__init__(nursery, owned)
        self.symmetric = False
        self._internet = internet

    def _new_home(self):
        self.network = self._internet.machine("10.0.0.2", self._internet.router(self.symmetric))

    def start_host(self, game=GAME, **options):
        self._new_home()
        end = super().start_host(game, **options)
        end.machine = self.network
        return end

    def join(self, code, game=GAME, **options):
        self._new_home()
        end = super().join(code, game, **options)
        end.machine = self.network
        return end


@pytest.fixture
def homes(nursery, internet, plain):
    with ExitStack() as owned:
        yield Homes(nursery, owned, internet)


def short_code(host):
    return host.last(Listening).short_code


async def assert_ends_in_sync(host, player, path):
    host.worker.stop()
    assert (await player.ended()).state == (await host.ended()).state
    assert player.last(Outcome).path == path and host.news.count("joined") == 1


@pytest.mark.parametrize(("symmetric", "path"), [(False, "direct"), (True, "relay")])
async def test_a_player_whose_address_changes_keeps_the_seat(
    autojump_clock, homes, internet, nursery, symmetric, path
):
    start_lobby(internet, nursery, relay=True)
    FakeTurnServer(internet)
    homes.symmetric = symmetric
    host = await homes.host(GAME)
    player = homes.join(short_code(host))
    await host.hears("joined")
    player.machine.router.forget()
    player.machine.router.outer = "203.0.113.77"
    await trio.sleep(4)
    assert host.news == ["joined"]
    await assert_ends_in_sync(host, player, path)


async def test_a_public_match_is_listed_with_its_players_until_it_ends(
    autojump_clock, homes, internet, nursery
):
    start_lobby(internet, nursery)
    await homes.host(GAME)
    host = await homes.host(GAME, public=True, password="word", seats=1)
    player = homes.join(short_code(host), password="word")
    await host.hears("joined")
    late = await homes.join(short_code(host), password="word").ended(raising=SystemExit)
    assert late.failure.text.startswith(f"{short_code(host)}: the match is full")
    await trio.sleep(1)
    async with internet.machine("192.0.2.1").lobby(URL) as lobby:
        (row,) = (await lobby.public_matches("Taps")).matches
        assert (row.short_code, row.listing) == (short_code(host), Listing("Taps", "", 1, 1, True))
        await assert_ends_in_sync(host, player, "direct")
        assert (await lobby.public_matches("Taps")).total == 0
    assert (await homes.join(short_code(host)).ended(raising=UnknownCode)).error


async def test_a_restarted_host_keeps_its_short_code_and_waits_for_no_lobby(
    autojump_clock, homes, internet, nursery
):
    lobby = start_lobby(internet, nursery)
    dead = await homes.host(GAME)
    lobby.stop()
    dead.scope.cancel()
    await dead.ended()
    host = homes.replace_host(dead, GAME)
    assert await until(lambda: host.last(Listening)) == dead.last(Listening)
    await until(lambda: host.notices)
    start_lobby(internet, nursery)
    await until(lambda: "answers again" in host.notices[-1])
    assert await homes.join(short_code(dead)).seated() == 0


async def test_no_lobby_is_asked_unless_one_is_named(autojump_clock, homes, internet):
    for host in await homes.host(make_game()), await homes.host(GAME, lobby=""):
        assert short_code(host) is None
    listed = await homes.start_host(make_game(), public=True).ended(raising=BadInput)
    player = await homes.join("K7F-Q2M", make_game()).ended(raising=BadInput)
    assert "give --lobby URL" in str(listed.error) and "give --lobby URL" in str(player.error)
    assert not internet.requests and not internet.sent


async def test_a_lobby_that_is_down_fails_the_start_and_one_that_hangs_stops_nobody(
    autojump_clock, homes, internet
):
    for end in homes.start_host(), homes.join("K7F-Q2M"):
        assert "cannot be reached" in str((await end.ended(raising=LobbyUnavailable)).error)
    internet.lobby = lambda *_: trio.sleep_forever()
    for end in homes.start_host(), homes.join("K7F-Q2M"):
        await trio.sleep(1)
        end.worker.stop()
        assert not (await end.ended()).last(Outcome)


def test_a_games_lobby_is_a_url():
    with pytest.raises(ValueError, match="Game: lobby: expected a URL"):
        tc.Game("Taps", lobby="lobby.test")
