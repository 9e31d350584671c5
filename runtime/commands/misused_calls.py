"""Finds, for `tercet check`, calls that are valid but cannot do what their author means."""

import ast
from collections.abc import Iterator

from sim_proc.checking.problem import Problem
from sim_proc.checking.reading.spellings import Spellings

LEAST_DEGREES = 10  # nobody writes an angle of more than one and a half turns in radians


def misused_calls(spellings: Spellings) -> Iterator[Problem]:
    """Yield angles in degrees, text fields that no input reads, and clips that are never timed."""
    for call in spellings.calls_of("euler") + spellings.calls_of("axis_angle"):
        for angle in [*call.args, *(keyword.value for keyword in call.keywords)]:
            if _is_in_degrees(angle):
                written = ast.unparse(angle)
                advice = f"for {written} degrees, write math.radians({written})"
                yield spellings.problem_at(angle, f"angles are in radians; {advice}")
    if not spellings.calls_of("typed_text"):
        for call in spellings.calls_of("TextField"):
            yield spellings.problem_at(
                call, "this field's text goes nowhere; give the input a tc.typed_text()"
            )
    keywords = {keyword.arg for call in spellings.calls_of("animate") for keyword in call.keywords}
    if not keywords & {"seconds", None}:  # None stands for `**options`
        for call in spellings.calls_of("clip_passed"):
            yield spellings.problem_at(call, "this is never true, since no call of animate gives `seconds`")


def _is_in_degrees(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp(_, operand):
            return _is_in_degrees(operand)
        case ast.Constant(int(size) | float(size)):
            return size >= LEAST_DEGREES
    return False
