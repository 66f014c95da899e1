"""The `protocol` sections for learning a model from private data."""

from typing import Literal

from pydantic import Field

from emulator.scenario.base import Section

MOST_ROUNDS = 10**8


class Gadget(Section):
    """A linear SVM, by Pegasos steps and push-sum. Nodes learn, and then settle on one model."""

    kind: Literal["gadget"] = "gadget"
    regularization: float = Field(default=0.01, ge=1e-12, le=1e6)
    """The objective is the mean hinge loss + regularization / 2 * |w|^2."""
    steps: int = Field(default=2000, ge=1, le=MOST_ROUNDS)
    """How often each node learns from one of its rows."""
    mixing: int | None = Field(default=None, ge=1, le=MOST_ROUNDS)
    """Rounds of gossip after each step. Left out: as many as the network and label skew need."""
    push: Literal["all", "one"] = "all"
    """Whether a node sends to all its neighbours in a round, or to one at random."""
    epsilon: float = Field(default=1e-10, ge=1e-13)
    """The nodes have settled once no two models are further apart than this."""


class ModelAveraging(Section):
    """Nodes train a model on their own rows, and average it with their neighbours."""

    kind: Literal["model-averaging"] = "model-averaging"
    rounds: int | None = Field(default=None, ge=1, le=MOST_ROUNDS)
    """Run exactly this many rounds. Left out: enough for each node to train 100 times."""
    mixing: int | None = Field(default=None, ge=1, le=MOST_ROUNDS)
    """Nodes train once in this many rounds. Left out: as the network and label skew need."""
