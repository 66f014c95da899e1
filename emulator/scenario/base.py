"""What every section of a scenario has in common."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """A part of a scenario: immutable, and strict about its keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _locate(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    located = (folder / path.expanduser()).resolve()
    if not located.exists():
        raise ValueError(f"{located} does not exist; paths are relative to the scenario's folder")
    return located


InputPath = Annotated[Path, AfterValidator(_locate)]
"""A file or folder that exists, made absolute from the scenario's folder."""
