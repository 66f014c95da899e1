"""Three agents in namespaces: one installed over SSH, and one on an emulated aarch64."""

import pytest

from tests.machines import rigs
from tests.machines.namespaces import COMMAND, TOOLS, await_line
from tests.machines.scenarios import BULKY, EVERY_PROTOCOL, results

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def devices(lab):
    if not (TOOLS / "complete").exists():
        pytest.skip("sshd, qemu and the wheels are missing: run tests/machines/fetch_tools.sh")
    return rigs.Devices(lab, 3)


def test_the_installed_agent_is_lean_and_unprivileged(devices):
    pi = devices.machines["pi0"]
    assert "/srv/100% $own rows.csv" in pi.shell("ps -ww -u gossip-emu -o args=")
    assert pi.shell("stat -c %U:%a /etc/gossip-emu/key.pem") == "gossip-emu:600\n"
    assert pi.shell("/usr/bin/systemctl --root=/ is-enabled gossip-emu") == "enabled\n"
    assert not pi.shell(r"find /opt/gossip-emu ! -type l \( ! -user root -o -perm /022 \)")
    packages = set(pi.shell("ls /opt/gossip-emu/venv/lib/*/site-packages").split())
    assert "emulator" in packages
    assert not packages & {"ray", "sklearn", "matplotlib"}


@pytest.mark.parametrize("name", ["pairwise", "gadget", "model-averaging", "floating-gossip"])
def test_results_equal_the_simulation(devices, name):
    summary = rigs.summary(devices.coordinator, EVERY_PROTOCOL[name], devices.runtime)
    assert results(summary) == pytest.approx(results(rigs.simulated(EVERY_PROTOCOL[name])))


def test_the_check_finds_the_real_rate_and_predicts_the_real_clock(devices):
    scenario = rigs.write(devices.coordinator.home / "bulky.yaml", BULKY)
    devices.limit("8mbit")
    options = "--scenario", scenario, "--load-for", 0.5
    measured = devices.coordinator.summary("testbed", "check", devices.inventory, *options)
    summary = rigs.summary(devices.coordinator, BULKY, devices.runtime)
    devices.limit(None)
    assert measured["devices"]["pi1"]["architecture"] == "aarch64"
    assert [link["rate_bps"] for link in measured["links"]] == pytest.approx(
        [7.6e6] * len(measured["links"]), rel=0.15
    )
    assert summary["predicted"]["time_s"] == pytest.approx(summary["measured"]["wall_s"], rel=0.15)


def test_agents_are_idle_again_after_their_coordinator_is_killed(devices, lab):
    endless = EVERY_PROTOCOL["own protocol"] | {
        "protocol": {"kind": "own_code:Halfway", "rounds": 9999}
    }
    path = rigs.write(
        devices.coordinator.home / "endless.yaml", endless | {"runtime": devices.runtime}
    )
    doomed = lab.machine("doomed")
    doomed.start("run", *COMMAND, "run", path)
    await_line(devices.machines["pi2"].home / "agent.log", "running own_code:Halfway")
    doomed.power_off()
    summary = rigs.summary(devices.coordinator, EVERY_PROTOCOL["consensus"], devices.runtime)
    assert summary["status"] == "converged"


def test_an_upgrade_replaces_the_modules_and_removal_leaves_nothing(devices):
    pi = devices.machines["pi0"]
    with (devices.coordinator.home / "own_code.py").open("a") as module:
        module.write("# second edition\n")
    assert "own_code.py differs" in devices.testbed("check", check=False).stderr
    devices.testbed("install", "--only", "pi0")
    assert "second edition" in pi.shell("cat /opt/gossip-emu/modules/own_code.py")

    devices.testbed("remove", "--only", "pi0")
    assert not pi.shell("find /opt /etc -name '*gossip-emu*'; getent passwd gossip-emu || true")
    refusal = devices.testbed("check", check=False)
    assert f"host pi0 at {pi.address}:7451: it cannot be reached" in refusal.stderr


def test_an_unknown_ssh_host_key_stops_the_installation(devices):
    (devices.coordinator.home / ".ssh/known_hosts").write_text("")
    refusal = devices.testbed("install", "--only", "pi0", check=False)
    assert refusal.returncode == 1
    assert "host key is unknown" in refusal.stderr
