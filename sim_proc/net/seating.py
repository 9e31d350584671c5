"""Chooses a new player's seat, in a new match or in one that goes on from a save."""

from collections.abc import Container, Mapping


def choose_seat(
    player: bytes, seats: int, taken: Container[int | None], held: Mapping[int, bytes]
) -> int | None:
    """Return a seat for a player, or None if all are taken.

    `held` has the seats of a save that nobody has come back to, each with its player or with b"". The player
    gets their own seat if there is one, then a seat whose player is not known, then a free seat, and only
    then another player's.
    """

    def preference(seat: int) -> int:
        if seat not in held:
            return 2
        if not held[seat]:
            return 1
        return 0 if held[seat] == player else 3

    return min((seat for seat in range(seats) if seat not in taken), key=preference, default=None)
