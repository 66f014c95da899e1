"""How a training method mixes its nodes' models, as far as the theory of drift needs to know."""

from typing import Literal, NamedTuple


class Pattern(NamedTuple):
    weights: Literal["metropolis", "push", "exact"] = "metropolis"
    step: float = 1
    """The share of the way to its neighbours' mean that a node goes in a round."""
    partners: int = 0
    """If nodes average in pairs, how often each does in a round."""
    tracking: bool = False
    uncalibrated: str = "its steps are not those of D-PSGD"
    """Why pilot runs of D-PSGD cannot forecast this method's accuracy. Empty if they can."""


IN_PAIRS = Pattern(partners=1, uncalibrated="its nodes train at a pace of their own")
