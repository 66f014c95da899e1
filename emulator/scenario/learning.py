"""The `protocol` sections for learning a model from private data."""

from typing import Literal

from emulator.scenario.base import Section


class Gadget(Section):
    """A linear SVM, by Pegasos steps and push-sum."""

    kind: Literal["gadget"] = "gadget"


class ModelAveraging(Section):
    """Nodes train a model on their own rows, and average it with their neighbours."""

    kind: Literal["model-averaging"] = "model-averaging"
