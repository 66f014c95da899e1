"""Classifying raw rows with the models that a run has learnt."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emulator.arrays import Array, Floats
from emulator.errors import InputError
from emulator.learning import svm
from emulator.learning.examples import from_arrays
from emulator.learning.frameworks import load_model
from emulator.learning.model import Recipe
from emulator.learning.prepare import Preparation
from emulator.learning.shard import Matrix
from emulator.learning.tables import read_features
from emulator.results.record import RunRecord
from emulator.results.summary import section
from emulator.runtime.user_code import installed, read_sources


def classify(result: RunRecord, rows: Any, node: str | int | None) -> Array:
    if result.models is None or "model" not in result.summary or not result.preparation:
        raise InputError(
            "this result lacks learnt models or their preparation.npz; run a learning scenario"
        )
    weights = _weights_of(node, result.models, result.graph.names if result.graph else [""])
    features = _features(Preparation.from_arrays(result.preparation), rows)
    summary, model = result.summary, section(result.summary, "model")
    names = np.array(list(section(summary, "data")["classes"]))
    if "parameters" not in model:  # Then it is the built-in SVM, and no class of the scenario's.
        return np.take(names, svm.predict(weights, features, len(names))[0])
    name, shape = model["name"], model.get("input_shape", features.shape[1:])
    recipe = Recipe(name, model["parameters"], shape, len(names), summary["seed"])
    with installed(read_sources(result.folder or Path(), name.split(":")[:-1])):
        return np.take(names, load_model(recipe).predict(weights, features))


def _weights_of(node: str | int | None, models: Floats, names: Sequence[object]) -> Floats:
    held = np.isfinite(models).all(axis=1)
    if node is not None:
        held &= np.array(names, str) == str(node)
    if not held.any():
        raise InputError("node: name one of the nodes that hold a model in frame('models')")
    weights: Floats = models[held.argmax()]
    return weights


def _features(fitted: Preparation, rows: Any) -> Matrix:
    if isinstance(rows, str | Path):
        if not fitted.layout:
            raise InputError("rows: the run did not learn from a table; give an array")
        return fitted.apply(*read_features(Path(rows), fitted.layout))
    if fitted.categories:
        raise InputError("rows: the run's table has columns of text; give the path of a table")
    numbers = from_arrays(rows, None, "rows").numbers
    if numbers.shape[1] != fitted.width:
        raise InputError(f"rows: the models take {fitted.width} features, not {numbers.shape[1]}")
    return fitted.apply(numbers.copy())
