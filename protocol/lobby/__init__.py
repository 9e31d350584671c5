"""What a lobby, a host and a player say to each other. A lobby is the server that `tercet lobby` runs.

`client.py` makes the requests, and `messages.py` has their bodies. `stun.py` has the packets that go over
UDP, and `candidates.py` the rules for the addresses that are exchanged.

    async with LobbyClient(url) as lobby:
        page = await lobby.public_matches(game.name)
        match = await lobby.resolve(page.matches[0].short_code)
"""
