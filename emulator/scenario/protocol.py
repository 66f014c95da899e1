"""The `protocol` section, and the table of methods. Each method defines its own keys."""

import pkgutil
from typing import Any, ClassVar

from emulator.scenario.base import Section
from emulator.scenario.units import PositiveDuration

METHODS = {
    "consensus": "emulator.methods.consensus:ConsensusMethod",
    "push-sum": "emulator.methods.push_sum:PushSumMethod",
    "pairwise": "emulator.methods.pairwise:PairwiseMethod",
    "tracking": "emulator.methods.tracking:TrackingMethod",
    "gadget": "emulator.methods.gadget:GadgetMethod",
    "model-averaging": "emulator.methods.model_averaging:ModelAveragingMethod",
    "gradient-tracking": "emulator.methods.gradient_tracking:GradientTrackingMethod",
    "sgp": "emulator.methods.sgp:SgpMethod",
    "fedavg": "emulator.methods.fedavg:FedAvgMethod",
    "all-reduce": "emulator.methods.all_reduce:AllReduceMethod",
    "gossip-learning": "emulator.methods.asynchronous:GossipLearningMethod",
    "ad-psgd": "emulator.methods.asynchronous:AdPsgdMethod",
    "floating-gossip": "emulator.methods.floating:FloatingMethod",
    "module:Class": "emulator.methods.custom:CustomMethod",
}
"""The class for each `protocol.kind`. It is imported only when a scenario names it."""
SYNONYMS = {"d-psgd": "model-averaging"}
MOST_ROUNDS = 10**12


class ProtocolSpec(Section):
    kind: str
    uses: ClassVar[tuple[str, ...]] = ()
    """Which of the sections `data` and `model` the method reads."""


class PacedSpec(ProtocolSpec):
    period: PositiveDuration | None = None
    """Among moving nodes, the length of a round. Left out: the mean time between a node's
    contacts."""


def method_class(kind: str) -> Any:
    """The `Method` for a kind in the table, or for a user's class."""
    return pkgutil.resolve_name(METHODS["module:Class" if ":" in kind else kind])
