"""The `data` section: what the nodes learn from, and who holds which rows."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    field_validator,
    model_validator,
)

from emulator.scenario.base import IMPORT_NAME, Column, ColumnList, InputPath, Section, short_for
from emulator.scenario.units import parse_share

Label = bool | int | float | str
_NAMES = "breast_cancer", "digits", "iris", "wine", "mnist"


def _tag(value: object) -> str:
    """Tell a path from a value, so that a mistake gets one error message and not two."""
    return "(file)" if isinstance(parse_share(value), str | Path) else "(value)"


_File = Annotated[InputPath, Tag("(file)")]
_Fraction = Annotated[float, Field(gt=0, lt=1), BeforeValidator(parse_share), Tag("(value)")]
_Array = Annotated[Any, Tag("(value)")]


class ShuffledPartition(Section):
    """Equal shares of rows, drawn at random."""

    kind: Literal["shuffled"] = "shuffled"


class DirichletPartition(Section):
    """Each class is divided among the nodes in proportions drawn from a Dirichlet law."""

    kind: Literal["dirichlet"] = "dirichlet"
    alpha: float = Field(default=0.5, ge=1e-3, le=1e6)
    """Near 0, a class gathers on a few nodes; 100 is almost shuffled."""


class CommunityPartition(Section):
    """Classes follow the network's communities.

    With two classes, one community holds all positives and negatives even out the shards. With
    more, the classes are dealt to the communities in turn.
    """

    kind: Literal["community"] = "community"
    community: int | str | None = None
    """The name of the community that holds the positives. Left out: the smallest."""
    nodes: PositiveInt | None = None
    """How many of that community's nodes hold positives. Left out: all."""


class ColumnPartition(Section):
    """Rows with the same value in a column stay on one node."""

    kind: Literal["column"] = "column"
    column: Column
    """The column that says whose row it is. It is not used as a feature."""


class FilesPartition(Section):
    """Each file in the folder `data.path` belongs to one node."""

    kind: Literal["files"] = "files"


AnyPartition = Annotated[
    ShuffledPartition | DirichletPartition | CommunityPartition | ColumnPartition | FilesPartition,
    Field(discriminator="kind"),
    BeforeValidator(short_for("kind")),
]


class Data(Section):
    """A labelled data set. Without `path`, `name` or `features`, it is `breast_cancer`."""

    path: InputPath | None = None
    """A table (text, Parquet or ARFF), a LIBSVM, IDX or NumPy file, or a folder of such files."""
    name: str | None = Field(default=None, examples=[*_NAMES, "module:function"])
    """A set that comes with scikit-learn; `mnist`, which is downloaded once from OpenML; or your
    function that returns arrays or a PyTorch data set."""
    features: Any = None
    """From Python only: an array or sparse matrix with one row an example."""
    labels: Annotated[_File | _Array, Discriminator(_tag)] = None
    """The file of labels for a `path` without any, or the array of labels for `features`."""
    format: Literal["table", "libsvm", "idx", "numpy", "quantum"] | None = None
    """The format of the files. Left out: recognized from their content."""
    label: Column | None = None
    """The column of labels. Left out: one called label, class, target or y, or else the last."""
    ignore: ColumnList = ()
    """Columns of a table that are not features."""
    categorical: ColumnList = ()
    """Columns of a table whose values are categories, even if they look like numbers."""
    test: Annotated[_File | _Fraction, Discriminator(_tag)] | None = None
    """A file of test rows, or the fraction of each class to hold out.

    Left out: MNIST's own test images where both parts are present, otherwise 0.2."""
    test_labels: InputPath | None = None
    """The file of labels for a `test` file without any."""
    positive: Label | tuple[Label, ...] | None = None
    """The positive class: a label, a list of labels, or a comparison such as `">= 6"`.

    Left out: every label is a class, and more than two are learnt one against the rest."""
    classes: PositiveInt | None = None
    """The number of classes. It is asked for where many whole numbers could be a quantity."""
    scale: Literal["auto", "none", "standard", "max-abs"] | PositiveFloat = "auto"
    """How features are scaled; a number divides them all.

    `auto` leaves alone data that fills [-1, 1], divides images by their white level, uses `max-abs`
    for sparse data and standardizes the rest."""
    pca: PositiveInt | None = None
    """Keep this many principal components of the scaled features."""
    partition: AnyPartition = ShuffledPartition()
    """How the training rows are divided among the nodes."""
    split_test: bool = False
    """Deal the test rows evenly among the nodes, so that each scores on a share of its own."""

    @field_validator("name")
    @classmethod
    def _is_known_or_a_function(cls, name: str | None) -> str | None:
        if name not in (None, *_NAMES) and not re.fullmatch(IMPORT_NAME, name or ""):
            raise ValueError(f"there is no {name!r}; use {', '.join(_NAMES)} or module:function")
        return name

    @field_validator("features")
    @classmethod
    def _refuse_text(cls, features: object) -> object:
        if isinstance(features, str | Path):
            raise ValueError("features takes an array from Python; name a file with path")
        return features

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        given = [key for key in ("path", "name", "features") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each give the data; keep one")
        in_memory = self.labels is not None and not isinstance(self.labels, Path)
        if in_memory != (self.features is not None):
            raise ValueError("features and labels go together, both as arrays")
        if self.classes and self.positive is not None:
            raise ValueError("positive makes two classes; remove classes")
        if self.test_labels and not isinstance(self.test, Path):
            raise ValueError("test_labels needs a file in test")
        if isinstance(self.partition, FilesPartition) and not (self.path and self.path.is_dir()):
            raise ValueError("the partition by files needs a folder in path, with one file a node")
        if self.path is None and (unused := self._file_settings()):
            raise ValueError(f"{unused[0]} applies only to data read from path; remove it")
        return self

    def _file_settings(self) -> list[str]:
        used = {
            "labels": isinstance(self.labels, Path),
            "a file in test": isinstance(self.test, Path),
            "the partition by column": isinstance(self.partition, ColumnPartition),
        } | {key: getattr(self, key) for key in ("format", "label", "ignore", "categorical")}
        return [key for key, value in used.items() if value]
