"""Sparse examples from LIBSVM files, whose rows are `label index:value ...`."""

import io
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from emulator.arrays import Floats
from emulator.errors import InputError
from emulator.files.cells import POINT_NUMBER
from emulator.files.reading import line_error, read_text
from emulator.learning.examples import Examples

MOST_FEATURES = 2**24
LIBSVM_ROW = re.compile(
    rf"^[ \t]*{POINT_NUMBER}(?:[ \t]+qid:\d+)?(?:[ \t]+\d+:{POINT_NUMBER})++[ \t]*(?:#|$)",
    re.MULTILINE,
)


def read_libsvm(paths: Sequence[Path]) -> Examples:
    """The rows of these files. Indices count from 1, unless a file uses 0."""
    blocks, labels = zip(*map(_read, paths), strict=True)
    width = max(block.shape[1] for block in blocks)
    for block in blocks:
        block.resize(block.shape[0], width)
    numbers = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, format="csr")
    if numbers.nnz and numbers.indices.min() > 0:
        parts = numbers.data, numbers.indices - 1, numbers.indptr
        numbers = sparse.csr_array(parts, shape=(numbers.shape[0], width - 1))
    return Examples(numbers, np.concatenate(labels), [len(part) for part in labels])


def _read(path: Path) -> tuple[sparse.csr_array, Floats]:
    from sklearn.datasets import load_svmlight_file

    try:
        numbers, labels = load_svmlight_file(io.BytesIO(read_text(path).encode()), zero_based=True)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise _locate_fault(path) from error
    if np.isinf(numbers.data).any() or numbers.shape[1] > MOST_FEATURES + 1 or not len(labels):
        raise _locate_fault(path)
    return sparse.csr_array(numbers), labels


def _locate_fault(path: Path) -> InputError:
    """scikit-learn's parser is fast, but does not say where it stopped."""
    for line, row in enumerate(read_text(path).split("\n"), start=1):
        if (words := row.partition("#")[0].split()) and (fault := _fault(words)):
            return line_error(path, line, f"{fault}; a LIBSVM row is like `+1 3:0.5 7:1`")
    return InputError(f"{path}: holds no LIBSVM rows, which are like `+1 3:0.5 7:1`")


def _fault(words: list[str]) -> str | None:
    if not re.fullmatch(POINT_NUMBER, words[0]):
        return f"the label {words[0][:40]!r} is not a number"
    indices = []
    for word in words[1:]:
        if word.startswith("qid:"):
            continue
        pair = re.fullmatch(rf"(\d{{1,20}}):({POINT_NUMBER})", word)
        if pair is None or np.isinf(float(pair[2])):
            return f"{word[:40]!r} is not an index and a finite value"
        indices.append(int(pair[1]))
    if max(indices, default=0) > MOST_FEATURES:
        return f"the index {max(indices)} is above the limit of {MOST_FEATURES:,} features"
    return "the indices do not ascend" if any(a >= b for a, b in pairwise(indices)) else None
