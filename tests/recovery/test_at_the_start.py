import pytest

from emulator.errors import LostError
from emulator.runtime.pool import ProcessPool


def test_a_host_that_dies_before_it_listens_counts_as_lost(tmp_path, monkeypatch):
    """A run recovers from a loss, and ends at any other error."""
    (tmp_path / "fatal.py").write_text(
        "import os\nos.register_at_fork(after_in_child=lambda: os._exit(1))"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with ProcessPool() as pool:
        pool.preload(["fatal"])
        with pytest.raises(LostError, match="ended as it started"):
            pool.hosts(1)
