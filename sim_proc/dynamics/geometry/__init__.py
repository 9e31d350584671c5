"""Convex parts: their bounds and masses, how far apart two are, and where they touch."""
