"""Shapes, rigid bodies and joints as games see them, and the code that hands their columns to the kernels."""
