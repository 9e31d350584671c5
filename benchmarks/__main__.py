"""./dev bench [NAME ...] [--json]"""

import argparse
import importlib
import json
import subprocess
import sys

from benchmarks.measuring import begin

NAMES = (
    "characters",
    "rays",
    "jolt",
    "physics",
    "entities",
    "handles",
    "systems",
    "scripts",
    "transport",
    "startup",
    "verify",
    "snapshot",
    "mixer",
    "frame",
    "pixels",
    "particles",
    "shadows",
    "paths",
    "crowd",
    "loading",
    "recovery",
    "rollback",
    "host",
    "crowded_match",
    "batch",
    "service",
    "lobby",
)
SLOW = ("scale", "underruns", "soak")  # these run only by name

parser = argparse.ArgumentParser(prog="./dev bench", description="Runs the named benchmarks, or all of them.")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES + SLOW))
parser.add_argument("--json", action="store_true", help="print one JSON object for each measure")
arguments = parser.parse_args()
if unknown := [name for name in arguments.names if name not in NAMES + SLOW]:
    parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(NAMES + SLOW)}")

if len(arguments.names) != 1:  # a process each, so that none finds what another has loaded
    command = [sys.executable, "-m", "benchmarks", *["--json"] * arguments.json]
    sys.exit(max(subprocess.call([*command, name]) for name in arguments.names or NAMES))

(name,) = arguments.names
begin()
try:
    for measure in importlib.import_module(f"benchmarks.{name}").run():
        print(json.dumps(measure.facts()) if arguments.json else measure, flush=True)
except FileNotFoundError as error:
    print(f"{name}: {error}", file=sys.stderr)
    sys.exit(2)
