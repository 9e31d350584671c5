"""Reads a game's source for what breaks determinism. It runs none of it."""
