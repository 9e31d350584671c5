"""The work of a verifier's process: it finds a game's identity, replays tapes, and scores them."""

import io
import os
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from protocol.host.errors import BadInput, escape_surrogates
from protocol.values.boards import Board, score_of
from runtime.verify.data_files import (
    CHANGED,
    MOST_FILES,
    TOO_MANY,
    Reads,
    ReadTracker,
    fingerprint_now,
    fingerprint_of,
)
from runtime.verify.messages import (
    GameIdentity,
    Job,
    ReplayStatus,
    VerifierConfig,
    VerifierResult,
)
from sim_proc.checking.level_validator import levels_after
from sim_proc.compiling.kernels import JIT_TRIGGER, KERNELS
from sim_proc.game.game import definition_of
from sim_proc.game.loader import GameFile
from sim_proc.game.rule_versions import RULE_VERSIONS, RULES_VERSION
from sim_proc.runs.playback import Verdict
from sim_proc.runs.tapes.tape import Tape, reader_of
from sim_proc.runs.verifier import verify, verify_reader
from sim_proc.runs.vetting import VettedReader

NEEDS_PROFILE = (
    "this board starts every player from the default profile, and the run does not finish on the same tick "
    "from there; `tercet play --submit URL` plays from the default profile"
)


class Verifier:
    """Loads one game, and replays tapes through it in this process."""

    def __init__(self, config: VerifierConfig) -> None:
        self._config = config
        self._source = GameFile(config.game)
        folder = self._source.path.parent
        self._tracker = ReadTracker(folder) if config.full_identity else None
        self._files: dict[bytes, str] = {}  # as in a VerifierResult
        with self._source.reporting_errors():
            with self._tracking_reads() as reads:
                self._game = self._source.load()
            self._definition = definition_of(self._game)
            data = {path for path in reads.files if path.is_relative_to(folder) and path.suffix != ".py"}
            self._files_in_identity = data | self._definition.sources.keys()
            self._fingerprint_files(reads)
            self._level = self._definition.read_level(config.level)
            self.game_identity = self._identity(fingerprint_of(data, folder))
        if config.warm:
            if KERNELS.available and not KERNELS.cached:
                JIT_TRIGGER.announce("compiling the simulation's kernels; later runs will find them cached")
            KERNELS.load_now()

    def verify(self, job: Job) -> VerifierResult:
        """Replay one tape. For a service, also hold it to the board's terms and score it."""
        if self._config.ranks:
            with self._tracking_reads() as reads:
                outcome = self._rank(job)
            self._fingerprint_files(reads)
            return replace(outcome, files=self._files)
        name = os.fsdecode(job.name)
        tape = name if job.tape is None else Tape(job.tape, name)
        return self._outcome_of(verify(self._game, tape, level=self._level))

    def _identity(self, data_fingerprint: int) -> GameIdentity:
        board = self._board()
        levels = self._levels_fingerprint(RULES_VERSION)
        versions = RULE_VERSIONS if self._config.ranks else ()
        return GameIdentity(
            name=self._game.name,
            rules=RULES_VERSION,
            source=self._definition.fingerprint,
            levels=levels,
            tick_rate=self._definition.rules.tick_rate,
            board=board,
            data=data_fingerprint,
            levels_by_rules=tuple(map(self._levels_fingerprint, versions)),
        )

    def _board(self) -> Board:
        """Return the game's board, with the seats and the seed that the command line gives."""
        board = self._definition.board
        seats = self._config.seats or board.seats
        if seats > self._game.seats:
            raise BadInput(f"--seats {seats}: the game has {self._game.seats}")
        seed = board.seed if self._config.seed is None else self._config.seed
        return replace(board, seats=seats, seed=seed, url=None)

    def _tracking_reads(self) -> AbstractContextManager[Reads]:
        return nullcontext(Reads()) if self._tracker is None else self._tracker.tracking()

    def _fingerprint_files(self, reads: Reads) -> None:
        """Remember the state of each thing that the game has read, and that its identity does not cover."""
        keys = reads.others | set(map(os.fsencode, reads.files - self._files_in_identity))
        for key in keys - self._files.keys():
            if len(self._files) < MOST_FILES:
                self._files[key] = fingerprint_now(key)
            else:
                self._files[TOO_MANY] = CHANGED

    def _rank(self, job: Job) -> VerifierResult:
        """Replay an upload under the board's terms, and score it if it verifies."""
        game = self._game
        board = self.game_identity.board
        stream = io.BytesIO(job.tape or b"")
        try:
            reader = VettedReader(stream, os.fsdecode(job.name), board, self._definition.rules.layout)
        except BadInput as error:
            return VerifierResult("unreadable", reason=str(error))
        level = self._level or game.level  # whichever level the tape names
        verdict = verify_reader(game, reader, level)
        if reader.objection is not None:
            return VerifierResult("rejected", verdict.ticks, reason=reader.objection)
        if verdict.ok and verdict.result is not None and reader.has_profiles:
            # Anyone can write a profile, so what counts is what the same inputs achieve with none.
            verdict = verify_reader(game, reader_of(Tape(stream.getvalue())), level, without_profiles=True)
            if not verdict.ok or verdict.result is None:
                return VerifierResult("rejected", verdict.ticks, reason=NEEDS_PROFILE)
        outcome = self._outcome_of(verdict)
        if outcome.status == "rejected" and verdict.error is not None:  # its text may name the server's files
            reason = f"the game failed on tick {verdict.ticks}: {type(verdict.error).__name__}"
            return replace(outcome, reason=reason)
        if not verdict.ok:
            return outcome
        score = score_of(verdict.result, verdict.ticks, board)
        if isinstance(score, str):
            return replace(outcome, reason=score)
        return replace(outcome, score=score, identity=reader.identity)

    def _outcome_of(self, verdict: Verdict) -> VerifierResult:
        traceback = self._source.report(verdict.error) if verdict.error else None
        return VerifierResult(
            _status_of(verdict),
            ticks=verdict.ticks,
            digest=verdict.digest,
            result=verdict.result,
            reason=verdict.reason and escape_surrogates(verdict.reason[:2000]),
            tick=verdict.tick,
            traceback=traceback and escape_surrogates(traceback),
        )

    def _levels_fingerprint(self, version: int) -> int:
        """Return a fingerprint of the first level under one version of the engine's rules.

        If the config asks for it, it also covers the game's other levels, and all that they lead to.
        """
        levels = self._definition.level_set(self._level, version)
        names = [""]  # of the first level; the loop appends those that it finds
        if self._config.full_identity:
            names += self._definition.levels
        found = {}
        for name in names:
            if level := levels.level_data(name):
                found[name] = level.fingerprint
                if self._config.full_identity:
                    names += [each for each in levels_after(level) if each not in names]
        return xxh3_64_intdigest(repr(sorted(found.items())).encode())


def _status_of(verdict: Verdict) -> ReplayStatus:
    if verdict.ok:
        return "verified"
    if isinstance(verdict.error, BadInput):
        return "unreadable"
    return "rejected" if verdict.tick is None else "diverged"
