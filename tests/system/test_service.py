import html
import os
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import jsonschema
import psutil
import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

from protocol.leaderboard.player_keys import PlayerKey, download, submission
from protocol.values.boards import MAX_UPLOAD, player_id
from tests import needs, systems
from tests.runtime.service import forgeries
from tests.runtime.service.forgeries import GAME, assert_right, honest, played, rewritten, write_cases
from tests.runtime.service.stores import found_in
from tests.system.runs import SMALL, wait_for
from tests.system.service import QUICK, WITH_TOKEN, Cluster, http, lines, serve

COUNTS = pytest.mark.parametrize("count", [140, pytest.param(2000, marks=pytest.mark.long)])
AWKWARD = "<script>document.title='x'</script>\"&amp; $game'); DROP--שלום"
UNLIMITED = "--rate", 10_000
ANN, BOB = PlayerKey(b"a" * 32), PlayerKey(b"b" * 32)


@COUNTS
def test_every_tape_gets_its_verdict_locally_and_from_a_service_with_no_devices(start, tmp_path, count):
    cases = write_cases(tmp_path / "tapes", count)
    local = start("verify", GAME, tmp_path / "tapes", "--json", env=QUICK).ended(2)
    assert_right(lines(local), cases)
    assert (
        f"{count:,} tapes in" in local.complaints[-1]
        and f"{count * 14 // 20:,} verified" in local.complaints[-1]
    )

    (bare := tmp_path / "bare").mkdir()
    for name in "pyglet", "sounddevice", "soundfile", "soxr", "sdl2":
        (bare / f"{name}.py").write_text("raise OSError('this machine has no such library')")
    service = serve(start, *UNLIMITED, "--jobs", 2, env={"PYTHONPATH": str(bare)})
    assert_right(lines(start("submit", tmp_path / "tapes", service.url, "--json").ended(2)), cases)
    with http(service) as client:
        pages = [
            client.get("/runs", params={"status": "ranked", "offset": at, "limit": 100}, headers=WITH_TOKEN)
            for at in range(0, count, 100)
        ]
        (best,) = client.get("/leaderboard").json()["entries"]
    points = sorted((case.result["points"] for case in cases.values() if case.result), reverse=True)
    assert [entry["score"] for page in pages for entry in page.json()["entries"]] == points
    assert (best["rank"], best["score"]) == (1, points[0])
    loaded = "".join(each.path for pid in service.processes() for each in psutil.Process(pid).memory_maps())
    assert "sqlite" in loaded and not re.search(
        "libE?GL|libX|libasound|libportaudio|libpulse|libsndfile", loaded
    )
    service.stop()
    assert len(service.ended().complaints) == 1


@COUNTS
@pytest.mark.long
def test_a_cluster_gives_the_same_verdicts_though_one_worker_differs_and_one_is_killed(
    start, tmp_path, count
):
    cluster, cases = Cluster(start, tmp_path), write_cases(tmp_path / "tapes", count)
    (other := tmp_path / "other.py").write_text(Path(GAME).read_text().replace("0.2 +", "0.3 +"))
    gate = {"DASH_GATE": str(tmp_path / "go on"), "DASH_GATE_AFTER": str(count // 4)}
    workers = cluster.worker(**gate), cluster.worker(**gate), cluster.worker(TERCET_GAME=str(other))
    wait_for(lambda: all("Registered to" in worker.err for worker in workers), "the workers")
    flags = "--scheduler", cluster.address
    run = start("verify", GAME, tmp_path / "tapes", *flags, "--json", env=cluster.env)
    wait_for(lambda: all("at the gate" in worker.err for worker in workers[:2]), "both to be in a replay")
    workers[0].process.kill()
    assert len(lines(run)) < count
    (tmp_path / "go on").touch()
    assert_right(lines(run.ended(2)), cases)
    assert run.err.count("its source code differs") == 1
    workers[0].ended(systems.KILLED)  # and its verifier with it

    service = serve(start, *flags, env=cluster.env)
    some = dict(list(cases.items())[:20])
    assert_right(lines(start("submit", *some, service.url, "--json").ended(2)), some)
    workers[1].process.kill()
    with http(service) as client:
        waiting = client.post("/runs", content=honest(-1).tape).json()["id"]
        wait_for(lambda: client.get("/health").status_code == 503, "it to notice that only a refuser is left")
        cluster.worker()
        wait_for(lambda: client.get(f"/runs/{waiting}?wait=1").json()["status"] == "ranked", "a verdict")
        assert client.get("/health").json()["ok"]


@pytest.mark.long
def test_a_killed_service_loses_no_run_that_it_acknowledged(start):
    tapes, acknowledged, verdicts = iter([honest(seed).tape for seed in range(400)]), [], {}

    def send(service, enough):
        with http(service) as client, suppress(httpx.TransportError):
            for tape in tapes:
                acknowledged.append(client.post("/runs", content=tape).raise_for_status().json()["id"])
                if len(acknowledged) >= enough:
                    verdicts.update(
                        (e["id"], e["digest"]) for e in client.get("/leaderboard").json()["entries"]
                    )
                    service.process.kill()

    for enough in 100, 200:
        service = serve(start, *UNLIMITED)
        with ThreadPoolExecutor(16) as senders:
            list(senders.map(send, [service] * 16, [enough] * 16))
        service.ended(systems.KILLED)
    with http(serve(start, *UNLIMITED)) as client:
        found = [client.get(f"/runs/{run}?wait=30").json() for run in acknowledged]
    assert 200 <= len(found) < 400 and {entry["status"] for entry in found} == {"ranked"}
    assert verdicts and all(verdicts.get(entry["id"], entry["digest"]) == entry["digest"] for entry in found)


def test_every_route_does_what_openapi_says(start, tmp_path):
    service, called = serve(start), set()
    with http(service) as client:
        document = client.get("/openapi.json").json()

        def ask(method, route, code, run="", **request):
            response = client.request(method, route.replace("{id}", run), **request)
            assert response.status_code == code, response.text
            ((media, content),) = document["paths"][route][method]["responses"][str(code)]["content"].items()
            assert response.headers["content-type"].startswith(media)
            called.add((route, method))
            if "schema" not in content:
                return response.content
            jsonschema.validate(response.json(), {**content["schema"], "components": document["components"]})
            return response.json()

        def submit(tape, name, code=200, key=None):
            headers = key.headers(submission(bytes(tape), name)) if key else {}
            query = {"name": name, "wait": 30}
            return ask("post", "/runs", code, content=bytes(tape), params=query, headers=headers)

        def fetch(entry, code, key):
            return ask(
                "get", "/runs/{id}/tape", code, entry["id"], headers=key.headers(download(entry["id"]))
            )

        slow, fast = played(1, pace=0.5).tape, played(2, pace=0.9).tape
        second = ask("post", "/runs", 202, content=bytes(slow))
        assert ask("get", "/runs/{id}", 200, second["id"], params={"wait": 30})["rank"] == 1
        first = submit(fast, AWKWARD, key=ANN)
        assert (first["rank"], first["name"], first["ok"]) == (1, AWKWARD, True)
        assert submit(fast, "a thief", key=BOB) == first and first["player"] == player_id(ANN.public)
        twin = submit(rewritten(fast, game_fingerprint=5), "a thief", key=BOB)
        assert (twin["status"], twin["same_as"], twin["rank"]) == ("duplicate", first["id"], 1)
        assert [e["name"] for e in ask("get", "/leaderboard", 200)["entries"]] == [AWKWARD, "anonymous"]
        assert fetch(first, 200, ANN) == bytes(fast)
        for entry in first, second, twin:
            fetch(entry, 403, BOB)
            ask("get", "/runs/{id}/tape", 401, entry["id"])
        ask("get", "/runs/{id}/tape", 401, first["id"], headers=ANN.headers(download(second["id"])))
        for stranger in BOB, None:
            assert "belongs to another player" in submit(b"new", AWKWARD.upper(), 403, stranger)["reason"]
        ask("post", "/runs", 401, content=b"new", headers=ANN.headers(submission(b"other", "")))

        astray = submit(tape := forgeries.changed_inputs(3).tape, "unlucky")
        assert (astray["status"], astray["tick"]) == ("diverged", 30) and "cheat" not in astray["reason"]
        ask("get", "/runs", 401)
        assert ask("get", "/runs", 200, headers=WITH_TOKEN)["entries"] == [astray]
        ask("get", "/runs/{id}/tape", 401, astray["id"])
        assert ask("get", "/runs/{id}/tape", 200, astray["id"], headers=WITH_TOKEN) == tape

        ask("delete", "/runs/{id}", 401, first["id"], headers={"Authorization": "Bearer wrong"})
        ask("delete", "/runs/{id}", 404, "nothing", headers=WITH_TOKEN)
        ask("delete", "/runs/{id}", 200, first["id"], headers=WITH_TOKEN)
        assert not found_in(tmp_path / "data", AWKWARD) and found_in(tmp_path / "data", "unlucky")
        assert submit(fast, "again")["status"] == "removed" and ask("get", "/leaderboard", 200)["total"] == 1

        for name in "x" * 65, "bell\a", "\u202eesrever":
            assert "a name" in submit(slow, name, 400)["reason"]
        assert "empty" in submit(b"", "nobody", 400)["reason"]
        for query in {"limit": 101}, {"offset": -1}, {"offset": "1; DROP TABLE runs"}:
            ask("get", "/leaderboard", 400, params=query)
        ask("get", "/runs/{id}", 404, "' OR 1 --")
        assert ask("get", "/health", 200) == {"ok": True, "queued": 0, "reason": None}
        families = text_string_to_metric_families(ask("get", "/metrics", 200).decode())
        samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
        assert (samples["tercet_runs", "ranked"], samples["tercet_replay_seconds_count",]) == (1, 4)
        assert (samples["tercet_standings",], samples["tercet_runs_provisional",]) == (1, 0)
        ask("get", "/", 200)
        ask("get", "/openapi.json", 200)
    assert called == {(route, method) for route, methods in document["paths"].items() for method in methods}
    assert (
        "another service is using"
        in start("serve", GAME, "--bind", "127.0.0.1:0", "--data", "data", env=QUICK).ended(2).err
    )


def test_a_first_release_board_follows_its_game_through_a_change_and_back(start, tmp_path):
    def board_of(source):
        (game := tmp_path / "dash.py").write_text(source)
        service = serve(start, "--time-limit", 60, game=game)
        with http(service) as client:
            wait_for(lambda: "are verified again" in service.err, "the kept tapes")
            wait_for(lambda: client.get("/health").json()["queued"] == 0, "the queue")
            entries = client.get("/leaderboard").json()["entries"]
            codes = {client.get(f"/runs/{entry['id']}/tape").status_code for entry in entries}
        service.stop()
        service.ended()
        assert not any(entry["provisional"] for entry in entries)
        return [(entry["name"], entry["rank"]) for entry in entries], codes

    (tmp_path / "data").mkdir()
    shutil.copy(Path(GAME).with_name("board-v1-dash.sqlite"), tmp_path / "data" / "board.sqlite")
    source = Path(GAME).read_text().replace("        misbehave(pad)\n", "")
    assert board_of(source.replace("track(6)", "track(7)")) == ([], set())
    names = "ann", "Waiting", "Zoë שלום", "anonymous", "anonymous"
    entries, codes = board_of(source.replace('best="highest"', 'best="highest", public_tapes=True'))
    assert [name for name, _ in entries if name in names] == list(names) and codes == {200}
    assert [rank for _, rank in entries] == list(range(1, len(entries) + 1))


def test_uploads_rates_and_the_queue_have_limits(start):
    service = serve(start, "--rate", 0.5, "--queue", 2, "--behind-proxy")

    def post(client, content):
        response = connection.post(
            "/runs", content=content, headers={"X-Forwarded-For": f"9.9.9.9, {client}"}
        )
        return response.status_code, response.json().get("reason"), "Retry-After" in response.headers

    with http(service) as connection:
        too_large = 413, "a tape may be at most 4 MiB", False
        assert post("10.0.0.1", bytes(MAX_UPLOAD + 1)) == too_large
        assert post("10.0.0.1", iter([bytes(1 << 16)] * 200)) == too_large  # in chunks, with no length
        with socket.create_connection((connection.base_url.host, connection.base_url.port), 60) as raw:
            raw.sendall(b"POST /runs HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n")
            sending = threading.Thread(target=raw.sendall, args=[bytes(1 << 20)])
            sending.start()
            assert raw.recv(99).startswith(b"HTTP/1.1 413")
            sending.join()
        answers = [post(f"2001:db8::{n + 1}", b"") for n in range(30)]
        assert (answers[0][0], answers[-1]) == (400, (429, "one client may send 0.5 runs a second", True))
        stuck = forgeries.pressing("spin")
        assert [post("10.0.0.2", tape)[0] for tape in (stuck, rewritten(stuck, game="B"))] == [202, 202]
        assert post("10.0.0.3", honest(1).tape) == (503, "the queue is full, with 2 runs", True)
    service.interrupt()
    assert len(service.ended().complaints) == 1


@systems.only_linux("Debian's chromium")
def test_the_page_shows_an_awkward_name_as_text_in_chromium(start, tmp_path):
    service = serve(start)
    with http(service) as client:
        for seed, name in enumerate((AWKWARD, "second")):
            client.post(
                "/runs",
                content=bytes(played(seed, pace=0.9 - seed / 4).tape),
                params={"name": name, "wait": 30},
            )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += (
        "--disable-component-update --disable-sync --dump-dom --screenshot=page.png --window-size=900,500"
    )
    flags += " --no-sandbox" * (os.geteuid() == 0) + f" --user-data-dir={tmp_path / 'profile'}"
    no_other_hosts = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [needs.program("chromium"), *flags.split(), no_other_hosts, f"{service.url}/?limit=1"]
    page = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True, timeout=90
    ).stdout
    assert [html.unescape(name) for name in re.findall("<bdi>([^<]*)</bdi>", page)] == [AWKWARD]
    assert "<title>Dash · Leaderboard</title>" in page and "<script" not in page
    assert 'href="?offset=1&amp;limit=1"' in page and "2 players · highest points first" in page
    assert ">unsigned</span>" in page and "/tape" not in page
    gold = (0xF5, 0xC5, 0x42)
    assert gold in {color for _, color in Image.open(tmp_path / "page.png").convert("RGB").getcolors(1 << 20)}


@pytest.mark.long
def test_a_game_sends_its_run_when_it_ends_and_plays_on_if_nobody_listens(start):
    service = serve(start)
    flags = "--bot", "--headless", *SMALL, "--submit", service.url, "--name", "the bot", "--json"
    run = start("play", GAME, *flags, env=QUICK).ended()
    assert run.complaints == [f"tercet: {service.url}: ranked 1"]
    with http(service) as client:
        (entry,) = client.get("/leaderboard").json()["entries"]
    assert (entry["name"], entry["digest"]) == ("the bot", run.answer["digest"])
    service.kill_all()
    unheard, unsent = start("play", GAME, *flags, env=QUICK), start("submit", run.answer["tape"], service.url)
    assert "the run was not sent" in unheard.ended().err and "cannot be reached" in unsent.ended(2).err
