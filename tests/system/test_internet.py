"""Real matches through real routers, a real lobby and coturn, in network namespaces with delay and loss."""

import re
import sys

import pytest

from tests import systems
from tests.system.namespaces import DELAY, ORDINARY, SERVER, SYMMETRIC, SmallInternet, start_coturn
from tests.system.runs import wait_for

pytestmark = [pytest.mark.long, pytest.mark.alone]
URL = f"http://{SERVER}:8100"
SECRET = "a-secret-for-the-tests"
QUICK = {"NUMBA_DISABLE_JIT": "1"}  # the game calls no kernel
GAME = """
import tercet as tc

class Pad(tc.Input):
    fire: tc.Button = tc.button("f")

class Tally(tc.State):
    presses: int = 0

def count(w):
    w.state(Tally).presses += sum((seat + 1) * w.tick * w.input(Pad, seat).fire.pressed for seat in w.seats)

def bot(w, seat):
    return Pad(fire=tc.Button(pressed=tc.noise(w.tick, seat) < 0.1))

game = tc.Game("Taps", input=Pad, seats=2, systems=[count], bot=bot)
"""


@pytest.fixture
def internet(tmp_path):
    (tmp_path / "taps.py").write_text(GAME)
    with SmallInternet(tmp_path) as internet:
        internet.open()
        yield internet


def start_lobby(internet, folder, relay):
    flags = ("--turn", f"{SERVER}:3478") if relay else ()
    if relay:
        start_coturn(internet.server, folder, SECRET)
    lobby = internet.server.start(
        "lobby", "--bind", f"{SERVER}:8100", *flags, env={"TERCET_TURN_SECRET": SECRET}
    )
    assert lobby.until("listening")["url"] == URL
    return lobby


def start_host(home):
    host = home.start("host", "taps.py", "--lobby", URL, "--json", env=QUICK)
    host.short_code = host.until("listening")["short_code"]
    return host


def join(home, host):
    return home.start(
        "join", "taps.py", host.short_code, "--lobby", URL, "--sim-only", "--bot", "--json", env=QUICK
    )


def play_on(player, ticks=240):
    """Wait until the player's world has run so many more ticks, which is more than it may guess."""
    last = player.next_status()["tick"] + ticks
    player.until("status", lambda status: status["tick"] >= last)


def assert_ends_in_sync(host, players, path):
    host.stop()
    outcome = host.ended().answer
    for player in players:
        answer = player.ended().answer
        assert (answer["ticks"], answer["digest"]) == (outcome["ticks"], outcome["digest"])
        assert (answer["path"], answer["desyncs"]) == (path, 0)
    assert len(host.events("joined")) == len(players) and not host.events("refused")


def test_the_lines_really_delay_and_lose(internet):
    home = internet.home(ORDINARY)
    echo = f"s.bind(('{SERVER}', 7)); print(flush=True)\nfor _ in range(1000): s.sendto(*s.recvfrom(99))"
    opening = "import socket, time; s = socket.socket(type=socket.SOCK_DGRAM); "
    server = internet.server.start("-c", opening + echo, program=sys.executable)
    wait_for(lambda: server.out, "the echo")
    pings = f"""s.settimeout(0.2)
for _ in range(400):
    sent = time.perf_counter(); s.sendto(str(sent).encode(), ('{SERVER}', 7))
    try: sent = float(s.recv(99)); print(time.perf_counter() - sent)
    except TimeoutError: pass"""
    trips = sorted(map(float, home.run(sys.executable, "-c", opening + pings).split()))
    assert 0 < len(trips) < 400 and trips[len(trips) // 2] > DELAY / 1000


@pytest.mark.parametrize(("translation", "path"), [(ORDINARY, "direct"), (SYMMETRIC, "relay")])
def test_a_match_goes_through_two_routers(internet, tmp_path, translation, path):
    start_lobby(internet, tmp_path, relay=True)
    host = start_host(internet.home(translation))
    players = [join(internet.home(translation), host) for _ in range(2)]
    for player in players:
        player.until("seated")
    play_on(players[0], ticks=600)
    assert_ends_in_sync(host, players, path)


def test_two_symmetric_routers_with_no_relay_get_their_sentence(internet, tmp_path):
    start_lobby(internet, tmp_path, relay=False)
    player = join(internet.home(SYMMETRIC), start_host(internet.home(SYMMETRIC)))
    assert re.search(
        r"no path leads to the host of \w{3}-\w{3}, and the lobby has no relay", player.ended(1).err
    )


def test_ipv6_is_direct_where_ipv4_is_not(internet, tmp_path):
    start_lobby(internet, tmp_path, relay=False)
    host = start_host(internet.home(SYMMETRIC, ipv6=True))
    player = join(internet.home(SYMMETRIC, ipv6=True), host)
    player.until("seated")
    play_on(player)
    assert_ends_in_sync(host, [player], "direct")


@pytest.mark.parametrize("relay", [False, True])
def test_a_match_outlives_a_changed_mapping_and_the_lobbys_death(internet, tmp_path, relay):
    """With a relay, the lobby may even die first."""
    lobby = start_lobby(internet, tmp_path, relay)
    host = start_host(internet.home(ORDINARY))
    away = internet.home(ORDINARY)
    player = join(away, host)
    player.until("seated")
    play_on(player)
    if relay:
        lobby.kill_all()
    away.translate("meta l4proto udp masquerade to :20000-20000\n oifname wan masquerade")
    play_on(player)
    assert re.search(r"src=198.51.100.11 dst=198.51.100.12 sport=\d+ dport=20000 .*ASSURED", away.mappings())
    lobby.kill_all()
    play_on(player, ticks=900)
    assert_ends_in_sync(host, [player], "direct")


@pytest.mark.parametrize(("translation", "path"), [(ORDINARY, "direct"), (SYMMETRIC, "relay")])
def test_a_match_outlives_a_kill_of_the_host_and_a_restart_of_its_router(
    internet, tmp_path, translation, path
):
    start_lobby(internet, tmp_path, relay=True)
    home = internet.home(translation)
    host = start_host(home)
    players = [join(internet.home(translation), host)]
    players[0].until("seated")
    systems.kill(host.ready("sim"))
    play_on(players[0])
    home.translate(
        SYMMETRIC if path == "relay" else "meta l4proto udp masquerade to :20000-20000\n masquerade"
    )
    play_on(players[0])
    players.append(join(internet.home(translation), host))  # by the same short code
    players[1].until("seated")
    play_on(players[1])
    assert_ends_in_sync(host, players, path)
