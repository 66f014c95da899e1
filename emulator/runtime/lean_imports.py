"""Keeps out of a host's process what libraries import and it never uses."""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

import numpy as np

_NUMPY_EXTRAS = ("char", "ctypeslib", "f2py", "fft", "ma", "polynomial", "strings", "testing")


def defer_numpy_extras() -> None:
    """Call before SciPy is imported, which would load them all. They still load on first use."""
    for name in _NUMPY_EXTRAS:
        if f"numpy.{name}" in sys.modules:
            continue
        if (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(np, name, module)
