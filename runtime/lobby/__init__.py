"""The server that `tercet lobby` runs: short codes, the public list, and introductions.

`registry.py` holds the matches, in memory only. `routes.py` answers HTTP, and `stun_server.py` answers UDP.
`serving.py` opens the ports. A lobby carries no traffic of a match, and loads no game.
"""
