"""Plays a random game in every way that the engine offers, and compares the digests of every tick.

python -m tests.random_games.trials FIRST_SEED COUNT FOLDER     # leaves each game's source in the folder
"""

import json
import os
import random
import subprocess
import sys
import traceback
from pathlib import Path

import tercet as tc
from sim_proc.compiling.kernels import KERNELS
from sim_proc.game.callbacks import call_read_only
from sim_proc.game.loader import GameFile
from tests.needs import ROOT
from tests.random_games.generator import write_game
from tests.random_games.moves import follow, make

TICKS = 90
MATCH_TICKS = 30  # once all three are in
MOST_MOVES = 400  # a game that rewinds itself may never get to the last tick


class Disagreement(AssertionError):
    pass


def try_games(seeds, folder):
    """Return a line for each game that does not agree with itself, or that raises an error."""
    saved, failures = {}, []
    for seed in seeds:
        path = write_game(seed, Path(folder, str(seed)))
        try:
            saved[str(path)] = _try_in_this_process(path, random.Random(seed))
        except Disagreement as disagreement:
            failures.append(f"{path}: {disagreement}")
        except Exception:
            failures.append(f"{path}: {traceback.format_exc()}")
    for path, digests in _resumed_elsewhere(list(saved)).items():
        try:
            _compare("loaded in a fresh process with plain kernels", digests, saved[path])
        except Disagreement as disagreement:
            failures.append(f"{path}: {disagreement}")
    return failures


def _try_in_this_process(path, dice):
    """Return the digests that a run must have if it is resumed from the save beside the game."""
    seed = dice.randrange(1 << 64)
    game = _load(path)
    rewound = tc.Sim(game, seed=seed)
    moves, rewound_digests = _play_with_rewinds(rewound, game, dice)

    straight, cut = tc.Sim(_load(path), seed=seed), dice.randrange(len(moves) + 1)
    digests = follow(straight, moves[:cut])
    straight.save(path.with_name("middle.save"))
    path.with_name("rest.json").write_text(json.dumps(moves[cut:]), encoding="utf-8")
    after_the_save = follow(straight, moves[cut:])
    digests += after_the_save
    _compare("rewound", rewound_digests, digests)
    _check_branch(game, seed, moves, random.Random(seed), digests)

    by_tick = dict(digests)  # the last digest of each tick: after its joins and leaves
    _check_replay("replayed", game, rewound.tape, by_tick, dice)
    _check_match(game, dice)
    return after_the_save


def _check_branch(game, seed, moves, dice, digests):
    """A branch that is taken at any move has the run's digests, while the original goes another way."""
    original, cut = tc.Sim(game, seed=seed), dice.randrange(len(moves) + 1)
    found = follow(original, moves[:cut])
    branch = original.copy()
    for move in moves[cut:]:
        make(original, _random_move(original, dice, wild=True))
        found += follow(branch, [move])
    _compare("branched", found, digests)
    for how, sim in ("the branch", branch), ("the original of a branch", original):
        if not (verdict := tc.verify(game, sim.tape)).ok:
            raise Disagreement(f"{how}: {verdict.reason}")


def _load(path):
    return GameFile(str(path)).load()


def _play_with_rewinds(sim, game, dice):
    """Return the moves that were not undone, and the digest after each. A view and a bot look on."""
    moves, digests, wild_until = [], [], None
    for _ in range(MOST_MOVES):
        if sim.result is not None or sim.world.tick >= TICKS:
            break
        move, before = _random_move(sim, dice, wild=wild_until is not None), sim.world.tick
        make(sim, move)
        if move["does"] != "step" or sim.world.tick > before:
            moves.append(move)
            digests.append((sim.world.tick, sim.digest))
        for function in (game.view, game.bot):
            call_read_only(function, sim.world, 0)
        if wild_until is None and dice.random() < 0.06:
            wild_until = sim.world.tick + dice.randint(1, 8)
        elif wild_until is not None and sim.world.tick >= wild_until:
            sim.rewind(seconds=dice.randint(9, 12) * sim.world.dt)
            wild_until = None
        kept = sum(tick <= sim.world.tick for tick, _ in digests)
        del moves[kept:], digests[kept:]
    return moves, digests


def _random_move(sim, dice, wild):
    seats, seat = sim.world.seats, dice.randrange(3)
    if dice.random() < 0.06:
        return {"does": "leave" if seat in seats else "join", "seat": seat}
    inputs = [
        {
            "move": [dice.choice([0, 1, dice.uniform(-1, 1)]) for _ in range(2)],
            "look": [dice.uniform(-4, 4), dice.uniform(-2, 2)],
            "fire": dice.random() < 0.2,
            "rare": dice.random() < (0.4 if wild else 0.002),
            "pick": dice.choice([0, 0, 0, 1, 2]),
            "zoom": dice.choice([0, 0, 1, -0.3]),
            "said": dice.choice(["", "", "", "", "é\n🙂 and on"]),
        }
        for _ in seats
    ]
    return {"does": "step", "inputs": inputs}


def _check_replay(how, game, tape, by_tick, dice):
    if not (verdict := tc.verify(game, tape)).ok:
        raise Disagreement(f"{how}: {verdict.reason}")
    replay, seen = tc.Replay(game, tape), []
    ticks = [*by_tick, *dice.sample(sorted(by_tick), min(4, len(by_tick)))]
    for tick in ticks:
        replay.seek(tick)
        seen.append((replay.world.tick, replay.digest))
    _compare(how, seen, [(tick, by_tick[tick]) for tick in ticks])


def _check_match(game, dice):
    """Two peers begin and a third comes late. Each compares every tick that it confirms with the host's."""
    net = tc.FakeNet(
        game, seats=2, latency=0.04, jitter=0.02, loss=0.15, reordering=0.1, seed=dice.randrange(1 << 32)
    )
    seen = {}  # by tick: the host's seats and digest
    late, turns_left = None, MATCH_TICKS
    for turn in range(MOST_MOVES):
        if turn == 5:
            late = net.join()
        net.play(seconds=net.world.dt)
        seen = {tick: state for tick, state in seen.items() if tick < net.world.tick}
        seen[net.world.tick] = net.world.seats, net.digest
        turns_left -= len(net.world.seats) == 3
        if net.result is not None or turns_left == 0:
            break
        if not net.in_sync():
            raise Disagreement(f"in a match, by turn {turn}: {[peer.problem for peer in net.peers]}")
    net.end()
    came_in_time = net.result is None or late.problem is None
    for peer in net.peers if came_in_time else net.peers[:2]:
        if peer.desyncs or peer.digest != net.digest:
            raise Disagreement(f"in a match: {peer.problem or [*map(str, peer.desyncs)]}")
    # A replay stands after the joins that follow a tick, and the host was seen before them.
    by_tick = {
        tick: digest for tick, (seats, digest) in seen.items() if seen.get(tick + 1, (seats,))[0] == seats
    }
    _check_replay("a match, replayed", game, net.tape, by_tick, dice)


def _resumed_elsewhere(paths):
    if not paths:
        return {}
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONHASHSEED": "7"}
    command = [sys.executable, "-m", "tests.random_games.moves", *paths]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _compare(how, found, expected):
    if isinstance(found, str):
        raise Disagreement(f"{how}: {found}")
    for ours, theirs in zip(found, expected, strict=True):
        if tuple(ours) != theirs:
            raise Disagreement(f"{how}: the tick and digest are {ours}, and {theirs} in a straight run")


if __name__ == "__main__":
    KERNELS.load_now()
    first, count = int(sys.argv[1]), int(sys.argv[2])
    failures = try_games(range(first, first + count), sys.argv[3])
    print(*failures, f"{count - len(failures)} of {count} games agree", sep="\n")
    sys.exit(bool(failures))
