"""Liquids, in which rigid bodies float and characters swim."""
