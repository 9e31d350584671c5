"""`Match`: what a program sees of a match that it hosts."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from protocol.host.tasks import open_background
from runtime.live.run import Run
from runtime.live.supervision import Supervision


class Match(Run):
    """The server of a match, which `live.host` gives. It is a `Run` with no window.

    - `code`: the join code, for `live.join` or `tercet join`.
    - `short_code`: the code by which the match's lobby knows it, or "" if it has no lobby.
    - `player`: with `play=True`, the run of the host's own player, and otherwise None.
    """

    def __init__(self, supervision: Supervision, code: str, short_code: str) -> None:
        super().__init__(supervision)
        self.code = code
        self.short_code = short_code
        self.player: Run | None = None


@asynccontextmanager
async def hosting(
    host: Supervision, join: Callable[[str], AbstractAsyncContextManager[Supervision]] | None
) -> AsyncIterator[Match]:
    """Yield a match once it is listening. `join` takes its code, and starts the host's own player."""
    async with host.running():
        listening = await Run(host).wait_for("listening")
        match = Match(host, listening.code, listening.short_code or "")
        if join is None:
            yield match
            return
        async with join(match.code) as player, open_background() as nursery:
            match.player = Run(player)
            nursery.start_soon(_end_match_with_player, host, player)
            nursery.start_soon(_stop_player_after_match, host, player)
            yield match


async def _end_match_with_player(host: Supervision, player: Supervision) -> None:
    await player.feed.ended.wait()
    host.supervisor.stop()


async def _stop_player_after_match(host: Supervision, player: Supervision) -> None:
    """Stop the player once the host has been stopped. After any other end, a person closes the window."""
    await host.stop_requested.wait()
    await host.feed.ended.wait()
    player.stop()
