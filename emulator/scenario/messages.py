"""Turning pydantic's validation errors into messages that name the key and the fix."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_MOST_FINDINGS = 8
_MISPLACED = {
    "links.compute": "compute stands beside links, at the top of the scenario",
    "model.lr": "set model.optimizer.lr, or for scikit-learn its own key in model.parameters",
    "protocol.local_steps": "set model.local_steps",
}
_OTHER_KINDS = {
    "network.kind": "; a ring, for example, is {kind: networkx, generator: cycle, args: [12]}"
}


def explain(error: ValidationError, given: Mapping[str, Any]) -> str:
    """One line for each key that is wrong."""
    lines: dict[str, str] = {}
    for finding in error.errors():
        key = _key(finding, given)
        lines.setdefault(
            key, _MISPLACED.get(key) or _complaint(finding) + _OTHER_KINDS.get(key, "")
        )
    shown = list(lines.items())[:_MOST_FINDINGS]
    return "\n".join(f"{key}: {complaint}" if key else complaint for key, complaint in shown)


def _key(finding: ErrorDetails, given: Any) -> str:
    """The dotted key as the user wrote it, without pydantic's names for the members of unions."""
    parts: list[object] = []
    for part in finding["loc"]:
        in_list = isinstance(part, int) and isinstance(given, Sequence) and part < len(given)
        if in_list or (isinstance(given, Mapping) and part in given):
            parts.append(part)
            given = given[part]
    if finding["type"] == "missing":
        parts.append(finding["loc"][-1])
    elif finding["type"] == "unknown_key":
        parts.append(finding["ctx"]["key"])
    elif finding["type"].startswith("union_tag"):
        parts.append("kind")
    return ".".join(map(str, parts))


def _complaint(finding: ErrorDetails) -> str:
    context = finding.get("ctx", {})
    found = f"{finding['input']!r:.60}"
    match finding["type"]:
        case "value_error":
            return str(context["error"])
        case "unknown_key":
            return finding["msg"]
        case "missing" | "union_tag_not_found":
            return "this key is required; add it"
        case "union_tag_invalid":
            return f"there is no kind {context['tag']!r}; use one of {context['expected_tags']}"
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"should hold keys and values, like {{key: value}}, not {found}"
        case "less_than_equal" if context["le"] == 1 and isinstance(finding["input"], int):
            return f"should be less than or equal to 1, not {found}; a percentage needs its %"
        case "tuple_type" | "list_type":
            return f"should be a list in square brackets, not {found}"
    return f"{finding['msg'].removeprefix('Input ')}, not {found}"
