"""The long checks are run by hand, so a renamed import would otherwise go unnoticed."""

import importlib
from pathlib import Path

import pytest

CHECKS = sorted(Path(__file__).parents[2].glob("experiments/checks/*.py"))


@pytest.mark.parametrize("name", [path.stem for path in CHECKS])
def test_a_long_check_loads_and_says_what_it_checks(name):
    assert importlib.import_module(f"experiments.checks.{name}").__doc__
