"""Prints for a command. Its answers go to standard output, and everything else to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout, suppress
from typing import NamedTuple, TextIO

from protocol.host.errors import BadInput, cause_of, escape_controls
from protocol.host.terminal import is_closed_pipe
from protocol.ipc.reports import Outcome
from protocol.values.service_urls import text_without_passwords


def fill_closed_streams() -> None:
    """Open the null device in place of each standard stream that is closed.

    Otherwise the first file that is opened would take the stream's number, and receive all that is printed.
    """
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            mode = "r" if name == "stdin" else "w"
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, encoding="utf-8"))


def tell(text: str) -> None:
    """Print a message for the user on standard error, with no passwords and no control characters."""
    text = text_without_passwords(text)  # a traceback may quote the line of a game's `Board(url=...)`
    if not text.startswith("Traceback"):
        text = f"tercet: {text}"
    with suppress(OSError):  # the terminal may have been closed
        print(escape_controls(text), file=sys.stderr, flush=True)


class TimeProfile(NamedTuple):
    """Where the time of a run's ticks went, for JSON and for a person."""

    facts: Mapping[str, object]
    table: str


class Answers:
    """Prints a command's results on standard output: as lines of JSON with `--json`, or else as text."""

    def __init__(self, stream: TextIO, as_json: bool) -> None:
        self._stream = stream
        self._as_json = as_json

    def give(self, facts: Mapping[str, object], sentence: str) -> None:
        """Print one result: the `facts` as JSON, or the `sentence` for a person."""
        encoding = self._stream.encoding or "ascii"
        text = json.dumps(facts) if self._as_json else escape_controls(sentence)
        try:
            print(text.encode(encoding, "backslashreplace").decode(encoding), file=self._stream, flush=True)
        except OSError as error:
            if is_closed_pipe(error):
                raise BrokenPipeError from None
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
            cause = cause_of(error)
            raise BadInput(f"standard output: cannot write: {cause}") from None

    def give_outcome(self, outcome: Outcome, tape: str | None, profile: TimeProfile | None = None) -> None:
        """Print how a run ended, where its tape is, and where its time went if it was timed."""
        facts: dict[str, object] = {
            "ticks": outcome.ticks,
            "digest": outcome.digest,
            "result": outcome.result,
            "tape": tape,
        }
        sentence = describe_run(outcome.ticks, outcome.digest, outcome.result)
        if outcome.match:
            sentence += f", {outcome.match['rollbacks']} rollbacks"
        if outcome.path:
            facts["path"] = outcome.path
            sentence += ", through the relay" if outcome.path == "relay" else ", by a direct path"
        if tape:
            sentence += f"\ntape: {tape}"
        if profile:
            facts["profile"] = profile.facts
            sentence += f"\n{profile.table}"
        self.give(facts | outcome.match, sentence)


@contextmanager
def printing_answers(as_json: bool) -> Iterator[Answers]:
    """Yield the printer of a command's results.

    In the block a game's own `print` goes to standard error, so that the results stay parseable.
    """
    answers = Answers(sys.stdout, as_json)
    with redirect_stdout(sys.stderr):
        yield answers


def describe_run(ticks: int, digest: str | None, result: object) -> str:
    """Return a phrase such as "600 ticks, unfinished, digest 9cf11c255ab3efde"."""
    ending = "unfinished" if result is None else f"result {json.dumps(result, ensure_ascii=False)}"
    return f"{ticks} ticks, {ending}, digest {digest}"


@contextmanager
def progress(total: int) -> Iterator[Callable[[], AbstractContextManager[object]]]:
    """Show a progress bar for `total` tapes, if there are several and standard error is a terminal.

    Yield a function that counts one tape. It returns a context manager that hides the bar while a result is
    printed.
    """
    if total < 2 or not sys.stderr.isatty():
        yield nullcontext
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=" tapes", leave=False, dynamic_ncols=True, mininterval=0, smoothing=0) as bar:

        def advance() -> AbstractContextManager[object]:
            bar.update()
            return bar.external_write_mode(sys.stderr)

        yield advance
