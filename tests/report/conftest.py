from functools import cache

import pytest

from tests.report import studies


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Gives the folder of a run of some kind. Tests that change one copy it first."""
    folder = tmp_path_factory.mktemp("runs")
    return cache(lambda kind: studies.run(kind, folder))
