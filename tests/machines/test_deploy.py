import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
from ruamel.yaml import YAML

from emulator.testbed import bundle
from emulator.testbed.inventory import Device, load_inventory
from tests.machines.namespaces import TOOLS

ROOT = Path(__file__).parents[2]


def lint(tool, *arguments):
    folders = f"{Path(sys.executable).parent}:{TOOLS}/native/usr/bin:/usr/bin"
    if not (program := shutil.which(tool, path=folders)):
        pytest.skip(f"{tool} is not installed")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_shell_scripts_pass_shellcheck():
    scripts = [*ROOT.glob("deploy/*.sh"), *ROOT.glob("emulator/testbed/device/*.sh")]
    assert len(scripts) == 3
    lint("shellcheck", *scripts)


def test_dockerfile_passes_hadolint():
    lint("hadolint", ROOT / "deploy/Dockerfile")


def test_service_passes_systemd_analyze(tmp_path):
    unit = bundle.service(Device(address="pi", data='/srv/50% "mine" $HOME.csv'))
    assert r'--data "/srv/50%% \"mine\" $$HOME.csv"' in unit
    path = tmp_path / "gossip-emu.service"
    path.write_text(unit.replace("/opt/gossip-emu/venv/bin/gossip-emu", sys.executable))
    lint("systemd-analyze", "verify", "--recursive-errors=no", path)


@pytest.mark.slow
def test_kubernetes_job_and_pods_fit_the_schema():
    cluster, job = YAML(typ="safe").load(ROOT / "deploy/kuberay.yaml")["items"]
    groups = cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]
    pods = [{"apiVersion": "v1", "kind": "Pod", **group["template"]} for group in groups]
    for resource in (job, *pods):
        assert kubernetes_validate.validate(resource, "1.33", strict=True) == "1.33"
    machines = 2 + sum(group["replicas"] for group in groups[1:])
    assert f"--wait-for {machines}" in str(job)


def test_example_inventory_loads():
    assert load_inventory(ROOT / "deploy/pis.yaml").devices["garden"].user == "pi"
