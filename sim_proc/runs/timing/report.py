"""Puts the times of the stages into words, with advice on which systems to compile."""

from collections.abc import Sequence
from typing import NamedTuple

from sim_proc.game_kernels.advice import KernelStatus
from sim_proc.runs.timing.stage_timer import StageTime

# A system is worth advice if it reaches both of these.
LEAST_SECONDS = 50e-6  # a tick
LEAST_SHARE = 0.05

MOST_OVERLAY_STAGES = 12
LONGEST_OVERLAY_LINE = 110  # characters


class ReportRow(NamedTuple):
    """The time of one stage, and the status of its system if that has been asked for."""

    time: StageTime
    status: KernelStatus | None

    @property
    def label(self) -> str:
        """The stage's name. A system's has brackets, so that it is never taken for one of the engine's."""
        return self.time.name if self.time.system is None else f"{self.time.name}()"

    @property
    def advice(self) -> str:
        """What an author should know about compiling this stage, or ""."""
        if self.status is None:
            return ""
        state, detail = self.status
        if state == "compilable":
            return "would gain from @tc.kernel"
        verdict = {"compiled": "compiled", "compiling": "not compiled yet", "plain": "cannot be compiled"}[
            state
        ]
        return f"{verdict}: {detail}" if detail else verdict


def is_costly(time: StageTime) -> bool:
    """Return whether a stage is a system that takes enough time to be worth advice."""
    return time.system is not None and time.seconds >= LEAST_SECONDS and time.share >= LEAST_SHARE


def as_table(rows: Sequence[ReportRow], ticks: int) -> str:
    """Return the report for a terminal."""
    if not rows:
        return "no tick was timed"
    width = max(len(row.label) for row in rows)
    noun = "tick" if ticks == 1 else "ticks"
    lines = [
        f"the step took {_whole_milliseconds(rows):.3f} ms a tick, over the last {ticks} {noun}:",
        f"  {'':{width}}  ms a tick  share",
    ]
    for row in rows:
        figures = f"{row.time.seconds * 1e3:9.3f}  {row.time.share:5.0%}"
        lines.append(f"  {row.label:{width}}  {figures}  {row.advice}".rstrip())
    return "\n".join(lines)


def as_json(rows: Sequence[ReportRow], ticks: int) -> dict[str, object]:
    """Return the report for `--json`."""
    stages = [
        {
            "name": row.time.name,
            "system": row.time.system is not None,
            "ms": row.time.seconds * 1e3,
            "share": row.time.share,
            "kernel": row.status.state if row.status else None,
            "advice": row.advice or None,
        }
        for row in rows
    ]
    return {"ticks": ticks, "ms": _whole_milliseconds(rows), "stages": stages}


def as_overlay(rows: Sequence[ReportRow]) -> list[str]:
    """Return the lines for the F3 report, which has no room for the engine's idle stages."""
    if not rows:
        return []
    lines = [f"step: {_whole_milliseconds(rows):.2f} ms a tick"]
    shown = [row for row in rows if row.time.system is not None or row.time.share >= LEAST_SHARE]
    for row in shown[:MOST_OVERLAY_STAGES]:
        line = f"{row.label}: {row.time.seconds * 1e3:.2f} ms, {row.time.share:.0%}"
        if row.advice:
            line += f", {row.advice}"
        if len(line) > LONGEST_OVERLAY_LINE:
            line = line[: LONGEST_OVERLAY_LINE - 3] + "..."
        lines.append(line)
    return lines


def _whole_milliseconds(rows: Sequence[ReportRow]) -> float:
    return sum(row.time.seconds for row in rows) * 1e3
