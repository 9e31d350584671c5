"""The bases that a kind may add to `Entity`: `Oriented`, for rotation and attachment, and `Styled`.

`following.py` is their part of a tick. A game that uses neither has none of their tables.
"""
