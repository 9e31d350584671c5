"""The ways in which a request to a lobby fails. Each message is a sentence to show to a player."""

from protocol.host.errors import BadInput, TercetError


class UnknownCode(BadInput):
    """The lobby has no match under a short code. It cannot tell a mistyped code from an expired one."""


class LobbyUnavailable(TercetError):
    """The lobby cannot be reached, refuses the request for now, or is not a lobby."""


class NoPath(TercetError):
    """The lobby knows the match, but no packet gets through to its host."""
