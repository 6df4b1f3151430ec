"""Checks around a fit, such as of parameters that the native module would refuse unnamed."""

import inspect
import warnings
from numbers import Integral, Real

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state


def count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    return float(value)


def choice(name: str, value: object, *allowed: str) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")
    return value


def seed(random_state: object) -> int:
    """A whole number is the seed itself, as on the command line."""
    if isinstance(random_state, Integral):
        if not 0 <= int(random_state) < 2**64:
            raise ValueError(f"random_state must be from 0 to 2**64 - 1, not {random_state}")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def forget(estimator: object, *names: str) -> None:
    """Drop what an earlier fit learned and this one will not."""
    for name in names:
        if hasattr(estimator, name):
            delattr(estimator, name)


def warn_unless(converged: bool, what: str) -> None:
    if not converged:
        message = f"{what} did not converge, so the result is approximate"
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, ConvergenceWarning, stacklevel=level)
