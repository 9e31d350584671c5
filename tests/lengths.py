"""Marks the cases of a test that run only under `./dev test --long`."""

import pytest


def long(*cases):
    return [pytest.param(case, marks=pytest.mark.long) for case in cases]
