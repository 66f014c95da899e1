"""An emulator for decentralized learning: `run` measures a scenario, `predict` asks theory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emulator.api.advice import advise
    from emulator.api.estimator import GadgetSVC
    from emulator.api.reports import open, write_report
    from emulator.api.results import Result
    from emulator.api.runs import Session, inspect, predict, run
    from emulator.api.sweeps import SweepResult, sweep
    from emulator.errors import InputError, RunError
    from emulator.scenario.loading import load
    from emulator.scenario.schema import Scenario

__all__ = [
    "GadgetSVC",
    "InputError",
    "Result",
    "RunError",
    "Scenario",
    "Session",
    "SweepResult",
    "advise",
    "inspect",
    "load",
    "open",
    "predict",
    "run",
    "sweep",
    "write_report",
]

# Imported on first use: every actor imports this package, and needs almost none of it.
_HOMES = {
    "GadgetSVC": "api.estimator",
    "InputError": "errors",
    "RunError": "errors",
    "Scenario": "scenario.schema",
    "SweepResult": "api.sweeps",
    "advise": "api.advice",
    "sweep": "api.sweeps",
    "load": "scenario.loading",
    "open": "api.reports",
    "write_report": "api.reports",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'emulator' has no attribute {name!r}")
    return getattr(import_module(f"emulator.{_HOMES.get(name, 'api.runs')}"), name)


def __dir__() -> list[str]:
    return __all__
