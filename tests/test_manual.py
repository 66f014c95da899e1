"""The manual's commands and snippets, and the files in experiments/, at reduced size."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from typer.testing import CliRunner

from emulator.cli.main import app
from emulator.scenario.yaml_files import read_yaml, to_yaml

ROOT = Path(__file__).parents[1]
EXPERIMENTS = sorted(
    str(path.relative_to(ROOT))
    for path in ROOT.glob("experiments/**/*.yaml")
    if path.parent.name != "reference"
)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
TESTED_ELSEWHERE = ("cluster", "testbed", "agent", "resume")
"""These need other machines or an interrupted run: see tests/machines and tests/recovery."""
BLOCK = re.compile(r"(?:`(\w+\.\w+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
"""A block's file, if the sentence before it ends in one; its language; and its text."""


def name_of(page):
    return str(page.relative_to(ROOT))


def commands(script):
    words = [shlex.split(line, comments=True) for line in script.replace("\\\n", " ").splitlines()]
    ours = [each[1:] for each in words if each and each[0].endswith("gossip-emu")]
    return [each for each in ours if each[0] not in TESTED_ELSEWHERE]


def runnable(page):
    return any(
        language == "python" or (language == "sh" and commands(text))
        for _, language, text in BLOCK.findall(page.read_text())
    )


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def reduced(content):
    scenario = content.get("scenario", content)
    if isinstance(scenario, str):
        return content | {"thin": 3, "repeats": 1, "formats": ["png"]}
    scenario["runtime"] = {"backend": "sim"}
    network, protocol = scenario["network"], scenario.get("protocol", {})
    if sum(sizes := network.get("sizes", ())) > 500:
        network["sizes"] = [max(size // 10, 100) for size in sizes]
    if "evaluate" in scenario:
        protocol["rounds"] = 20
    if protocol.get("kind") == "gadget":
        protocol["steps"] = 50
    if protocol.get("kind") == "floating-gossip" and "path" not in network:
        network |= {"nodes": 30, "side": "80m"}
        protocol |= {"warmup": "100s", "duration": "200s", "zone_radius": "40m"}
    if "protocol.drift" in content.get("axes", ()):
        network |= {"nodes": 8, "side": "30m"}
        protocol |= {"warmup": "20s", "duration": "60s"}
        content["axes"]["protocol.drift"] = ["1/min"]
    return (
        content | {"thin": 2, "repeats": 1, "formats": ["png"]}
        if "scenario" in content
        else content
    )


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A checkout with smaller experiments."""
    monkeypatch.chdir(tmp_path)
    for name in EXPERIMENTS:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(to_yaml(reduced(read_yaml(ROOT / name))))
    shutil.copy(ROOT / "experiments/learning/nets.py", "experiments/learning")
    np.savetxt("experiments/radio/mote_locs.txt", 5.0 * np.argwhere(np.ones((3, 4))))


def write_own_files():
    """What the guides take the reader to have: images, SUMO's output and a GPS log."""
    digits = load_digits()
    np.savez("images.npz", features=(15 * digits.images).astype(np.uint8), labels=digits.target)
    steps, rows = [], ["time,id,latitude,longitude"]
    for time in range(0, 600, 10):
        angles = np.arange(6) + time * np.linspace(-0.03, 0.03, 6)
        places = list(enumerate(zip(100 * np.cos(angles), 100 * np.sin(angles), strict=True)))
        cars = "".join(f'<vehicle id="{k}" x="{400 + x}" y="{400 + y}"/>' for k, (x, y) in places)
        steps.append(f'<timestep time="{time}">{cars}</timestep>')
        rows += [f"{time},{k},{48.137 + y / 1e5},{11.575 + x / 1e5}" for k, (x, y) in places]
    Path("traffic.xml").write_text("\n".join(["<fcd-export>", *steps, "</fcd-export>"]))
    Path("gps.csv").write_text("\n".join(rows))


def succeed(*arguments):
    if arguments[0] == "run":
        arguments = (*arguments, "--set", "runtime={backend: sim}")
    if "--target" in arguments:  # One that the reduced rounds can reach.
        arguments = (*arguments, "--target", "0.15")
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, (arguments, done.output)


@pytest.mark.slow
@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_runs(name):
    if "nets:" in Path(name).read_text():
        pytest.importorskip("torch")
    succeed("sweep" if "scenario" in read_yaml(Path(name)) else "run", name, "--out", "out")
    assert Path("out/report.html").stat().st_size > 10_000


@pytest.mark.slow
@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=name_of)
def test_a_page_runs_as_written(page, monkeypatch):
    if re.search("init pytorch|from torch", page.read_text()):
        pytest.importorskip("torch")
    if page.parent.name == "guides":
        shutil.rmtree("experiments")  # Their readers may be outside the checkout.
    write_own_files()
    monkeypatch.syspath_prepend(Path.cwd())
    names = {}
    for file, language, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(text)
            if language == "yaml" and {"network", "scenario"} & set(read_yaml(Path(file))):
                Path(file).write_text(to_yaml(reduced(read_yaml(Path(file)))))
        if language == "python":
            exec(text, names)
        elif language == "sh":
            for arguments in commands(text):
                succeed(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)", BLOCK.sub("", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
