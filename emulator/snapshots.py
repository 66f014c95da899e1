"""Checkpointing objects: their state as plain data, and plain data as bytes without pickle.

An object names the attributes that change during a run in `checkpointed`. They may hold numbers,
text, bytes, arrays, random generators, containers and dataclasses of those, or more such objects.
State is only ever put back into an object that was built anew, so no code travels with it.
"""

import json
import sys
from array import array
from collections import deque
from dataclasses import fields, is_dataclass
from operator import attrgetter
from random import Random
from typing import Any

import numpy as np

_SILENT = "{} is no plain data, and does not say what is `checkpointed`"
_CONTAINERS: dict[str, Any] = {each.__name__: each for each in (list, tuple, set)}


class NoSnapshotError(Exception):
    """An object's state cannot be checkpointed. The message names the object."""


def declared(part: object, kind: str = "checkpointed") -> tuple[str, ...]:
    """The attribute names listed under `kind`. A subclass must declare `checkpointed` anew."""
    if "checkpointed" not in vars(type(part)) or part.checkpointed is None:  # type: ignore[attr-defined]
        raise NoSnapshotError(_SILENT.format(type(part).__name__))
    names = getattr(part, kind, ())
    return (names,) if isinstance(names, str) else names


def held(part: object, name: str) -> Any:
    """The value of a declared attribute, which must exist."""
    try:
        return getattr(part, name)
    except AttributeError:
        owner = type(part).__name__
        raise NoSnapshotError(f"{owner} has no attribute {name!r} to be `checkpointed`") from None


def capture(value: Any) -> Any:
    """A value's state as plain data. Arrays, generators and containers are not copied."""
    if _are_parts(value):
        return list(map(capture, value))
    if hasattr(value, "checkpointed"):
        return {name: capture(held(value, name)) for name in declared(value)}
    return value


def restore(fresh: Any, saved: Any) -> Any:
    """Put saved state into a newly built object and return it. Plain data is just replaced."""
    if isinstance(fresh, Random) and isinstance(saved, Random):
        fresh.setstate(saved.getstate())
    elif isinstance(fresh, np.random.Generator) and isinstance(saved, np.random.Generator):
        fresh.bit_generator.state = saved.bit_generator.state
    elif _are_parts(fresh):
        return list(map(restore, fresh, saved))
    elif hasattr(fresh, "checkpointed"):
        for name, each in saved.items():
            setattr(fresh, name, restore(getattr(fresh, name, None), each))
    else:
        return saved
    return fresh


def _are_parts(value: Any) -> bool:
    first = value[0] if type(value) is list and value else None
    return hasattr(first, "checkpointed") or isinstance(first, Random | np.random.Generator)


def _plain_fields(value: Any) -> list[str]:
    """The field names of an importable dataclass with no other attributes; else none."""
    if not is_dataclass(value) or "<locals>" in type(value).__qualname__:
        return []
    names = [each.name for each in fields(value)]
    return names if {*getattr(value, "__dict__", ())} <= {*names} else []


def pack(tree: Any) -> bytes:
    """Serialize plain data as a line of JSON and raw array bytes. Shared objects stay shared."""
    contents: list[Any] = []
    seen: dict[int, tuple[int, Any]] = {}

    def describe(value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, float, str) or (kind is int and abs(value) < 2**63):
            return value
        if kind is int or value is ...:
            return ["int", hex(value)] if kind is int else ["..."]
        if id(value) in seen:
            return ["same", seen[id(value)][0]]
        if kind is bytes or kind is array:
            contents.append(value)
            said = [kind.__name__, len(value) * getattr(value, "itemsize", 1)]
            said += [value.typecode] if kind is array else []
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            contents.append(np.ravel(value).view(np.uint8))
            shape = value.shape if isinstance(value, np.ndarray) else None
            said = ["numpy", value.nbytes, value.dtype.str, shape, value.flags.writeable]
        elif kind is dict:
            said = ["dict", *(describe(each) for item in value.items() for each in item)]
        elif kind in _CONTAINERS.values():
            said = [kind.__name__, *map(describe, value)]
        elif kind is deque:
            said = ["deque", value.maxlen, *map(describe, value)]
        elif isinstance(value, Random):
            version, words, gauss = value.getstate()
            said = ["Random", version, describe(np.array(words, np.uint32)), gauss]
        elif kind is np.random.Generator:
            said = ["Generator", describe(value.bit_generator.state)]
        elif names := _plain_fields(value):
            parts = (describe(getattr(value, name)) for name in names)
            said = ["dataclass", kind.__module__, kind.__qualname__, *parts]
        else:
            raise NoSnapshotError(_SILENT.format(kind.__name__))
        seen[id(value)] = len(seen), value  # Kept alive, so that no other value gets its id.
        return said

    return b"".join([json.dumps(describe(tree)).encode(), b"\n", *contents])


def unpack(record: bytes) -> Any:
    read = record.index(b"\n") + 1
    seen: list[Any] = []

    def take(size: int) -> memoryview:
        nonlocal read
        read += size
        return memoryview(record)[read - size : read]

    def build(said: Any) -> Any:
        value: Any
        match said:
            case ["int", digits]:
                return int(digits, 16)
            case ["..."]:
                return ...
            case ["same", number]:
                return seen[number]
            case ["bytes", size]:
                value = bytes(take(size))
            case ["array", size, code]:
                value = array(code, bytes(take(size)))
            case ["numpy", size, dtype, None, _]:
                value = np.frombuffer(take(size), dtype)[0]
            case ["numpy", size, dtype, shape, writeable]:
                value = np.frombuffer(take(size), dtype).reshape(shape).copy()
                value.flags.writeable = writeable
            case ["dict", *items]:
                built = map(build, items)
                value = dict(zip(built, built, strict=True))
            case ["deque", most, *items]:
                value = deque(map(build, items), most)
            case ["Random", version, words, gauss]:
                (value := Random(0)).setstate((version, tuple(build(words).tolist()), gauss))
            case ["Generator", described]:
                state = build(described)
                value = np.random.Generator(getattr(np.random, state["bit_generator"])(0))
                value.bit_generator.state = state
            case ["dataclass", module, name, *parts]:  # Of a module that is already loaded.
                kind = attrgetter(name)(sys.modules[module])
                described, value = fields(kind), object.__new__(kind)
                for each, part in zip(described, parts, strict=True):
                    object.__setattr__(value, each.name, build(part))
            case [container, *items]:
                value = _CONTAINERS[container](map(build, items))
            case _:
                return said
        seen.append(value)
        return value

    return build(json.loads(record[:read]))
