"""How each kind of study puts its part of a summary into words."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

Summary: TypeAlias = Mapping[str, Any]
Writer: TypeAlias = Callable[[Any], str]
Quantities: TypeAlias = dict[str, tuple[str, Writer]]
"""For keys of `measured` and `predicted`: a name, and how to write a value."""
Topics: TypeAlias = dict[str, tuple[str, Callable[[Summary], Iterator[str]]]]
"""For sections of the summary: a heading, and the phrases that make its line."""
