"""From a source's labels to the classes that are learnt."""

import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from emulator.arrays import Array, Bools, Ints
from emulator.errors import InputError
from emulator.files.cells import POINT_NUMBER
from emulator.learning.examples import listing

MOST_CLASSES = 1000
_OPERATORS = {
    ">=": operator.ge,
    "\N{GREATER-THAN OR EQUAL TO}": operator.ge,
    "<=": operator.le,
    "\N{LESS-THAN OR EQUAL TO}": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_COMPARISON = re.compile(rf"({'|'.join(_OPERATORS)})\s*({POINT_NUMBER})")


@dataclass(frozen=True, eq=False)
class Labels:
    """The distinct labels in ascending order, and which of them each row has."""

    values: Array
    """Floats if every label is a number, otherwise text."""
    names: list[str]
    index: Ints
    """For each row; -1 where the label is missing."""

    def matching(self, wanted: object) -> Bools:
        """Which labels a user means by a name, a number or a comparison."""
        text = str(wanted).strip()
        names = np.array(self.names)
        for same in (names == text, np.strings.lower(names) == text.lower()):
            if same.any():
                return np.asarray(same)
        if self.values.dtype.kind == "f":
            if comparison := _COMPARISON.fullmatch(text.lower()):
                return np.asarray(_OPERATORS[comparison[1]](self.values, float(comparison[2])))
            with suppress(ValueError):
                return np.asarray(
                    self.values == float(wanted if isinstance(wanted, bool) else text)
                )
        return np.zeros(len(names), dtype=bool)


def distinct_labels(labels: Array, given_names: Sequence[str] = ()) -> Labels:
    present = labels != "" if labels.dtype.kind in "TU" else ~np.isnan(labels)
    values, found = np.unique(labels[present], return_inverse=True)
    try:
        keys = values.astype(np.float64)  # "1", "+1" and "1.0" are one label.
    except ValueError:
        # So are "yes" and "Yes", but "a" and "A" may be two letters to tell apart.
        keys = np.where(np.strings.str_len(values) > 1, np.strings.lower(values), values)
    keys, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    index = np.full(len(labels), -1)
    index[present] = merged[found]
    names = [f"{key:.15g}" for key in keys] if keys.dtype.kind == "f" else values[first].tolist()
    return Labels(keys, list(given_names) or names, index)


def choose_classes(labels: Labels, positive: object) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class (-1 without a label), and the names of the classes."""
    if len(labels.names) < 2:
        found = f"every row has the label {labels.names[0]}" if labels.names else "no row has one"
        raise InputError(
            f"data: learning needs at least two different labels, but {found};"
            " check that data.label names the right column"
        )
    if positive is None:
        _refuse_measurements(labels)
        return labels.index, tuple(labels.names)
    chosen = np.zeros(len(labels.names), dtype=bool)
    for item in alternatives(positive):
        matching = labels.matching(item)
        if not matching.any():
            raise InputError(
                f"data.positive: no label matches {item!r}; the labels are {listing(labels.names)}"
            )
        chosen |= matching
    if chosen.all() or not chosen.any():
        raise InputError(
            f"data.positive: {positive!r} leaves one class only; choose some of the labels"
            f" {listing(labels.names)}"
        )
    classes = np.where(labels.index < 0, -1, chosen[labels.index])
    sides = (np.array(labels.names)[side].tolist() for side in (~chosen, chosen))
    return classes, tuple(listing(side, most=9) for side in sides)


def alternatives(positive: object) -> list[object]:
    return list(positive) if isinstance(positive, list | tuple) else [positive]


def _refuse_measurements(labels: Labels) -> None:
    count = len(labels.names)
    fractional = labels.values.dtype.kind == "f" and bool((labels.values % 1).any())
    if count > MOST_CLASSES or (count > 20 and (fractional or count > len(labels.index) / 2)):
        raise InputError(
            f"data: the labels take {count} different values ({listing(labels.names, 3)}), which"
            " look like measurements or ids, not classes; name the right column in data.label,"
            ' or set data.positive to a comparison such as ">= 6"'
        )
