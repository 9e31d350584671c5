"""The simulation: the only process that knows the game."""
