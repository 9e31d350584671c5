"""The versions of the engine's rules. Each is a row of defaults, and a run keeps the row that it began with.

A change to the step's results is an option, whose default in the newest row is the right value. The older
rows keep the old value, so that their tapes and saves give the digests that they always gave.
"""

from typing import NamedTuple

from sim_proc.levels.options import FIRST_LEVEL_DEFAULTS, LevelDefaults
from sim_proc.step.body import FIRST_BODY_DEFAULTS, BodyDefaults


class Defaults(NamedTuple):
    body: BodyDefaults
    levels: LevelDefaults


RULE_VERSIONS = {
    1: Defaults(FIRST_BODY_DEFAULTS, FIRST_LEVEL_DEFAULTS),
    2: Defaults(BodyDefaults(), LevelDefaults()),
}
RULES_VERSION = max(RULE_VERSIONS)  # that of a new run


def unknown_rules(version: int) -> str:
    """Say why a tape or a save of this version cannot be followed. The text follows the file's name."""
    return (
        f"was made with version {version} of the engine's rules, and this Tercet knows 1 to {RULES_VERSION}; "
        "it may be from a newer one"
    )
