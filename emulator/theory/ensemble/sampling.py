"""Drawing graphs from a block model, where the theory does not reach."""

from collections.abc import Iterator

import numpy as np

from emulator.randomness import generator
from emulator.theory.ensemble.blocks import Blocks, block_modes
from emulator.theory.ensemble.rounds import Task
from emulator.theory.rounds import RoundsPrediction, predict_rounds

MOST_SAMPLED_EDGES = 300_000
_MOST_SAMPLED_COLUMNS = 1000


def sample_predictions(
    blocks: Blocks, task: Task, samples: int, seed: int
) -> Iterator[RoundsPrediction]:
    """The predictions for connected graphs of the model, each with a uniform start."""
    for sample in range(samples):
        rng = generator(seed, "ensemble sample", sample)
        graph = blocks.draw(rng)
        initial = rng.random((graph.nodes, min(task.dimension, _MOST_SAMPLED_COLUMNS)))
        lazy = task.lazy or (task.mixing == "neighbour" and graph.bipartite)
        yield predict_rounds(graph, task.mixing, initial, task.epsilon, lazy=lazy)


def lambda2_factor(blocks: Blocks, quantile: float) -> float:
    """A quantile of lambda2 over its predicted value, as link counts between blocks vary.

    Only the counts are drawn, a matrix of blocks by blocks, so the nodes cost nothing.
    """
    if blocks.count == 1:
        return 1.0
    samples = int(np.clip(200_000 // blocks.count**2, 50, 2000))
    noise = generator(0, "link counts").standard_normal((samples, blocks.count, blocks.count))
    noise = np.triu(noise, 1) + np.triu(noise, 1).mT
    counts = np.maximum(
        blocks.links + noise * np.sqrt(blocks.links * (1 - blocks.probabilities)), 0
    )
    masses = blocks.sizes * blocks.degrees
    drawn = block_modes(counts, masses)[0][:, 1]
    return float(np.quantile(drawn, quantile) / block_modes(blocks.links, masses)[0][1])
