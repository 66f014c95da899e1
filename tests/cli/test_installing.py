"""The package as users get it, away from the checkout."""

import json
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_a_scenario_elsewhere(tmp_path, source):
    venv.create(environment := tmp_path / "environment")
    python, command = environment / "bin/python", environment / "bin/gossip-emu"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", source(tmp_path)], check=True)
    # The dependencies are borrowed. The checkout is not, as its own .pth file is not read.
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def output(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, env={}, text=True)

    assert str(packages) in output(python, "-c", "import emulator; print(emulator.__file__)")
    output(command, "init")
    ran = output(command, "run", "consensus.yaml", "--set", "protocol.epsilon=0.01", "--json")
    summary = json.loads(ran)
    assert (summary["status"], summary["runtime"]["backend"]) == ("converged", "ray")
    assert next(tmp_path.glob("runs/*/report.html"))
