"""`lobby`: the server of short codes, which runs for as long as a block lasts."""

import time
from contextlib import AbstractAsyncContextManager
from typing import TypedDict, Unpack

from runtime.live import keywords
from runtime.live.keywords import FileName
from runtime.live.serving import Service, with_events
from runtime.reporting.event_log import EventLog
from runtime.reporting.extras import requiring_extra

BIND = "127.0.0.1:8100"


class LobbyFlags(TypedDict, total=False):
    """The keywords of `live.lobby`."""

    bind: str | None
    stun: str | None
    turn: str | None
    behind_proxy: bool
    events: FileName | None


def lobby(**flags: Unpack[LobbyFlags]) -> AbstractAsyncContextManager[Service]:
    """Run a lobby, as `tercet lobby` does. Use it as `async with live.lobby() as lobby`.

    The block begins once the lobby listens at `lobby.url`, and the keywords are the command's flags. `bind`
    is by default "127.0.0.1:8100", and the port 0 takes any that is free.
    """
    from protocol.formats.join_codes import Address

    launched = time.perf_counter()
    values = keywords.checked("live.lobby", flags, LobbyFlags)
    with requiring_extra("server", "live.lobby"):
        from runtime.lobby.relay import Relay
        from runtime.lobby.serving import LobbyOptions, open_lobby
    options = LobbyOptions(
        bind=Address.parse(values.get("bind") or BIND),
        stun=Address.parse(values["stun"]) if "stun" in values else None,
        relay=Relay.at(Address.parse(values["turn"])) if "turn" in values else None,
        behind_proxy=values.get("behind_proxy", False),
    )
    return with_events(open_lobby(options), EventLog(values.get("events"), launched))
