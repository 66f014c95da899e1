"""A small run of each kind."""

import html
import re
from contextlib import suppress
from pathlib import Path

import networkx as nx

import emulator
from emulator.api.runs import Interrupted
from tests.support.processes import AtStep
from tests.support.scenarios import SIM, two_communities

FORMAT_1 = Path(__file__).with_name("format1")
"""A run on two Ray actors, as the first release stored it. It is never written again."""

MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "_$\\frac{$ {{ 7*7 }} 名"
BREAKS = """
from emulator.protocols.consensus import Consensus

class Failed(Consensus):
    def __init__(self, nodes):
        super().__init__(nodes, weights="metropolis", lazy=False)

    def receive(self, step, inbox):
        if step == 30:
            raise ValueError("<b>no luck</b>")
        super().receive(step, inbox)

class Diverged(Failed):
    def receive(self, step, inbox):
        self.step = step

    def estimates(self):
        return super().estimates() * float(f"1e{20 * getattr(self, 'step', 0)}")
"""
WALKERS = {"kind": "mobility", "nodes": 20, "side": "50m", "speed": "1m/s", "range": "8m"}
FLOATING = {"kind": "floating-gossip", "warmup": "50s", "duration": "200s", "lifetime": "30s"}
DIGITS = {"name": "digits", "positive": 8}
LATENCY = {"links": {"latency": "10ms"}}

CHANGES = {
    "consensus": LATENCY,
    "pairwise": LATENCY | {"protocol": {"kind": "pairwise", "epsilon": 1e-3}},
    "gadget": LATENCY | {"protocol": {"kind": "gadget", "steps": 60}, "data": DIGITS},
    "averaging": {"protocol": {"kind": "model-averaging", "rounds": 5}, "data": DIGITS},
    "floating": {"network": WALKERS, "protocol": FLOATING},
    "contacts": {"network": WALKERS, "protocol": {"kind": "pairwise", "epsilon": 1e-2}},
    "faults": LATENCY
    | {
        "faults": [
            {"kind": "split", "at": "100ms", "until": "300ms"},
            {"kind": "crash", "nodes": [0], "at": "40 rounds"},
        ]
    },
    "unconverged": {"protocol": {"max_rounds": 5}},
}


def press_ctrl_c():
    raise KeyboardInterrupt


def run(kind, folder):
    """Into `folder / kind`, however it ends."""
    scenario, observer = two_communities().changed(SIM | CHANGES.get(kind, {})), None
    if kind == "interrupted":
        observer = AtStep(10, press_ctrl_c)
    if kind == "names":
        graph = nx.relabel_nodes(nx.barbell_graph(3, 0), {0: MARKUP, 5: FORMULA})
        graph = nx.relabel_nodes(graph, str)
        nx.set_node_attributes(
            graph, dict(zip(graph, [MARKUP] * 3 + [FORMULA] * 3, strict=True)), "club"
        )
        scenario = scenario.changed({"network": graph})
    if kind in ("failed", "diverged"):
        (folder / "breaks.py").write_text(BREAKS)
        (folder / "breaks.yaml").write_text(
            "network: {kind: networkx, generator: cycle, args: [9]}\n"
            f"protocol: {{kind: breaks:{kind.title()}}}"
        )
        scenario = emulator.load(folder / "breaks.yaml", SIM)
    with suppress(emulator.RunError, Interrupted):
        emulator.run(scenario, folder / kind, observer)
    return folder / kind


def text_of(page, tag):
    """Of the first such element."""
    inner = re.search(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", inner)).split())


def figures_of(page):
    return re.findall(r'<figure data-name="([^"]*)"', page)
