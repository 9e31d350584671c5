"""The commands `lobby`, `host --lobby` and `join --lobby`, on loopback."""

import re
import socket

import httpx
import psutil
import pytest

from tests import needs
from tests.system.test_internet import GAME, QUICK

BOT = "--sim-only", "--bot", "--json"


@pytest.fixture
def lobby(start, tmp_path):
    (tmp_path / "taps.py").write_text(GAME)
    lobby = start("lobby", "--bind", "127.0.0.1:0")
    lobby.url = lobby.until("listening")["url"]
    return lobby


@pytest.mark.long
def test_a_match_is_listed_joined_and_forgotten(start, lobby):
    host = start("host", "taps.py", "--lobby", lobby.url, "--public", "--seconds", 1, "--json", env=QUICK)
    code = host.until("listening")["short_code"]
    assert re.fullmatch(r"[0-9A-Z]{3}-[0-9A-Z]{3}", code)
    sockets = psutil.Process(host.ready("sim")).net_connections("udp")
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    with httpx.Client(base_url=lobby.url, trust_env=False) as http:
        assert [row["short_code"] for row in http.get("/matches?game=Taps").json()["matches"]] == [code]
        assert http.post("/matches", content=bytes(5000)).status_code == 413
        player = start("join", "taps.py", code.lower(), "--lobby", lobby.url, *BOT, env=QUICK).ended().answer
        assert (player["digest"], player["path"]) == (host.ended().answer["digest"], "direct")
        assert f"to join: tercet join taps.py {code} --lobby {lobby.url}" in host.err
        assert 'tercet_lobby_stun_packets_total{outcome="answered"}' in http.get("/metrics").text
    join = "join", "taps.py", code, "--lobby", lobby.url, *BOT
    assert "knows no match with the code" in start(*join, env=QUICK).ended(2).err
    lobby.stop()
    lobby.ended()
    for command in join, ("host", "taps.py", "--lobby", lobby.url):
        (line,) = start(*command, env=QUICK).ended(1).complaints
        assert line.startswith(f"tercet: the lobby at {lobby.url} cannot be reached")


@pytest.mark.long
def test_a_lobby_says_why_it_cannot_start(start):
    assert (
        "TERCET_TURN_SECRET"
        in start("lobby", "--turn", "127.0.0.1:1", env={"TERCET_TURN_SECRET": ""}).ended(2).err
    )
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refused = start("lobby", "--bind", "127.0.0.1:0", "--stun", address).ended(2)
    assert f"--stun {address}: cannot answer STUN there" in refused.err


@pytest.mark.long
async def test_the_manuals_example_joins_by_a_short_code():
    manual = (needs.ROOT / "docs" / "internet.md").read_text(encoding="utf-8")
    example = {}
    exec(manual.split("```python\n")[1].partition("```")[0], example)
    await example["join_by_the_short_code"]()
