"""Reading and writing YAML, with limits on size and nesting."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError

from emulator.errors import InputError

MOST_BYTES = 256 * 1024
MOST_NESTING = 20
MOST_VALUES = 200_000
"""The limit on values in a file, counted with every alias expanded."""
_FIXES = {
    "'\\t'": "indent with spaces, not tabs",
    "chomping": 'put quotes around a value that begins with >, as in ">= 6"',
    "another document": "remove this line of ---",
}


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file of modest size."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(
            f"{path}: larger than {MOST_BYTES // 1024} KiB; keep long lists in files of their own"
        )
    sections = _parse(content, str(path))
    if not isinstance(sections, dict):
        raise InputError(f"{path}: expected lines of `key: value`, such as `network: ...`")
    return sections


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Overrides from texts like `links.latency=5ms`. Each value is YAML."""
    overrides = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: write KEY=VALUE, such as links.latency=5ms")
        overrides[key.strip()] = _parse(value.encode(errors="replace"), f"--set {key}")
    return overrides


def to_yaml(sections: Mapping[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = None
    yaml.width = 200
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.add_multi_representer(Path, lambda out, path: out.represent_str(str(path)))
    text = io.StringIO()
    yaml.dump(dict(sections), text)
    return text.getvalue()


def _parse(content: bytes, source: str) -> Any:
    try:
        _check_extent(YAML(typ="safe", pure=True).parse(content), source)
        return YAML(typ="safe", pure=True).load(content)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        fixes = [fix for symptom, fix in _FIXES.items() if symptom in error.problem]
        raise InputError("; ".join([f"{source}, line {line}: {error.problem}", *fixes])) from None
    except InputError:
        raise
    except Exception as error:  # a wrong tag or directive meets with errors of every kind
        raise InputError(f"{source}: not readable as YAML in UTF-8: {error}") from None


def _check_extent(stream: Iterable[events.Event], source: str) -> None:
    """Refuse deep nesting and aliases that multiply, before anything is built from them."""
    values = 0
    anchored: dict[str, int] = {}
    unclosed: list[tuple[str, int]] = []
    for event in stream:
        if isinstance(event, events.AliasEvent):
            values += anchored.get(event.anchor, 1)
        elif isinstance(event, events.ScalarEvent):
            values += 1
        elif isinstance(event, events.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            anchored[event.anchor] = MOST_VALUES  # An alias inside its own anchor never ends.
            values += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = unclosed.pop()
            anchored[anchor] = values - before
        if len(unclosed) > MOST_NESTING or values > MOST_VALUES:
            raise InputError(
                f"{source}, line {event.start_mark.line + 1}: more than {MOST_NESTING} levels of"
                f" nesting, or more than {MOST_VALUES:,} values once aliases are written out"
            )
