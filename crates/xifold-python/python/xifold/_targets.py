"""Targets of any type, to and from the text that models and files hold."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d


def typed(texts: Sequence[str | None], measured: bool = False) -> NDArray[Any]:
    """Numbers, unless some text is none, or two classes such as 1.1 and 1.10 would become one."""
    distinct = {text for text in texts if text is not None}
    numbers = {text: _number(text) for text in distinct}
    whole = all(isinstance(it, int) and abs(it) < 2**63 for it in numbers.values())
    apart = len(set(numbers.values())) == len(numbers) and not any(
        isinstance(it, int) and abs(it) > 2**53 for it in numbers.values()
    )
    if None in numbers.values() or not (measured or whole or apart):
        return np.array(texts, dtype=object)
    values = [math.nan if text is None else numbers[text] for text in texts]
    return np.array(values, dtype=np.int64 if whole and None not in texts else np.float64)


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value) or "_" in text or not text.isascii():
        return None
    if text.strip().lstrip("+-").isdecimal():
        return int(text)
    return int(value) if value.is_integer() else value


def _column(y: Any, items: int, estimator: object) -> NDArray[Any]:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    column: NDArray[Any] = column_or_1d(y, warn=True)
    if len(column) != items:
        raise ValueError(
            f"inconsistent numbers of samples: {items} items and {len(column)} targets"
        )
    return column


def values(y: Any, items: int, estimator: object) -> list[str]:
    """Numbers to predict, as text that keeps every digit."""
    column = check_array(_column(y, items, estimator), ensure_2d=False, dtype=float, input_name="y")
    return list(map(repr, column.tolist()))


def classes(y: Any, items: int, estimator: object) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each item's position among them."""
    column = _column(y, items, estimator)
    if column.dtype == object:
        listed = column.tolist()
        distinct = set(listed)
        if all(isinstance(it, str) for it in distinct):
            # Much faster than sorting them all.
            positions = {name: at for at, name in enumerate(sorted(distinct))}
            codes = np.fromiter(map(positions.__getitem__, listed), np.intp, items)
            return np.array(list(positions), dtype=object), codes
        column = np.array(listed)
        if column.dtype.kind not in "biuf":
            at = next(at for at, it in enumerate(listed) if not isinstance(it, str))
            raise ValueError(f"Unknown label type: the target at index {at} is {listed[at]!r}")
    if column.dtype.kind == "f":
        check_array(column, ensure_2d=False, input_name="y")
        if (column % 1).any():
            raise ValueError("Unknown label type: continuous. SVR and KernelRidge predict numbers")
    return np.unique(column, return_inverse=True)


def names(classes: NDArray[Any]) -> list[str]:
    """A different name for each class. To a model, ``01`` and ``1`` would be the same."""
    plain = [str(it) for it in classes.tolist()]
    numbers = [it for it in map(_number, plain) if isinstance(it, int)]
    return plain if len(set(numbers)) == len(numbers) else [f"'{it}'" for it in plain]


def hints(y: Any, items: int, estimator: object) -> list[str] | None:
    """Targets for a kernel that fits a model to each class, if they are classes."""
    if y is None or np.asarray(y).shape != (items,):
        return None
    return [str(it) for it in _column(y, items, estimator).tolist()]
