"""The `model` and `evaluate` sections: what the nodes train, and how it is scored."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PositiveInt, model_validator

from emulator.scenario.base import Section, short_for
from emulator.scenario.faults import When
from emulator.scenario.units import Share


class Optimizer(BaseModel):
    """A class of `torch.optim`. Every other key, such as `lr`, is one of its keyword arguments."""

    model_config = ConfigDict(extra="allow", frozen=True, use_attribute_docstrings=True)
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    name: str = "SGD"
    """Such as `SGD` or `Adam`."""

    _short_form = model_validator(mode="before")(short_for("name"))


class Model(Section):
    """A classifier, and how much each node trains it in a round."""

    name: str = Field(default="MLPClassifier", pattern=r"^([\w.]+:)?\w+$")
    """A scikit-learn linear model or MLP that has `partial_fit`. Or as `module:Name` a
    `torch.nn.Module`, a function that returns one, or a class of your own."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments of that class or function."""
    optimizer: Optimizer | None = None
    """The PyTorch optimizer. Left out: SGD with an `lr` of 0.05."""
    device: Literal["cpu", "cuda"] | None = None
    """The PyTorch device. Left out: `cpu`."""
    batch: PositiveInt = 32
    """The rows of one training step. A node that has fewer uses all of its rows."""
    local_steps: PositiveInt = 1
    """Training steps that a node takes in each round."""


class Evaluate(Section):
    """When and how the nodes' models are scored on the test rows."""

    every: When | None = None
    """The distance between the points of the learning curve. Left out: a twentieth of the run."""
    target: Annotated[Share, Field(gt=0)] | None = None
    """A target accuracy. The time, rounds and bytes until it is first reached are reported."""
    baselines: bool = True
    """Whether to train a centralized model, and nodes alone, for comparison."""
    forecast: bool = False
    """Predict the accuracy curve. It takes seven pilot runs, which other networks then reuse."""
    thorough: bool = False
    """Score every node on every test row, and train the baselines in full, however long it takes.
    Otherwise both are cut down where they would outlast a small share of the training."""
