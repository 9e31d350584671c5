"""Rays, sweeps and overlaps against the parts of shapes, and the solids that those are to characters."""
