"""Threads, the memory limit and progress bars."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, TypedDict, Unpack

from ._checks import count


class Config(TypedDict, total=False):
    threads: int | None
    memory: float | None
    progress: bool | None


_everywhere: Config = {"threads": None, "memory": None, "progress": None}
_here: ContextVar[Config | None] = ContextVar("xifold_config", default=None)


def get_config() -> Config:
    """The settings in force; see :func:`set_config`."""
    return _everywhere | (_here.get() or {})


def set_config(**settings: Unpack[Config]) -> None:
    """Change settings for the whole process. ``None`` restores a default.

    Parameters
    ----------
    threads : int or None
        By default ``RAYON_NUM_THREADS``, else ``OMP_NUM_THREADS`` (which joblib and Dask set in
        their workers), else one per core.
    memory : float or None
        Work that needs more bytes than this raises ``MemoryError`` before it starts. By default
        80% of what is available.
    progress : bool or None
        Whether long calls show bars. By default they do in a terminal or a notebook.
    """
    _everywhere.update(_checked(settings))


@contextmanager
def config_context(**settings: Unpack[Config]) -> Iterator[None]:
    """Like :func:`set_config`, but only in this thread and for the ``with`` block."""
    token = _here.set((_here.get() or {}) | _checked(settings))
    try:
        yield
    finally:
        _here.reset(token)


def _checked(settings: Config) -> Config:
    if unknown := sorted(settings.keys() - _everywhere.keys()):
        raise TypeError(f"there is no setting {unknown[0]!r}; there are {', '.join(_everywhere)}")
    if (threads := settings.get("threads")) is not None:
        count("threads", threads)
    memory: object = settings.get("memory")
    if memory is not None and not (isinstance(memory, Real) and 0 < float(memory) < 2**64):
        raise ValueError(f"memory must be a number of bytes above 0, not {memory!r}")
    return settings


class _Bars:
    """Shows the stages that it is called with, and takes away the others."""

    def __init__(self) -> None:
        self._shown: dict[int, Any] = {}
        self._seen: set[int] = set()

    def __call__(self, stages: list[tuple[int, str, int, int]]) -> None:
        running = {stage[0] for stage in stages}
        for number in self._shown.keys() - running:
            self._shown.pop(number).close()
        for number, name, done, total in stages:
            # A stage gets its bar at the second look, so that short ones do not flicker.
            if number in self._seen and number not in self._shown:
                self._shown[number] = _new_bar(name, total)
            if (bar := self._shown.get(number)) is not None:
                # An iterative solver's total is only an estimate.
                bar.update(min(done, total) - bar.n)
        self._seen = running


def _new_bar(name: str, total: int) -> Any:
    from tqdm.auto import tqdm

    style = "{l_bar}{bar}| {elapsed}" if total else "{desc} {elapsed}"
    return tqdm(desc=name, total=total or None, leave=False, bar_format=style, miniters=0)


def job_settings() -> tuple[int, int | None, _Bars | None]:
    """What the native module asks for before each job. 0 threads is one per core."""
    config = get_config()
    threads, memory, progress = config["threads"], config["memory"], config["progress"]
    if threads is None:
        text = os.environ.get("RAYON_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        threads = int(text) if text.isdecimal() else 0
    if progress is None:
        progress = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
    return threads, None if memory is None else int(memory), _Bars() if progress else None
