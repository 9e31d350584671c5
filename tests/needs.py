"""What some tests need from outside the repository. Without it they skip; in CI they fail."""

import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("TERCET_TEST_DATA") or ROOT.parent / "shared" / "data").absolute()


def lacking(why):
    (pytest.fail if os.environ.get("TERCET_TEST_STRICT") else pytest.skip)(why)


def data(name):
    if not (DATA / name).exists():
        lacking(f"{DATA / name} is missing; point TERCET_TEST_DATA at the test data")
    return DATA / name


def expected():
    return json.loads(data("expected.json").read_text(encoding="utf-8"))


def program(name):
    return shutil.which(name) or lacking(f"{name} is not installed")
