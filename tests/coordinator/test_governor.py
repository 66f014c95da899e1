import pytest

from emulator import RunError
from emulator.coordinator.governor import Governor, Restart


def follow(governor, cost, steps=400):
    """Hosts whose steps are due 0.1 s apart and take `cost(step)` to compute. Their last step."""
    real = governor.begin(0).real
    for step in range(1, steps + 1):
        real = max(real + cost(step), governor.pace.real_at(step / 10))
        if isinstance(governor.check(step / 10, real, real + 0.02), Restart):
            return follow(governor, cost, steps)
    return follow(governor, cost, steps) if governor.conclude(steps / 10, real) else real


def test_a_hiccup_changes_nothing():
    governor = Governor(1)
    assert follow(governor, lambda step: 1.0 if step == 50 else 0.01) == 40
    assert (governor.speed, governor.restarts) == (1, [])


def test_a_machine_that_gets_busy_catches_up_without_a_restart():
    governor = Governor(1)
    ended = follow(governor, lambda step: 0.15 if step > 200 else 0.01)
    assert not governor.restarts
    assert 0.3 < governor.speed < 0.1 / 0.15
    assert governor.pace.emulated_at(ended) == pytest.approx(40, rel=0.002)


def test_a_long_run_regains_its_speed():
    governor = Governor(1)
    follow(governor, lambda step: 0.3 if 500 < step < 550 else 0.01, steps=2000)
    speeds = [stretch.speed for stretch in governor.pace.stretches]
    assert (min(speeds) < 0.4, speeds[-1], governor.restarts) == (True, 1, [])


def test_a_machine_far_too_slow_restarts_once():
    governor = Governor(1000)
    follow(governor, lambda _: 0.01)
    assert len(governor.restarts) == 1
    assert 5 < governor.speed < 10


def test_restarts_come_to_an_end():
    with pytest.raises(RunError, match="after 8 restarts"):
        follow(governor := Governor(1), lambda _: 1 / governor.speed, steps=1)
