"""A profile: `links` and `compute` in a file of their own, as measured on real devices."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError, ValidationInfo

from emulator.scenario.base import Section, locate
from emulator.scenario.links import Compute, Links
from emulator.scenario.messages import explain


class Profile(Section):
    links: Links | None = None
    compute: Compute | None = None


def with_profile(given: Any, info: ValidationInfo) -> Any:
    """The scenario's sections, with the keys that they leave out taken from its profile."""
    from emulator.scenario.loading import read_yaml  # It needs the schema, which needs this.

    if not isinstance(given, Mapping) or not isinstance(given.get("profile"), str | Path):
        return given
    try:
        path = locate(Path(given["profile"]), info)
        stored = read_yaml(path)
        profile = Profile.model_validate(stored, context={"folder": path.parent})
    except ValidationError as error:
        raise ValueError(f"profile: {path}: {explain(error, stored)}") from None
    except ValueError as error:
        raise ValueError(f"profile: {error}") from None
    sections = dict(given)
    for name, measured in profile.model_dump(exclude_unset=True, exclude_none=True).items():
        stated = given.get(name) or {}
        if isinstance(stated, Mapping) and "preset" not in stated:
            sections[name] = measured | dict(stated)
    return sections
