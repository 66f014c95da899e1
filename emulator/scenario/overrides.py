"""Changing single keys of a scenario, as `--set` does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from emulator.errors import InputError

_SHORTHANDS = {
    **dict.fromkeys(("protocol", "partition", "signal", "compression", "aggregate"), "kind"),
    **dict.fromkeys(("links", "between"), "preset"),
    "compute": "time",
    "initial": "path",
    "optimizer": "name",
}
"""For each section that may be written as one value, the key that this value stands for."""


def apply_overrides(sections: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with each dotted key set. None removes a key; a number indexes a list."""
    changed = dict(sections)
    for key, value in overrides.items():
        changed = _replaced(changed, key.split("."), value, key)
    return changed


def _replaced(holder: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    name, *rest = path
    if isinstance(holder, list | tuple) and name.isdecimal() and int(name) < len(holder):
        items = list(holder)
        items[int(name)] = _replaced(items[int(name)], rest, value, key)
        return items
    if not isinstance(holder, Mapping):
        raise InputError(f"{key}: cannot set {name} inside {holder!r:.60}; set the whole value")
    if value is None and (not rest or name not in holder):
        return {other: kept for other, kept in holder.items() if other != name}
    inner = holder.get(name)
    if inner is None:
        inner = {}
    elif isinstance(inner, str | Path) and name in _SHORTHANDS:
        inner = {_SHORTHANDS[name]: inner}
    return {**holder, name: _replaced(inner, rest, value, key)}
