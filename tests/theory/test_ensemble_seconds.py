import numpy as np
import pytest

from emulator.theory.ensemble.seconds import BlockLinks, LinkSettings, ensemble_seconds
from emulator.theory.seconds import predict_seconds
from tests.theory.reference import link_table, planted


def test_the_slow_links_set_the_pace_of_a_million_nodes():
    links = BlockLinks(LinkSettings(0.02), LinkSettings(0.08, bandwidth=1e5), compute=0.01)
    blocks = planted([700_000, 300_000], 1e-4, 1e-5)
    assert ensemble_seconds(blocks, links, 1000, 64.5) == pytest.approx(64.5 * 0.1)


@pytest.mark.parametrize(
    ("blocks", "jitter", "uplink", "tolerance"),
    [
        (planted([20, 30], 0.5, 0.05), 0.01, 1e6, 0.05),
        (planted([3000, 6000], 0.005, 0.0005), 0, 1e6, 0.1),
        (planted([3000, 6000], 0.005, 0.0005), 0.01, np.inf, 0.1),
    ],
)
def test_seconds_are_those_of_a_drawn_graph(blocks, jitter, uplink, tolerance):
    graph = blocks.draw(np.random.default_rng(0))
    between = graph.communities[graph.senders] != graph.communities[graph.receivers]
    table = link_table(graph, np.where(between, 0.08, 0.02), jitter, uplink=uplink)
    links = BlockLinks(LinkSettings(0.02, jitter), LinkSettings(0.08, jitter), uplink)
    expected = predict_seconds(graph, table, 1000, 30, 0).time
    assert ensemble_seconds(blocks, links, 1000, 30) == pytest.approx(expected, rel=tolerance)
