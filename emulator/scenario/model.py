"""The `model` section: what the nodes train when they average models."""

from pydantic import Field, JsonValue, PositiveInt

from emulator.scenario.base import Section


class Model(Section):
    """A classifier, and how much each node trains it in a round."""

    name: str = Field(default="MLPClassifier", pattern=r"^([\w.]+:)?\w+$")
    """A scikit-learn linear model or MLP that has `partial_fit`, or your own `module:Class`."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments of that class."""
    batch: PositiveInt = 32
    """The rows of one training step. A node that has fewer uses all of its rows."""
    local_steps: PositiveInt = 1
    """Training steps that a node takes in each round."""
