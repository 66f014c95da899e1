import pytest

from tests.machines.namespaces import Lab, obstacle


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if reason := obstacle():
        pytest.skip(reason)
    with Lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened
