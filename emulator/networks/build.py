"""From a scenario's `network` section to its graph."""

from emulator.networks.blocks import draw_block_model
from emulator.networks.graph import Graph
from emulator.randomness import generator
from emulator.scenario.networks import BlockModel, StaticNetwork


def build_graph(spec: StaticNetwork, seed: int) -> Graph:
    """The connected graph that the section describes."""
    assert isinstance(spec, BlockModel)
    return draw_block_model(spec.sizes, spec.probabilities, generator(seed, "network"))
