"""Turns the world into snapshots for the renderer and the mixer. Nothing here reaches the digest."""
