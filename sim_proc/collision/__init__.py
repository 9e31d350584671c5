"""Convex solids in one tree, one swept-box trace, and the character controller."""
