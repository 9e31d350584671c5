"""Runs games, matches, lobbies and leaderboards from Python, under trio.

    async with live.play("yard", bot=True, headless=True, seed=7) as run:
        outcome = await run.finished()

Each function takes what its command takes, with the flags as keywords. Leaving a block, by cancellation too,
ends every process and leaves a whole tape. Nothing here installs a signal handler or prints.
"""

from protocol.host.errors import BadInput, GameError, RunFailed, TercetError
from runtime.live.event_stream import RunEnded
from runtime.live.launching import host, join, play, replay
from runtime.live.lobbies import lobby
from runtime.live.match import Match
from runtime.live.renderer import Renderer
from runtime.live.run import Outcome, Run
from runtime.live.serving import Service, serve
from runtime.live.verifying import Verification, verify
from runtime.reporting.events import Event

__all__ = [
    "BadInput",
    "Event",
    "GameError",
    "Match",
    "Outcome",
    "Renderer",
    "Run",
    "RunEnded",
    "RunFailed",
    "Service",
    "TercetError",
    "Verification",
    "host",
    "join",
    "lobby",
    "play",
    "replay",
    "serve",
    "verify",
]
