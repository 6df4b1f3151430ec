"""What a job consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Any]


class Missing(Exception):
    """Data that a job needs is not there."""


@dataclass(frozen=True)
class Folders:
    datasets: Path
    target: Path

    def find(self, name: str) -> Path:
        if not (self.datasets / name).exists():
            raise Missing(f"datasets/{name} is missing")
        return self.datasets / name


@dataclass
class Inputs:
    """The variables that a job's call can use. Both sides get the same."""

    folders: Folders
    X: Any = None
    y: Any = None
    test: Any = None
    truth: Any = None
    path: Any = None
    folds: Any = None
    smiles: Any = None
    model: Any = None

    def sample(self, size: int) -> "Inputs":
        chosen = np.sort(np.random.default_rng(1).choice(len(self.X), size, replace=False))
        return replace(self, X=self.X[chosen], y=None if self.y is None else self.y[chosen])


class Data(NamedTuple):
    name: str
    load: Callable[[Folders], Inputs]


class Timed(NamedTuple):
    """The result of a call to another program, which has timed itself."""

    seconds: float
    result: Any


# Turns a call's result into the numbers that are compared. It is not timed.
Values = Callable[[Any, Inputs], Any]


def as_is(result: Any, inputs: Inputs) -> Any:
    return result


def pairs(inputs: Inputs) -> float:
    return len(inputs.X) * (len(inputs.X) + 1) / 2


@dataclass(frozen=True)
class Peer:
    name: str
    # Converts the inputs, untimed, and returns the call to time.
    prepare: Callable[[Inputs], Call]
    values: Values = as_is
    # A slow peer runs on so many random items, and its time is scaled by their share of the work.
    sample: int | None = None
    work: Callable[[Inputs], float] = pairs
    # Or it does this share of the job's iterations or queries.
    share: float = 1.0

    def on(self, sample: int, work: Callable[[Inputs], float] = pairs) -> "Peer":
        return replace(self, sample=sample, work=work)


@dataclass(frozen=True)
class Job:
    name: str
    data: Data
    # Python source, so that the page shows exactly what was timed.
    call: str
    peer: Peer | None = None
    values: Values | None = None
    # The largest difference between the sides' values, over the largest of them.
    tolerance: float = 1e-9
    # An expression for `model`, which is not timed.
    setup: str | None = None
    # The name of the test score that `values` gives, where the sides are different methods.
    score: str | None = None
    slow: bool = False


@dataclass(frozen=True)
class Family:
    title: str
    method: str
    jobs: list[Job] = field(default_factory=list)
