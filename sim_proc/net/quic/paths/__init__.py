"""Finds a path between a player and a host through their routers, beneath QUIC.

The steps are those of ICE (RFC 8445), with the player always in control:

1. Each end gathers its *candidates*: its interfaces' addresses, and the *reflexive* address at which the
   lobby's STUN port sees it. The host also allocates an address on the relay, if the lobby has one.
2. The lobby gives the player the host's candidates, and *introduces* the player's to the host.
3. The player sends *checks* to each candidate. The host sends a few to the player's, which opens its router.
4. The player takes the first direct path that answers, or else the relay. It searches again after a silence.

`HostPaths` and `ClientPaths` are state machines over sockets, and look like one socket to QUIC.
`registering.py` and `joining.py` run them, beside the requests to the lobby.
"""
