import sys
from dataclasses import replace

import pytest

from emulator.errors import RunError
from experiments.benchmarks import peers
from experiments.benchmarks.__main__ import select
from experiments.benchmarks.averaging import Work, beside_product
from experiments.benchmarks.ladders import growth
from experiments.benchmarks.peers import by_peer
from experiments.benchmarks.processes import Usage, watch
from experiments.benchmarks.tables import markdown_lines
from experiments.benchmarks.targets import judged


def test_memory_counts_the_processes_that_a_command_starts():
    child = "import time; held = b'x' * 100_000_000; time.sleep(1); print('done')"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    usage = watch([sys.executable, "-c", parent])
    assert 100 < usage.pss_mb <= usage.rss_mb < 160
    assert usage.seconds >= 1
    assert usage.output == "done\n"


def test_a_failed_command_gives_no_figure():
    with pytest.raises(RunError, match="broken"):
        watch([sys.executable, "-c", "raise SystemExit('bro' + 'ken')"])


def test_the_bare_product_does_the_emulators_work():
    work = Work(10)
    bare = work.by_product(5)
    assert work.difference(bare) < 1e-14
    assert work.difference(replace(bare, rounds=4)) > 1e-3
    ours, _ = beside_product(10, "sim", seconds=0.01)
    assert ours.values == pytest.approx(work.by_product(ours.rounds).values, abs=1e-12)
    assert ours.crossed == 0


@pytest.mark.slow
def test_bare_grpc_does_the_emulators_work():
    timing = by_peer("bare-grpc", work := Work(10))
    assert timing.values == pytest.approx(work.by_product(timing.rounds).values, abs=1e-12)


@pytest.mark.parametrize(
    ("seconds", "megabytes", "flag"), [(10, 1100, ""), (20, 1100, "TIME"), (10, 3000, "MEMORY")]
)
def test_only_growth_beyond_the_jobs_is_flagged(seconds, megabytes, flag):
    usages = [Usage(*each, 0, "") for each in [(0.1, 110), (1, 200), (seconds, megabytes)]]
    assert growth((10, 100, 1000), usages)["faster than the job"] == flag


def test_the_table_says_which_targets_are_met():
    rows = [judged("rate", 1234.4, 7, least=500), judged("cost", 4.5, 0, most=4)]
    assert list(markdown_lines(rows))[2:] == [
        "| rate | ≥ 500 | 1,234 | met | 7 |  |",
        "| cost | ≤ 4 | 4.5 | MISSED | 0 |  |",
    ]


def test_groups_and_cases_are_selected_by_name():
    chosen = {group: list(cases) for group, cases in select(["gml", "peers"]).items()}
    assert chosen == {"peers": list(peers.CASES), "growth": ["gml"]}
