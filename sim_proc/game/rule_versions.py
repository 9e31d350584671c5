"""The versions of the engine's rules. Each is a row of defaults, and a run keeps the row that it began with.

A change to the step's results is an option, whose default in the newest row is the right value. The older
rows keep the old value, so that their tapes and saves give the digests that they always gave.
"""

from typing import NamedTuple

from sim_proc.levels.options import LevelDefaults
from sim_proc.step.body import BodyDefaults
from sim_proc.store.defaults import CodeDefaults


class Defaults(NamedTuple):
    """One version of the engine's rules: how bodies move, how levels are read, and what a game may do."""

    body: BodyDefaults
    levels: LevelDefaults
    code: CodeDefaults


RULE_VERSIONS = {
    1: Defaults(
        BodyDefaults(
            platform_momentum=False,
            ramp_momentum=False,
            rests_in_corners=False,
            separation_speed=0.0,
            swept_triggers=False,
            steps_aside=False,
            movers_as_drawn=False,
        ),
        LevelDefaults(
            pose_meshes=False,
            skipped_extensions=("EXT_mesh_gpu_instancing", "KHR_draco_mesh_compression"),
            omit_any_layer=False,
            clip_with_bare_faces=False,
            guess_encoding=False,
        ),
        CodeDefaults(
            refuses_late_kinds=False,
            checks_columns=False,
            registers_kinds=False,
            lenient_values=True,
            suspends_buttons=False,
        ),
    ),
    2: Defaults(BodyDefaults(), LevelDefaults(), CodeDefaults()),
}
RULES_VERSION = max(RULE_VERSIONS)  # that of a new run


def unknown_rules(version: int) -> str:
    """Return why a tape or a save of this version cannot be followed, as text to follow its name."""
    return (
        f"was made with version {version} of the engine's rules, and this Tercet knows 1 to {RULES_VERSION}; "
        "it may be from a newer one"
    )
