"""A game's kernel gives the same bits and the same errors, plain and compiled."""

import math
import runpy
import struct
from itertools import islice, product

import numpy as np
import pytest

import tercet as tc
from protocol.host.errors import GameErrorAtLine
from sim_proc.compiling.kernels import GAME_KERNELS, KERNELS
from tests.sim_proc.game_kernels.random_kernels import (
    BIG,
    FLOATS,
    GEOMETRY_FORMS,
    random_arguments,
    random_geometry_arguments,
    random_geometry_kernel,
    random_kernel,
)

EDGES = [-BIG, 1 - BIG, -(2**62), -3, -1, 0, 1, 2, 2**62, BIG - 2, BIG - 1]


def outcome(kernel, arguments):
    """The result or the error, and what the arrays then hold."""
    try:
        answer = kernel(*arguments)
        parts = answer if isinstance(answer, tuple) else [answer]
        answer = [struct.pack("d", part).hex() if type(part) is float else repr(part) for part in parts]
    except Exception as error:
        answer = f"{type(error).__name__}: {error}"
    return answer, [array.tobytes() for array in arguments if isinstance(array, np.ndarray)]


@pytest.fixture
def agreed(monkeypatch):
    """Call a kernel both ways with each of `calls()`, and return the outcomes, which must be the same."""

    def run(kernel, calls):
        monkeypatch.setattr(GAME_KERNELS, "compiling", "never")
        plain = [outcome(kernel, arguments) for arguments in calls()]
        monkeypatch.setattr(GAME_KERNELS, "compiling", "at once")
        for arguments, expected in zip(calls(), plain, strict=True):
            assert outcome(kernel, arguments) == expected, arguments
        assert all(program.compiled for program in kernel._programs.values()), KERNELS.problem
        return [answer for answer, _ in plain]

    return run


@tc.kernel
def first_few(bounds, start, stop, step):
    count, last = 0, 0
    if bounds == 1:
        for last in range(start):  # noqa: B007
            count += 1
            if count == 5:
                break
    elif bounds == 2:
        for last in range(start, stop):  # noqa: B007
            count += 1
            if count == 5:
                break
    else:
        for last in range(start, stop, step):  # noqa: B007
            count += 1
            if count == 5:
                break
    return count, last


def test_every_range_is_pythons_range(agreed):
    def expected(bounds, *numbers):
        try:
            items = list(islice(range(*numbers[:bounds]), 5))
        except ValueError as error:
            return f"ValueError: {error}"
        return [repr(len(items)), repr(items[-1] if items else 0)]

    calls = list(product((1, 2, 3), EDGES, EDGES, EDGES))
    assert agreed(first_few, lambda: calls) == [expected(*call) for call in calls]


@tc.kernel
def careless(values, place, by):
    unused = values[place]  # noqa: F841
    1 // by
    return (1, 0.5)[by - 1]


def test_a_result_that_is_never_used_still_raises_and_in_the_same_words(agreed):
    calls = [(np.zeros(2), *numbers) for numbers in ((2, 1), (-BIG, 1), (0, 0), (0, 9))]
    index = "IndexError: in the kernel careless: an index is out of bounds"
    division = "ZeroDivisionError: in the kernel careless: division by zero"
    assert agreed(careless, lambda: calls) == [index, index, division, index]


@tc.kernel
def fussy(n):
    assert n != 0, "not zero"
    if n == 1:
        raise IndexError("my own words")


@pytest.mark.parametrize("compiling", ["never", "at once"])
def test_an_authors_error_keeps_its_words_and_its_line(monkeypatch, compiling):
    monkeypatch.setattr(GAME_KERNELS, "compiling", compiling)
    for n, kind, text in ((0, AssertionError, "not zero"), (1, IndexError, "my own words")):
        with pytest.raises(kind, match=f"^{text}$") as caught:
            fussy(n)
        assert text in str(caught.traceback[-1].statement)


@tc.kernel
def difference(out, a, b):
    out[0] = -(a - b)
    out[1] = a - b
    return b - a


def test_a_nan_always_has_the_same_bits(agreed):
    out = np.zeros(2)
    assert agreed(difference, lambda: [(out, math.inf, math.inf)]) == [[struct.pack("d", math.nan).hex()]]
    assert out.tobytes() == struct.pack("2d", math.nan, math.nan)


def test_an_array_may_be_of_a_subclass_or_state_its_byte_order(agreed):
    def calls():
        stated = np.zeros(2, np.dtype(float).newbyteorder().newbyteorder())
        return [(out, 3.0, 1.0) for out in (stated, np.ma.zeros(2))]

    assert agreed(difference, calls) == [[struct.pack("d", -2.0).hex()]] * 2


@tc.kernel
def raised(base, exponent):
    return tc.pow(base, exponent)


def test_a_power_just_beyond_the_largest_float_is_infinite(agreed):
    calls = [(2.0, 1024.0), (4.0, 512.0), (0.5, -1024.0)]
    assert agreed(raised, lambda: calls) == [[struct.pack("d", math.inf).hex()]] * 3


@tc.kernel
def maths(which, a, b):
    if which < 4:
        return (
            tc.sin(a) if which == 0 else tc.tan(a) if which == 1 else tc.asin(a) if which == 2 else tc.exp(a)
        )
    return (
        tc.acos(a)
        if which == 4
        else tc.log(a)
        if which == 5
        else tc.atan2(a, b)
        if which == 6
        else tc.pow(a, b)
    )


def test_the_portable_maths_agrees_at_the_edges(agreed):
    numbers = [*FLOATS, -745.2, -745.1, -1074.0, -1075.0, 1.0000000000000002, 1.7976931348623157e308, -2.0]
    answers = agreed(maths, lambda: product(range(8), numbers, numbers))
    assert {answer.partition(":")[0] for answer in answers if isinstance(answer, str)} == {"ValueError"}


def loaded(tmp_path, source, name):
    (tmp_path / "kernels.py").write_text(source)
    return runpy.run_path(str(tmp_path / "kernels.py"))[name]


@pytest.mark.usefixtures("plain")
def test_a_global_keeps_its_first_value_whatever_types_a_later_call_has(tmp_path):
    kernel = loaded(tmp_path, "import tercet as tc\nK = 2\n@tc.kernel\ndef f(n):\n    return K * n\n", "f")
    assert kernel(1) == 2
    kernel.__wrapped__.__globals__["K"] = 5
    assert (kernel(1), kernel(1.0)) == (2, 2.0)


def test_a_range_with_a_keyword_is_refused_as_python_refuses_it(tmp_path):
    source = "import tercet as tc\n@tc.kernel\ndef f(n):\n    for i in range(n, step=2):\n        pass\n"
    with pytest.raises(GameErrorAtLine, match="range takes one, two or three numbers"):
        loaded(tmp_path, source, "f")(3)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 40))])
def test_random_kernels_agree(agreed, tmp_path, seed):
    kernel = loaded(tmp_path, random_kernel(seed), "trial")
    answers = agreed(kernel, lambda: (random_arguments(seed, call) for call in range(2000)))
    errors = {answer.partition(":")[0] for answer in answers if isinstance(answer, str)}
    assert errors <= {"AssertionError", "IndexError", "ValueError", "ZeroDivisionError"}
    assert errors and sum(isinstance(answer, list) for answer in answers) > 100


EVERY_FORM = [(kind, form) for kind, forms in GEOMETRY_FORMS.items() for form in forms]


def geometry_calls(seed):
    return (random_geometry_arguments(seed, call) for call in range(900))


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize(("seed", "forms"), [(0, EVERY_FORM), (1, None), (2, None)], ids=["every", "1", "2"])
def test_vectors_and_quats_give_the_same_bits_outside_a_kernel(tmp_path, seed, forms):
    inside, outside = (loaded(tmp_path, source, "trial") for source in random_geometry_kernel(seed, forms))
    answered = 0
    for ours, theirs in zip(geometry_calls(seed), geometry_calls(seed), strict=True):
        (answer, arrays), (expected, expected_arrays) = outcome(inside, ours), outcome(outside, theirs)
        if "expected a number from -1e+09" in expected:  # a kernel takes any finite number
            continue
        if isinstance(expected, str):  # an error outside a kernel can quote the value
            assert str(answer).partition(":")[0] == expected.partition(":")[0], theirs
        else:
            assert (answer, arrays) == (expected, expected_arrays), theirs
            answered += 1
    assert answered > 400


@pytest.mark.long
@pytest.mark.parametrize(("seed", "forms"), [(0, EVERY_FORM), *((seed, None) for seed in range(1, 6))])
def test_vectors_and_quats_give_the_same_bits_compiled(agreed, tmp_path, seed, forms):
    kernel = loaded(tmp_path, random_geometry_kernel(seed, forms)[0], "trial")
    answers = agreed(kernel, lambda: geometry_calls(seed))
    assert sum(isinstance(answer, list) for answer in answers) > 400


@tc.kernel
def fly(places, turns, turn):
    for i in range(len(places)):
        q = tc.Quat(*turns[i]) * turn
        turns[i] = q
        places[i] += q.forward * 2
    return q


def test_a_kernel_reads_and_writes_rows_and_returns_a_quat(agreed):
    turn = tc.Quat.euler(0.5, 0.25)
    narrow = "ValueError: a row of this array does not have as many numbers as the vector or the Quat"
    answers = agreed(fly, lambda: [(np.zeros((1, width)), np.array([turn]), turn) for width in (3, 2, 4)])
    assert answers[1:] == [narrow, narrow]
    places = np.zeros((1, 3))
    result = fly(places, np.array([turn]), turn)
    assert type(result) is tc.Quat and result == turn * turn and tuple(places[0]) == result.forward * 2


@tc.kernel
def whole_steps(value, goal, step):
    return tc.approach(value, goal, step), tc.clamp(value, -step, step)


def test_ints_approach_their_goal_across_the_whole_range(agreed):
    calls = list(product(EDGES, EDGES, EDGES[5:]))
    expected = [list(map(repr, whole_steps.__wrapped__(*call))) for call in calls]
    assert agreed(whole_steps, lambda: calls) == expected


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("q = q + q", "a Quat multiplies a Quat or a Vec3"),
        ("q = q * 2", "a Quat multiplies a Quat or a Vec3"),
        ("v = q.up * q.up", "a number multiplies or divides one"),
        ("q = q.slerp(q.up, 0.5)", "expected a Quat, not a Vec3"),
        ("q = tc.lerp(q, q, 0.5)", "use `a.slerp"),
        ("q = tc.Quat.euler(spin=1)", "cannot take these arguments"),
        ("q = rows[0]", r"a row as in tc.Vec3\(\*rows\[i\]\)"),
        ("rows[0] *= q", "assign the row"),
    ],
)
def test_a_mistake_with_a_quat_says_what_to_write(tmp_path, line, advice):
    kernel = loaded(tmp_path, f"import tercet as tc\n@tc.kernel\ndef f(q, rows):\n    {line}\n", "f")
    with pytest.raises(GameErrorAtLine, match=advice):
        kernel(tc.Quat(), np.zeros((1, 4)))
