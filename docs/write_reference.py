"""Writes docs/reference/scenario.md from the scenario's schema: `make reference`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emulator.scenario.json_schema import json_schema

PAGE = Path(__file__).parent / "reference" / "scenario.md"
INTRODUCTION = """\
# Scenario reference

<!-- Written by docs/write_reference.py. Edit the docstrings of the schema, and not this page. -->

This page lists every key of a scenario. A scenario is a YAML file, or the same sections given to
`emulator.Scenario`. Unknown keys are errors, and paths are relative to the file. `--set`
[changes a key](commands.md#changing-a-key) for one command.

`gossip-emu init` puts a JSON Schema beside the file that it writes, so that editors with a YAML
language server complete and check keys. `gossip-emu schema` prints it.

Quantities need their unit, and letter case matters.

| Quantity | Units |
|---|---|
| duration | `ns` `us` `ms` `s` `min` `h` `d` |
| size | `bit` or `b`, and `B` for bytes, after `k` `M` `G` or `Ki` `Mi` `Gi` |
| bandwidth | a size followed by `ps` or `/s`: `10Mbps` equals `1.25MB/s` |
| length, speed | `cm` `m` `km`; `m/s` `km/h` |
| rate | `/s` `/min` `/h` `/d` `Hz` |
| share | `0.05` or `5%` |
"""
_HEADINGS = {
    "Push sum": "Push-sum",
    "Gadget": "GADGET",
    "Sgp": "SGP",
    "Fed avg": "FedAvg",
    "All reduce": "All-reduce",
    "Ad psgd": "AD-PSGD",
    "Floating gossip": "Floating Gossip",
}
_WORDS = {"integer": "whole number", "boolean": "`true`, `false`", "string": "text"}
Schema = dict[str, Any]


def reference() -> str:
    schema = json_schema()
    defined = {name: each.get("anyOf", [each])[0] for name, each in schema["$defs"].items()}
    sections = {name: each for name, each in defined.items() if "properties" in each}
    homes: dict[str, str] = {}
    contents, tables = ["## Contents", ""], [_table("Scenario", schema, sections, homes)]
    for key, field in schema["properties"].items():
        if names := dict.fromkeys(_mentioned(field, sections)):
            contents.append(f"- `{key}`: {', '.join(map(_link, names))}")
            tables += [_table(name, sections[name], sections, homes) for name in names]
    return "\n".join([INTRODUCTION, *contents, "", *tables])


def _mentioned(properties: Schema, sections: Schema) -> Iterator[str]:
    for name in re.findall(r"#/\$defs/(\w+)", json.dumps(properties)):
        if name in sections:
            yield name
            yield from _mentioned(sections[name]["properties"], sections)


def _table(name: str, section: Schema, sections: Schema, homes: dict[str, str]) -> str:
    """A section's keys. An optional key that an earlier table explains at length is only linked.

    `homes` has the section in which each row first stood.
    """
    fields = dict(section["properties"])
    about = _line(section.get("description", ""))
    if {"const", "enum"} & fields.get("kind", {}).keys():
        about = f"`kind`: {' or '.join(_values(fields.pop('kind'), sections))}. {about}"
    rows = []
    shared = defaultdict(list)
    for key, field in fields.items():
        required = key in section.get("required", ())
        row = _row(key, field, required, sections)
        brief = len(field.get("description", "")) < 50
        if required or brief or homes.setdefault(row, name) == name:
            rows.append(row)
        else:
            shared[homes[row]].append(_code(key))
    parts = [f"## {_heading(name)}", about]
    if rows:
        parts.append("\n".join(["| Key | Value | Default | Meaning |", "|---|---|---|---|", *rows]))
    parts += [f"Keys as in {_link(home)}: {', '.join(keys)}." for home, keys in shared.items()]
    return "\n\n".join(parts) + "\n"


def _row(key: str, field: Schema, required: bool, sections: Schema) -> str:
    default = field.get("default")
    shown = "" if default in (None, [], {}) or isinstance(default, dict) else _code(default)
    values = ", ".join(dict.fromkeys(_values(field, sections)))
    meaning = _line(field.get("description", ""))
    return f"| `{key}` | {values} | {'required' if required else shown} | {meaning} |"


def _values(field: Schema, sections: Schema) -> Iterator[str]:
    if name := field.get("$ref", "").rpartition("/")[2]:
        if name in sections:
            yield _link(name)
    elif "anyOf" in field:
        for option in field["anyOf"]:
            yield from _values(option, sections)
    elif "const" in field or "enum" in field:
        yield from map(_code, field.get("enum") or [field["const"]])
    elif "examples" in field:
        yield "like " + " or ".join(map(_code, field["examples"]))
    elif field.get("format") == "path":
        yield "path"
    elif field.get("type") == "array":
        items = ", ".join(_values(field.get("items", {}), sections))
        yield f"list of {items}" if items else "list"
    elif field.get("type") not in (None, "null"):
        yield "mapping" if field["type"] == "object" else _WORDS.get(field["type"], field["type"])


def _heading(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removesuffix("Spec")).capitalize()
    return _HEADINGS.get(words, words)


def _link(name: str) -> str:
    return f"[{_heading(name)}](#{_heading(name).lower().replace(' ', '-')})"


def _code(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _line(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
