"""Levels: what they are made of, the files they come from, and their baking."""
