"""What every section of a scenario has in common."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PositiveInt,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

IMPORT_NAME = r"[\w.]+:\w+"
"""How a scenario names a class or a function of the user's."""


class Section(BaseModel):
    """A part of a scenario: immutable, and strict about its keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        """Refuse an unknown key, and suggest known ones, which pydantic would not."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                close = get_close_matches(str(key).lower(), known, n=1, cutoff=0.7)
                fix = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
                raise PydanticCustomError(
                    "unknown_key", "unknown key; {fix}", {"key": key, "fix": fix}
                )
        return given


def as_list(given: object) -> object:
    """Lets one value stand for a list of one."""
    return given if isinstance(given, list | tuple) else [given]


def short_for(key: str, kinds: Any = str) -> Callable[[Any], Any]:
    """A validator that lets a bare value stand for the section `{key: value}`."""
    return lambda given: {key: given} if isinstance(given, kinds) else given


def _counted_from_one(column: object) -> object:
    if isinstance(column, int) and column < 1:
        raise ValueError(f"columns count from 1, so there is no column {column}")
    return column


Column = Annotated[str | PositiveInt, BeforeValidator(_counted_from_one)]
"""A table's column: its heading, or its number."""
ColumnList = Annotated[tuple[Column, ...], BeforeValidator(as_list)]


def locate(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    try:
        located = (folder / path.expanduser()).resolve()
        found = located.exists()
    except (OSError, RuntimeError) as error:
        raise ValueError(f"this cannot be a path here: {error!s:.80}") from None
    if not found:
        raise ValueError(f"{located} does not exist; paths are relative to the scenario's folder")
    return located


InputPath = Annotated[Path, AfterValidator(locate)]
"""A file or folder that exists, made absolute from the scenario's folder."""
