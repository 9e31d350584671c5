"""Runs a game in ways that must not change its course, and finds where one does."""
