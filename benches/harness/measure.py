"""Runs the two sides of a job, each in a process of its own."""

import ctypes
import gc
import logging
import multiprocessing
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_predict

import xifold

from . import THREADS
from .job import Call, Folders, Inputs, Job, Missing, Timed

STATUS = Path("/proc/self/status")


@dataclass
class Result:
    """What is known of a job. Times are in seconds and memory in bytes."""

    setting: str
    items: int | None = None
    seconds: float | None = None
    one_thread: float | None = None
    memory: int | None = None
    peer_seconds: float | None = None
    peer_memory: int | None = None
    # What the peer really ran, if its time is extrapolated.
    peer_part: str | None = None
    difference: float | None = None
    score: float | None = None
    peer_score: float | None = None
    missing: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds / self.seconds if self.peer_seconds and self.seconds else None

    @property
    def speedup(self) -> float | None:
        return self.one_thread / self.seconds if self.one_thread and self.seconds else None


def _resident(key: str) -> int:
    return 1024 * int(STATUS.read_text().split(f"{key}:")[1].split()[0])


def _once(call: Call) -> Timed:
    start = time.perf_counter()
    result = call()
    return result if isinstance(result, Timed) else Timed(time.perf_counter() - start, result)


def _first(call: Call) -> tuple[Timed, int | None]:
    """One run, and on Linux how far it raised the process's memory."""
    # A peer that makes many objects should not pay for the collector's visits to the harness's.
    gc.freeze()
    if not STATUS.exists():
        return _once(call), None
    # Otherwise the call would reuse, unseen, what loading the data has freed.
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _resident("VmRSS"), time.perf_counter()
    result = call()
    if isinstance(result, Timed):
        return result, None
    return Timed(time.perf_counter() - start, result), _resident("VmHWM") - before


def _enough(times: list[float], memory: int | None) -> bool:
    """A first run pays for fresh pages, so it stands alone only if it is long for its memory."""
    if len(times) < 2:
        return sum(times) > max(4, 6e-9 * (memory or 0))
    return len(times) >= 25 or sum(times) > 0.6


def _inputs(job: Job, folders: Folders) -> Inputs:
    inputs = job.data.load(folders)
    inputs.model = job.setup and _compiled(job.setup, inputs)()
    return inputs


def _compiled(source: str, inputs: Inputs) -> Call:
    code = compile(source, "a job", "eval")
    names = {"xifold": xifold, "cross_val_predict": cross_val_predict, **vars(inputs)}
    return lambda: eval(code, names)


def _ours(job: Job, folders: Folders) -> tuple[dict[str, Any], Any]:
    inputs = _inputs(job, folders)
    call = _compiled(job.call, inputs)
    (seconds, result), memory = _first(call)
    items = len(result if inputs.X is None else inputs.X)
    if job.peer and job.peer.sample:
        inputs = inputs.sample(job.peer.sample)
        result = _compiled(job.call, inputs)()
    values = job.values and np.array(job.values(result, inputs), dtype=float)
    del result
    times: dict[int, list[float]] = {THREADS: [seconds], 1: []}
    # In turns, so that a change in the machine's pace falls on both.
    while wanting := [it for it in (1, THREADS) if not _enough(times[it], memory)]:
        for threads in wanting:
            with xifold.config_context(threads=threads):
                times[threads].append(_once(call).seconds)
    best = {"seconds": min(times[THREADS]), "one_thread": min(times[1])}
    return {"items": items, "memory": memory, **best}, values


def _theirs(job: Job, folders: Folders) -> tuple[dict[str, Any], Any]:
    assert job.peer
    peer, inputs = job.peer, _inputs(job, folders)
    share, part = peer.share, f"{peer.share:.0%} of the work" if peer.share < 1 else None
    if peer.sample:
        whole, inputs = peer.work(inputs), inputs.sample(peer.sample)
        share, part = peer.work(inputs) / whole, f"{peer.sample:,} items"
    call = peer.prepare(inputs)
    (seconds, result), memory = _first(call)
    values, times = np.array(peer.values(result, inputs), dtype=float), [seconds]
    del result
    while not _enough(times, memory):
        times.append(_once(call).seconds)
    memory = None if peer.sample else memory
    return {"peer_seconds": min(times) / share, "peer_memory": memory, "peer_part": part}, values


Side = Callable[[Job, Folders], tuple[dict[str, Any], Any]]
# Jobs hold closures, which cannot be pickled, so a forked process finds its work here.
_work: list[tuple[Side, Job, Folders]] = []


def _do_work() -> tuple[dict[str, Any], Any]:
    side, job, folders = _work[-1]
    # Remarks that the page's text already covers.
    warnings.filterwarnings("ignore", "left out as they define|Liblinear failed|changing format")
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    return side(job, folders)


def _apart(side: Side, job: Job, folders: Folders, result: Result) -> Any:
    """Adds a side's figures, or the reason that it has none, to `result`. Returns its values."""
    _work.append((side, job, folders))
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            figures, values = process.submit(_do_work).result()
        vars(result).update(figures)
        return values
    except Missing as error:
        result.missing.append(str(error))
    except ModuleNotFoundError as error:
        result.missing.append(f"{error.name} is not installed")
    except Exception as error:
        who = job.peer.name if job.peer and side is _theirs else "xifold"
        result.faults.append(f"{who} failed with {error!r}")
    finally:
        _work.pop()
    return None


def difference(ours: Any, theirs: Any) -> float:
    if ours.shape != theirs.shape:
        return float("inf")
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def measure(job: Job, folders: Folders, setting: str) -> Result:
    result = Result(setting)
    ours = _apart(_ours, job, folders, result)
    theirs = _apart(_theirs, job, folders, result) if job.peer and result.seconds else None
    if job.score:
        result.score, result.peer_score = (it if it is None else float(it) for it in (ours, theirs))
    elif theirs is not None:
        found = difference(ours, theirs)
        result.difference = found if np.isfinite(found) else None
        if not found <= job.tolerance:
            result.faults.append(f"the values differ by {found:.1e}, over {job.tolerance:.0e}")
    return result
