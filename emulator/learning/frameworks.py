"""Finds the model that a recipe names, in whichever framework it is written."""

import inspect
import pkgutil
import sys

from emulator.errors import InputError, describe_error
from emulator.learning.classifier_model import Classifier, ClassifierModel
from emulator.learning.model import Model, Recipe, SizeCheck

_CHOICES = (
    "use MLPClassifier, SGDClassifier, Perceptron, or module:Name for a PyTorch module, a function"
    " that returns one, or a class with get_weights, set_weights, train and predict"
)
NO_TORCH = 'PyTorch is not installed; in the folder of gossip-emu, run pip install ".[torch]"'


def load_model(recipe: Recipe, check: SizeCheck = lambda things, size: None) -> Model:
    name = recipe.name
    if ".py:" in name:
        raise InputError(
            f"model.name: names a module, not a file; write {name.replace('.py:', ':')}"
        )
    package = "sklearn.neural_network" if name.startswith("MLP") else "sklearn.linear_model"
    try:
        found = pkgutil.resolve_name(name if ":" in name else f"{package}:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        if getattr(error, "name", None) == "torch":
            raise InputError(f"model.name: {NO_TORCH}") from error
        raise InputError(f"model.name: cannot find {name} ({error}); {_CHOICES}") from error
    except Exception as error:
        raise InputError(f"model.name: importing {name} failed:\n{describe_error(error)}") from None
    if isinstance(found, type) and (issubclass(found, Classifier) or hasattr(found, "partial_fit")):
        return ClassifierModel(recipe, found, check)
    torch = sys.modules.get("torch")
    is_module = torch and isinstance(found, type) and issubclass(found, torch.nn.Module)
    if not (is_module or (":" in name and inspect.isfunction(found))):
        raise InputError(f"model.name: {name} cannot be trained a batch at a time; {_CHOICES}")
    try:
        from emulator.learning.torch_model import TorchModel
    except ModuleNotFoundError as error:
        raise InputError(f"model.name: {name} must return a module, but {NO_TORCH}") from error
    return TorchModel(recipe, found, check)
