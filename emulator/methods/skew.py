"""How much gossip a training step needs when nodes hold different classes (non-IID data)."""

from emulator.tasks.base import Findings, Setup
from emulator.tasks.data import PartitionedData
from emulator.theory.gadget import Gossip, mixing_for_skew
from emulator.theory.rounds import laplacian_extremes

MOST_DEFAULT_MIXING = 500


def choose_mixing(
    setup: Setup, gossip: Gossip | None, data: PartitionedData, stated: int | None, steps: int
) -> int:
    """Choose the rounds of gossip for each training step: one, unless label skew needs more."""
    needed = 1
    if gossip and not data.shuffled:
        needed = mixing_for_skew(gossip, data.dataset.train, data.holders, steps)
    elif not (data.shuffled or stated):
        setup.warnings.append(
            "On these links theory cannot tell how much gossip the label skew calls for, so nodes"
            " gossip for one round a step. A higher protocol.mixing may give a better model."
        )
    mixing = stated or min(needed, MOST_DEFAULT_MIXING)
    if mixing < needed:
        setup.warnings.append(
            f"The label skew on this network calls for {needed:,} rounds of gossip a step."
            f" With protocol.mixing at {mixing:,}, the model may be poor."
        )
    elif mixing > 1 and not stated:
        setup.notes.append(
            f"To make up for the label skew, nodes gossip for {mixing:,} rounds a step."
            " Set protocol.mixing to change that."
        )
    return mixing


def mixing_speed(setup: Setup, gossip: Gossip | None) -> Findings:
    """The figures that say how fast the network mixes."""
    if not gossip:
        return Findings({"predicted": {}})
    lambda2, lambda_max = laplacian_extremes(setup.graph)
    figures = {"gap": gossip.gap, "lambda2": lambda2, "lambda_max": lambda_max}
    return Findings({"predicted": figures})
