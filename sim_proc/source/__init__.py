"""Reads a game's own Python source, for `tercet check`, for kernels and for scripts."""
