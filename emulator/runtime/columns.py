"""Checkpointing a round protocol: splits its arrays into a state for each node, and joins them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emulator.arrays import Array, Ints
from emulator.snapshots import NoSnapshotError, capture, declared, restore

_ROWS, _LINKS, _HEARD = "checkpointed", "checkpointed_links", "checkpointed_heard"


@dataclass(frozen=True)
class Column:
    """One checkpointed attribute of a protocol or of one of its parts."""

    path: str
    owner: object
    name: str
    kind: str

    @property
    def heard(self) -> bool:
        return self.kind == _HEARD

    @property
    def value(self) -> Any:
        return getattr(self.owner, self.name, None)

    def by_node(self, *degrees: Ints) -> Sequence[Any]:
        """Split the value by node. An array over links uses the first of `degrees` that fits."""
        value, rows = self.value, len(degrees[0])
        if self.kind == _LINKS:
            for each in degrees:
                if np.shape(value)[:1] == (each.sum(),):
                    return np.split(value, each.cumsum()[:-1])
            raise NoSnapshotError(f"{self.path} is checkpointed, but has no row for each link")
        if isinstance(value, list) or np.ndim(value):
            if len(value) != rows and not self.heard:
                raise NoSnapshotError(f"{self.path} is checkpointed, but has no row for each node")
            return capture(value) if isinstance(value, list) else list(value[:rows])
        return [value] * rows

    def put(self, saved: list[Any]) -> None:
        whole = self.join(saved)
        if self._has_views():
            self.value[...] = whole
        else:
            setattr(self.owner, self.name, whole)

    def _has_views(self) -> bool:
        """Whether another attribute is a view of this array, which must then change in place."""
        value = self.value
        return isinstance(value, np.ndarray) and any(
            each is not value and np.may_share_memory(each, value)
            for each in getattr(self.owner, "__dict__", {}).values()
            if isinstance(each, np.ndarray)
        )

    def join(self, saved: list[Any]) -> Any:
        fresh = self.value
        if isinstance(fresh, list):
            return restore(fresh, saved)
        rows: Array = np.concatenate(saved) if self.kind == _LINKS else np.array(saved)
        shared = np.isscalar(fresh) and (rows == rows[0]).all()
        return saved[0] if shared else rows


def columns(part: object, prefix: str = "") -> Iterator[Column]:
    """The checkpointed attributes of an object and, recursively, of its parts."""
    for kind in _ROWS, _LINKS, _HEARD:
        for name in declared(part, kind):
            value = getattr(part, name, None)  # It may come into being during the run.
            if value is None or isinstance(value, np.ndarray | list) or np.isscalar(value):
                yield Column(prefix + name, part, name, kind)
            else:
                yield from columns(value, f"{prefix}{name}.")
