"""The names that a step may not use, and what to write instead."""

import re
from fnmatch import fnmatchcase
from functools import cache

RANDOM = "differs on every run; use w.rng in a step, or tc.noise(...) while loading"
CLOCK = "reads the clock; use w.tick * w.dt"
MACHINE = "depends on the machine; use a constant"
LIBM = "gives other bits on other machines; use"
ORDER = "adds in an order that differs between machines; use"
SUM = f"{ORDER} math.fsum(...), or add in a loop"
DOT = f"{ORDER} Vec3.dot or tc.length, or write the products out, as in a[:, 0] * b[:, 0] + ..."
POWER = f"on floats {LIBM} x * x, math.sqrt(x) or tc.pow(x, y)"
SORT = 'puts equal items in an order that differs between machines; use argsort(..., kind="stable")'
LISTING = "lists files in an order that differs between machines; put sorted(...) around it"
IO = (
    "is I/O in a step, which runs again in every replay and rollback; "
    "read files while loading, and report with w.cue, w.save, w.finish or the view"
)


def _each(advice: str, **modules: str) -> dict[str, str]:
    return {f"{module}.{name}": advice for module, names in modules.items() for name in names.split()}


_ALWAYS = {
    **_each(RANDOM, random="*", numpy="random.*", secrets="*", os="urandom getrandom"),
    **_each("differs on every run; use an entity's id, or a counter in a tc.State", uuid="*"),
    **_each(CLOCK, time="*", timeit="*", datetime="*.now *.utcnow *.today", os="times"),
    **_each(
        MACHINE, os="environ* getenv getpid getcwd getlogin cpu_count", platform="*", sys="argv platform"
    ),
    **_each("differs between processes; use tc.noise(...), or an entity's id", builtins="hash"),
    **_each("is an address, which differs on every run; use an entity's .id", builtins="id"),
    **{
        f"{module}.{theirs}": f"{LIBM} tc.{ours}"
        for ours in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "exp", "log")
        for module, theirs in (("math", ours), ("numpy", ours), ("numpy", re.sub("^a", "arc", ours)))
    },
    **_each(f"{LIBM} tc.pow", math="pow cbrt exp2", numpy="float_power cbrt exp2 logspace geomspace"),
    **_each(f"{LIBM} tc.length, or math.sqrt(x * x + y * y)", math="hypot dist", numpy="hypot linalg.norm"),
    **_each(
        f"{LIBM} a formula of tc.exp, tc.log and tc.sin",
        math="sinh cosh tanh a*h expm1 log?* erf* *gamma",
        numpy="sinh cosh tanh a*sinh a*cosh a*tanh expm1 log[12]* logaddexp* sinc angle interp emath.*",
        cmath="*",
        scipy="*",
    ),
    **_each(DOT, numpy="linalg.* fft.* cov corrcoef polyfit"),
}
_UNLESS_WHOLE = {
    **_each(POWER, builtins="pow", numpy="power pow", operator="pow ipow"),
    **_each(SUM, builtins="sum", numpy="sum nansum mean nanmean average std var prod trace add.reduce"),
    **_each(
        DOT,
        numpy="dot vdot vecdot inner matmul tensordot einsum convolve correlate",
        math="sumprod",
        operator="matmul",
    ),
}
_IN_A_STEP = {
    **_each(
        IO,
        builtins="open* print input breakpoint",
        sys="stdin* stdout* stderr*",
        io="open*",
        os="[!p]* path.exists path.is* path.get* popen",
        numpy="load* save* fromfile genfromtxt",
        json="load dump",
        tercet="Level.load Tape.load",
    ),
    **_each(IO, **dict.fromkeys(("socket", "subprocess", "shutil", "sqlite3", "tempfile", "glob"), "*")),
    **_each(IO, **dict.fromkeys(("requests", "httpx", "http"), "*"), urllib="request.*"),
    **_each(
        "runs code in an order that differs on every run; do the work in the system, or in a tc.kernel",
        **dict.fromkeys(("threading", "multiprocessing", "concurrent", "asyncio", "trio"), "*"),
    ),
}

METHODS_UNLESS_WHOLE = dict.fromkeys(("sum", "mean", "std", "var", "prod"), SUM)
METHODS_IN_A_STEP = dict.fromkeys(
    (
        "open",
        "read_text",
        "read_bytes",
        "write_text",
        "write_bytes",
        "exists",
        "is_file",
        "mkdir",
        "unlink",
        "tofile",
    ),
    IO,
)
UNSTABLE_SORTS = ("argsort", "argpartition", "partition")
LISTINGS = ("listdir", "scandir", "iterdir", "glob", "rglob", "iglob")


@cache
def advice_on(dotted: str, *, stepping: bool, whole: bool) -> str | None:
    """`whole` says that all its arguments are ints."""
    tables = [_ALWAYS, *[_UNLESS_WHOLE] * (not whole), *[_IN_A_STEP] * stepping]
    return next((text for t in tables for pattern, text in t.items() if fnmatchcase(dotted, pattern)), None)
