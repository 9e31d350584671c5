"""`tercet verify`: replays tapes through the simulation alone."""

import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from protocol.errors import BadInput
from protocol.reports import Options
from runtime.console import answering, describe_run, tell
from sim_proc.game import Game
from sim_proc.game_loader import GameFile
from sim_proc.kernels import PATIENCE
from sim_proc.levels.level import Level
from sim_proc.playback import Verdict
from sim_proc.verifier import verify


@dataclass(frozen=True, slots=True)
class _Judged:
    verdict: Verdict
    exit_code: int
    traceback: str | None


def verify_tapes(game: str, tapes: Sequence[Path], level: Path | None, jobs: int, as_json: bool) -> int:
    PATIENCE.announce = tell
    worst = 0
    with answering(as_json) as answers:
        _load(game, level)  # a broken game is one error, and not one for each tape
        files = [file for path in tapes for file in _tapes_in(path)]
        for file, judged in zip(files, _judge_all(game, level, files, jobs), strict=True):
            verdict, worst = judged.verdict, max(worst, judged.exit_code)
            facts = {
                "tape": str(file),
                **{k: getattr(verdict, k) for k in ("ok", "ticks", "digest", "result")},
            }
            facts |= {
                key: value for key in ("reason", "tick") if (value := getattr(verdict, key)) is not None
            }
            if judged.traceback:
                tell(judged.traceback)
            if judged.exit_code == BadInput.exit_code:
                tell(str(verdict.reason))
            if judged.exit_code != BadInput.exit_code or as_json:
                answers.give(facts, _sentence(file, verdict))
            if verdict.tick is not None and len(files) == 1 and not as_json:
                tell("if nobody altered the tape or the game, `tercet check GAME TAPE` looks for the cause")
    return worst


def confirm(played: Options) -> int:
    """Verify the tape of a run that has just ended."""
    if played.record is None:
        return 0
    with answering(as_json=False):
        judged = _judge(played.subject, Path(played.level) if played.level else None, Path(played.record))
    tell(_sentence(Path(played.record), judged.verdict))
    return judged.exit_code


def _sentence(file: Path, verdict: Verdict) -> str:
    if verdict.ok:
        return f"{file}: verified: {describe_run(verdict.ticks, verdict.digest, verdict.result)}"
    return f"{file}: rejected: {verdict.reason}"


def _tapes_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (found := sorted(file for file in path.rglob("*") if file.suffix.lower() == ".tape")):
        raise BadInput(f"{path}: this folder holds no .tape files")
    return found


def _judge_all(game: str, level: Path | None, files: list[Path], jobs: int) -> Iterator[_Judged]:
    if (jobs := min(jobs, len(files))) <= 1:
        yield from (_judge(game, level, file) for file in files)
        return
    os.environ["PYTHONSAFEPATH"] = "1"  # as -P does for the workers of a run
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), initializer=_serve_parent)
    try:
        yield from pool.map(_judge, [game] * len(files), [level] * len(files), files)
    finally:
        pool.shutdown(cancel_futures=True)


def _serve_parent() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@cache
def _load(name: str, level: Path | None) -> tuple[GameFile, Game, Level | None]:
    source = GameFile(name)
    with source.blamed():
        return source, (game := source.load()), game._read_level(level)


def _judge(name: str, level_file: Path | None, tape: Path) -> _Judged:
    source, game, level = _load(name, level_file)
    verdict = verify(game, tape, level=level)
    exit_code = 0 if verdict.ok else BadInput.exit_code if isinstance(verdict.error, BadInput) else 1
    return _Judged(
        replace(verdict, error=None), exit_code, source.report(verdict.error) if verdict.error else None
    )
