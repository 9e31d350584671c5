"""`tercet submit`: sends tapes to a service, and prints their verdicts."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path

import msgspec

from protocol.boards import MAX_UPLOAD, Entry, player_name, service_url
from protocol.errors import BadInput
from protocol.files import read_bytes
from protocol.submitting import Submitter, Unsent, describe
from runtime.console import answering, describe_run, progress, tell
from runtime.verifying import summary, tapes_in

AT_ONCE = 8


def submit_tapes(tapes: Sequence[Path], url: str, name: str, as_json: bool) -> int:
    submitter, name = Submitter(service_url(url)), player_name(name)
    files, began, tally = tapes_in(tapes), time.monotonic(), Counter[str]()
    with answering(as_json) as answers, progress(len(files)) as advance:
        for file, future in zip(files, _sent(submitter, files, name), strict=True):
            problem = future.exception()
            with advance():
                if isinstance(problem, Unsent):
                    raise BadInput(f"{file}: was not judged: {problem}")
                if isinstance(problem, BadInput):
                    tally["unreadable"] += 1
                    tell(str(problem))
                    facts = {"ok": False, "ticks": 0, "digest": None, "result": None, "reason": str(problem)}
                    if as_json:
                        answers.give({"tape": str(file), **facts}, "")
                    continue
                tally[(entry := future.result()).status] += 1
                answers.give({"tape": str(file), **msgspec.to_builtins(entry)}, _sentence(file, entry))
    if len(files) > 1:
        tell(summary(tally, time.monotonic() - began))
    verified = tally["ranked"] + tally["unranked"] + tally["duplicate"]
    return BadInput.exit_code if tally["unreadable"] else int(verified < len(files))


def _sent(submitter: Submitter, files: Sequence[Path], name: str) -> Iterator[Future[Entry]]:
    """By threads that do not hold up an exit."""
    futures = [Future[Entry]() for _ in files]
    work = zip(files, futures, strict=True)

    def send() -> None:
        for file, future in work:
            try:
                future.set_result(
                    submitter.submit(read_bytes(file, MAX_UPLOAD), name, partial(_tell_of_wait, file))
                )
            except Exception as error:
                future.set_exception(error)

    for _ in files[:AT_ONCE]:
        threading.Thread(target=send, daemon=True).start()
    return iter(futures)


def _tell_of_wait(file: Path, entry: Entry) -> None:
    tell(f"{file}: is stored as {entry.id}, and still queued; it will be judged even if you stop waiting")


def _sentence(file: Path, entry: Entry) -> str:
    run = f": {describe_run(entry.ticks, entry.digest, entry.result)}" * (entry.status == "ranked")
    return f"{file}: {describe(entry)}{run}"
