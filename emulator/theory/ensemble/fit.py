"""Fitting a block model to a graph, and judging whether it explains the pace of consensus."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import entr

from emulator.arrays import Floats, Ints
from emulator.errors import InputError
from emulator.networks.graph import Graph
from emulator.randomness import generator
from emulator.theory.ensemble.blocks import Blocks
from emulator.theory.ensemble.predict import EnsemblePrediction, predict_ensemble
from emulator.theory.ensemble.rounds import AveragingProblem
from emulator.theory.ensemble.spectrum import Form
from emulator.theory.modes import MOST_DENSE_NODES

_MOST_DETECTED = 64
_CLOSE = 1.25


@dataclass(frozen=True, eq=False)
class BlockFit:
    blocks: Blocks
    communities: Ints
    """Each node's block."""
    detected: bool
    """Whether they were found from the edges, for want of labels."""
    modularity: float
    explained: float
    """The share of the edges' entropy that knowing the blocks removes: 0 to 1."""
    degree_dispersion: float
    """The variance of degrees within blocks, over the model's. Hubs raise it far above 1."""


def fit_blocks(graph: Graph) -> BlockFit:
    """Fit by maximum likelihood to a connected graph's communities, detected if it has none."""
    labels = detect_communities(graph) if graph.communities is None else graph.communities
    _, communities, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    count = len(sizes)
    ends = communities[graph.receivers] * count + communities[graph.senders]
    links = np.bincount(ends, minlength=count**2).reshape(count, count)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    blocks = Blocks.of(sizes, links / np.maximum(pairs, 1))

    shares = links / max(int(links.sum()), 1)
    unexplained = (pairs * _entropy(blocks.probabilities)).sum()
    whole = pairs.sum() * _entropy(np.array(links.sum() / max(pairs.sum(), 1)))
    variance = ((graph.degrees - blocks.degrees[communities]) ** 2).sum()
    model_variance = blocks.sizes @ blocks.degree_variances
    return BlockFit(
        blocks=blocks,
        communities=communities,
        detected=graph.communities is None,
        modularity=float(shares.trace() - (shares.sum(axis=1) ** 2).sum()),
        explained=float(1 - unexplained / whole) if whole else 1.0,
        degree_dispersion=float(variance / model_variance) if model_variance else 1.0,
    )


def detect_communities(graph: Graph) -> Ints:
    """Cluster the negative modes of the Bethe Hessian (Saade, Krzakala and Zdeborova, 2014).

    There is one for each community that stands out from chance, so a plain random graph is left
    whole, where methods that maximize modularity would cut it up.
    """
    from sklearn.cluster import KMeans

    rng = generator(0, "communities")
    shapes = _community_modes(graph, rng) if graph.nodes > 2 else np.empty((graph.nodes, 0))
    if shapes.shape[1] < 2:
        return np.zeros(graph.nodes, dtype=np.int64)
    directions = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
    clusters = KMeans(shapes.shape[1], n_init=5, random_state=int(rng.integers(2**31)))
    return clusters.fit_predict(directions)


def _community_modes(graph: Graph, rng: np.random.Generator) -> Floats:
    """The negative modes of the Bethe Hessian D + r^2 - 1 - r A, where scaled r A exceeds 1."""
    from scipy.sparse.linalg import eigsh

    degrees = graph.degrees.astype(np.float64)
    branching = degrees @ degrees / degrees.sum() - 1
    scale = sparse.diags_array((degrees + branching - 1) ** -0.5)
    matrix = np.sqrt(branching) * (scale @ graph.adjacency @ scale)
    if graph.nodes <= MOST_DENSE_NODES:
        values, shapes = np.linalg.eigh(matrix.toarray())
    else:
        for wanted in 8, 24, _MOST_DETECTED:
            start = rng.standard_normal(graph.nodes)
            values, shapes = eigsh(matrix, wanted, which="LA", v0=start, tol=1e-2)
            if values.min() <= 1:
                break
    return shapes[:, values > 1 + 1e-9][:, -_MOST_DETECTED:]


def _entropy(probabilities: Floats) -> Floats:
    return entr(probabilities) + entr(1 - probabilities)


@dataclass(frozen=True, eq=False)
class Explanation:
    fit: BlockFit
    ensemble: EnsemblePrediction | None
    """None if the fitted model has too many blocks, or too few edges to come out connected."""
    lambda2_ratio: float | None
    """The model's lambda2 over the graph's. Above 1, the model misses something that slows."""

    @property
    def convincing(self) -> bool:
        """Whether the model's regime and advice can be taken for the graph's."""
        return self.lambda2_ratio is not None and 1 / _CLOSE <= self.lambda2_ratio <= _CLOSE


def explain_graph(
    graph: Graph, lambda2: float, problem: AveragingProblem, *, form: Form = "corrected"
) -> Explanation:
    """Fit a block model to a graph whose own `lambda2` is known, and compare the two."""
    fit = fit_blocks(graph)
    try:
        ensemble = predict_ensemble(fit.blocks, problem, form=form)
    except InputError:
        return Explanation(fit, None, None)
    # Samples must be connected, so where a cut has few edges they get more than were fitted.
    conditioning = -math.expm1(-fit.blocks.weakest_cut) if ensemble.samples else 1.0
    ratio = ensemble.lambda2 * conditioning / lambda2 if lambda2 else None
    return Explanation(fit, ensemble, ratio)
