"""xifold on many machines, through Dask. It needs the ``distributed`` extra.

Wherever these functions take items, they take them in partitions too: a Dask bag, array, series
or data frame, or a list of delayed values or futures such as :func:`load` gives. Items that are
in memory are cut into partitions of ``chunks``. Every task is a pure function, so Dask computes
the work of a lost worker again, and the results are those of one process.
"""

import functools
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

try:
    import dask
    import dask.array
    from dask.delayed import Delayed, delayed
    from distributed import Future
except ImportError as error:
    raise ImportError("xifold.distributed needs Dask: pip install 'xifold[distributed]'") from error

from . import _load, _xifold
from ._autoencoder import Autoencoder, Statistics
from ._base import Floats
from ._checks import count
from ._convert import as_items, concatenate
from ._items import Items
from ._matrices import fit_kernel
from .kernels import KernelLike, _text

__all__ = ["decision_function", "fit_autoencoder", "gram", "load", "predict", "transform"]

# A delayed value, which is None if it has no items, and its length if that is known.
_Partition = tuple[Any, float]


def load(paths: Iterable[str | os.PathLike[str]], **options: Any) -> list[Any]:
    """A partition per file, which a worker reads with :func:`xifold.load` and these ``options``."""
    if isinstance(paths, str):
        raise TypeError("expected a list of paths, found one string")
    return [delayed(_read)(path, _constant(options)) for path in paths]


def gram(X: Any, Y: Any = None, kernel: KernelLike | None = None, *, chunks: int = 4096) -> Any:
    """:func:`xifold.gram` as a lazy Dask array, with a block per pair of partitions.

    Without ``Y``, only the blocks of one triangle are computed. A kernel that learns, or that is
    left to be chosen, needs all the columns' items on one worker once.
    """
    rows = _partitions(X, chunks)
    columns = rows if Y is None else _partitions(Y, chunks)
    text = _text(kernel)
    if text is None or _xifold.is_learned(text):
        fitted = delayed(_learn)(text, [part for part, _ in columns])
    else:
        fitted = _constant(fit_kernel(text, as_items([""])._native))

    blocks: dict[tuple[int, int], Any] = {}
    for row, (ours, height) in enumerate(rows):
        for column, (theirs, width) in enumerate(columns):
            if Y is None and column < row:
                blocks[row, column] = blocks[column, row].T
            else:
                block = delayed(_block)(fitted, ours, theirs, Y is None and row == column)
                blocks[row, column] = dask.array.from_delayed(block, (height, width), np.float64)
    join = functools.partial(dask.array.concatenate, allow_unknown_chunksizes=True)
    bands = [[blocks[row, column] for column in range(len(columns))] for row in range(len(rows))]
    return join([join(band, axis=1) for band in bands])


def transform(estimator: Any, X: Any, *, chunks: int = 4096) -> Any:
    """A fitted autoencoder's states, or another dense transform, as a lazy Dask array."""
    check_is_fitted(estimator)
    return _apply(estimator, "transform", X, chunks, len(estimator.get_feature_names_out()))


def predict(estimator: Any, X: Any, *, chunks: int = 4096) -> Any:
    """A fitted estimator's predictions, as a lazy Dask array."""
    check_is_fitted(estimator)
    is_regressor = estimator.__sklearn_tags__().estimator_type == "regressor"
    like = getattr(estimator, "classes_", np.zeros(0, np.float64 if is_regressor else np.intp))
    return _apply(estimator, "predict", X, chunks, dtype=like.dtype)


def decision_function(estimator: Any, X: Any, *, chunks: int = 4096) -> Any:
    """A fitted estimator's scores, as a lazy Dask array."""
    check_is_fitted(estimator)
    classes = len(getattr(estimator, "classes_", []))
    return _apply(estimator, "decision_function", X, chunks, classes if classes > 2 else None)


def fit_autoencoder(estimator: Autoencoder, X: Any, *, chunks: int = 4096) -> Autoencoder:
    """Fit ``estimator`` to sequences from the sum of each partition's statistics, and return it.

    Only the sums travel: (features × horizon)² / 2 numbers a partition.
    """
    settings = _constant(clone(estimator))
    sums = [delayed(_statistics)(settings, part) for part, _ in _partitions(X, chunks)]
    # Neighbours are added, which keeps the symbols in the order of their first use.
    while len(sums) > 1:
        sums = [delayed(_add)(sums[at : at + 4]) for at in range(0, len(sums), 4)]
    if (total := sums[0].compute()) is None:
        raise ValueError("there are no items")
    return estimator.fit_statistics(total)


def _constant(value: Any) -> Any:
    """One task for a value that many use. Its name is random, which spares hashing it."""
    return delayed(value, traverse=False)


def _partitions(X: Any, chunks: int) -> list[_Partition]:
    if isinstance(X, dask.array.Array):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        parts = list(zip(X.to_delayed().ravel(), X.chunks[0], strict=True))
    elif hasattr(X, "to_delayed"):
        parts = [(part, np.nan) for part in X.to_delayed()]
    elif isinstance(X, list) and X and isinstance(X[0], Delayed | Future):
        parts = [(part, np.nan) for part in X]
    else:
        items, size = as_items(X), count("chunks", chunks)
        cut = [items[start : start + size] for start in range(0, max(len(items), 1), size)]
        parts = [(_constant(part), len(part)) for part in cut]
    return [(delayed(_unless_empty)(part), length) for part, length in parts]


def _apply(
    estimator: Any, method: str, X: Any, chunks: int, width: int | None = None, dtype: Any = float
) -> Any:
    empty = np.zeros((0,) if width is None else (0, width), dtype)
    call = _constant(getattr(estimator, method))
    parts = [
        dask.array.from_delayed(
            delayed(_call)(call, part, empty), (length, *empty.shape[1:]), dtype
        )
        for part, length in _partitions(X, chunks)
    ]
    return dask.array.concatenate(parts, allow_unknown_chunksizes=True)


def _read(path: str | os.PathLike[str], options: dict[str, Any]) -> Items:
    return _load.load(path, **options).items


def _unless_empty(part: Any) -> Any:
    part = part if hasattr(part, "__len__") else list(part)
    return part if (part.shape[0] if hasattr(part, "shape") else len(part)) else None


def _call(method: Callable[[Any], Any], part: Any, empty: Any) -> Any:
    return empty if part is None else np.asarray(method(part))


def _learn(kernel: str | None, parts: list[Any]) -> _xifold.Kernel:
    return fit_kernel(kernel, concatenate(it for it in parts if it is not None)._native)


def _block(kernel: _xifold.Kernel, rows: Any, columns: Any, same: bool) -> Floats:
    if rows is None or columns is None:
        return np.zeros([0 if it is None else len(as_items(it)) for it in (rows, columns)])
    return kernel.gram(as_items(rows)._native, None if same else as_items(columns)._native)


def _statistics(estimator: Autoencoder, part: Any) -> Statistics | None:
    return None if part is None else estimator.statistics(part)


def _add(sums: list[Statistics | None]) -> Statistics | None:
    present = [it for it in sums if it is not None]
    return functools.reduce(operator.add, present) if present else None
