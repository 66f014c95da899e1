"""Imputation, scaling, encoding and projection, each fitted on the training rows alone.

The training and test rows are copied out of the source once, and then changed in place.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from emulator.arrays import Array, Floats, Ints
from emulator.errors import InputError
from emulator.learning.examples import Examples
from emulator.learning.shard import Matrix
from emulator.randomness import generator

MOST_CATEGORIES = 100
"""Indicators for one text column; without a limit, memory could grow with rows squared."""

Pair = tuple[Matrix, Matrix]
"""Training and test features."""


def prepare(
    examples: Examples, train: Ints, test: Ints, scale: str | float, notes: list[str]
) -> Pair:
    """Complete, scaled, numeric features for these rows. What was done is added to `notes`."""
    pair = as_floats(examples.numbers[train]), as_floats(examples.numbers[test])
    if examples.numbers.shape[1]:
        _impute(pair, notes)
        if scale == "auto":
            scale = _choose_scale(pair[0], examples.white)
        _scale(pair, scale, notes)
    if examples.categories:
        for_train, for_test = _indicators(examples.categories, train, test, notes)
        pair = np.hstack([pair[0], *for_train]), np.hstack([pair[1], *for_test])
    if not pair[0].shape[1]:
        raise InputError("data: no column is left to learn from beside the label")
    return pair


def project(pair: Pair, components: int, seed: int, notes: list[str]) -> Pair:
    """The leading principal components, which are dense."""
    from sklearn.decomposition import PCA

    rows, width = pair[0].shape
    most = min(rows, width) - sparse.issparse(pair[0])
    if components > most:
        raise InputError(
            f"data.pca: {rows} training rows of {width} features give at most {most} components,"
            f" not {components}"
        )
    pca = PCA(
        components,
        svd_solver="covariance_eigh" if width <= min(rows, 1000) else "auto",
        random_state=generator(seed, "pca").integers(2**31),
    ).fit(pair[0])
    kept = pca.explained_variance_ratio_.sum()
    notes.append(f"{components} principal components keep {kept:.1%} of the variance")
    return pca.transform(pair[0]), pca.transform(pair[1])


def as_floats(numbers: Array | sparse.csr_array) -> Matrix:
    if isinstance(numbers, np.ndarray):
        return np.ascontiguousarray(numbers, dtype=np.float64)
    matrix = numbers.astype(np.float64, copy=False)
    matrix.sum_duplicates()
    # scikit-learn's linear models take no wider index.
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return matrix


def stored_values(features: Matrix) -> Floats:
    return features if isinstance(features, np.ndarray) else features.data


def _impute(pair: Pair, notes: list[str]) -> None:
    gaps = [np.isnan(stored_values(features)) for features in pair]
    if not (count := sum(int(gap.sum()) for gap in gaps)):
        return
    if sparse.issparse(pair[0]):
        for features, gap in zip(pair, gaps, strict=True):
            stored_values(features)[gap] = 0
        notes.append(f"missing values ({count:,}) were set to 0, like the absent entries")
        return
    for column in np.flatnonzero(gaps[0].any(axis=0) | gaps[1].any(axis=0)):
        known = pair[0][~gaps[0][:, column], column]
        median = np.median(known) if len(known) else 0.0
        for features, gap in zip(pair, gaps, strict=True):
            features[gap[:, column], column] = median
    notes.append(f"missing values ({count:,}) were set to their column's training median")


def _choose_scale(train: Matrix, white: float | None) -> str | float:
    low, high = train.min(), train.max()
    if low >= -1 and high <= 1:
        return "none"
    if white is not None:
        return white
    if low == 0 and high == 255 and train.shape[1] >= 64:  # Images, saved a row each.
        return 255.0
    return "max-abs" if sparse.issparse(train) else "standard"


def _scale(pair: Pair, scale: str | float, notes: list[str]) -> None:
    if scale == "none":
        return
    if not isinstance(scale, str):
        for features in pair:
            stored_values(features)[...] /= scale
        notes.append(f"features were divided by {scale:g}")
        return
    from sklearn.preprocessing import MaxAbsScaler, StandardScaler

    if scale == "max-abs":
        scaler, note = MaxAbsScaler(copy=False), "divided by their largest magnitude"
    elif sparse.issparse(pair[0]):
        scaler = StandardScaler(copy=False, with_mean=False)
        note = "divided by their standard deviation, but not centred, so that they stay sparse"
    else:
        scaler, note = StandardScaler(copy=False), "standardized"
    # Fitting makes temporary copies, so it sees a block of rows at a time.
    size = max(1000, pair[0].shape[0] // 16)
    for start in range(0, pair[0].shape[0], size):
        scaler.partial_fit(pair[0][start : start + size])
    for features in pair:
        scaler.transform(features)
    notes.append(f"features were {note}")


def _indicators(
    categories: Mapping[str, Array], train: Ints, test: Ints, notes: list[str]
) -> tuple[list[Array], list[Array]]:
    """One 0/1 column for each value that the training rows show; other values set none."""
    for_train, for_test = [], []
    for name, column in categories.items():
        codes = np.unique(np.strings.lower(column), return_inverse=True)[1]
        counts = np.bincount(codes[train][column[train] != ""])
        distinct = np.count_nonzero(counts)
        if distinct > max(5, 0.8 * counts.sum()):
            notes.append(f"{name} was left out: its text differs in nearly every row")
            continue
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(distinct, MOST_CATEGORIES)])
        for_train.append(codes[train, None] == kept)
        for_test.append(codes[test, None] == kept)
        which = "one a value" if len(kept) == distinct else f"the commonest of {distinct} values"
        notes.append(f"{name} became {len(kept)} indicator features, {which}")
    return for_train, for_test
