"""The choices in reading a level's files that change what the step meets."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class LevelDefaults:
    """How levels are read under one version of the engine's rules."""


FIRST_LEVEL_DEFAULTS = LevelDefaults()
