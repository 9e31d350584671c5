"""Each worker is started with the options of its own role, and with no other's secrets."""

import base64
import sys
from contextlib import closing

import msgspec
import pytest

from protocol.children import process
from protocol.children.child import open_child
from protocol.ipc.options import Options, WorkerOptions
from protocol.ipc.reports import Launch
from runtime.reporting.event_log import EventLog
from runtime.reporting.log import RunLog
from runtime.supervisor.run_reporter import RunReporter
from runtime.supervisor.worker_group import WorkerGroup

PASSWORD, CODE, URL, TICKET = "swordfish", "127.0.0.1:1/madeupkey", "http://127.0.0.1:1/board", b"my ticket"
MATCH_KEY = b"a match key"
SECRETS = [PASSWORD, CODE, URL, *(base64.b64encode(each).decode() for each in (TICKET, MATCH_KEY))]
OPTIONS = Options(
    subject="game.py",
    password=PASSWORD,
    code=CODE,
    submit=URL,
    ticket=TICKET,
    match_key=MATCH_KEY,
    record="a.tape",
    screenshot="a.png",
    record_audio="a.wav",
)
# Stands in for a worker. It prints its launch as JSON, and then all else that it was started with.
ECHO = """
import msgspec, os, sys
from protocol.children.parent import Parent
launch = Parent.connect().read_config(object)
print(msgspec.json.encode(launch).decode())
print([sys.argv, dict(os.environ)])
"""


async def given_to(role, monkeypatch):
    monkeypatch.setenv("TERCET_PASSWORD", PASSWORD)
    monkeypatch.setattr(process, "module_command", lambda *words: [sys.executable, "-c", ECHO, *words])
    printed = []
    with (
        closing(RunLog("run")) as log,
        closing(WorkerGroup(OPTIONS, RunReporter(EventLog(None, 0), log))) as group,
    ):
        group.start(role)
        async with open_child(group.workers[role].process, object, on_print=printed.append) as child:
            await child.wait()
    return "".join(printed)


@pytest.mark.parametrize(
    ("role", "secrets", "output_file"),
    [("sim", SECRETS, "a.tape"), ("render", [], "a.png"), ("audio", [], "a.wav")],
)
async def test_only_the_simulation_gets_the_password_the_join_code_the_url_and_the_ticket(
    monkeypatch, role, secrets, output_file
):
    given = await given_to(role, monkeypatch)
    found = [secret for secret in SECRETS if secret in given]
    assert found == secrets
    launch = msgspec.json.decode(given.partition("\n")[0], type=Launch[WorkerOptions])
    assert launch.options.output_file == output_file
