"""Runs the chosen jobs, stores their figures beside the others' and writes the page."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import distributions
from pathlib import Path

import xifold

from . import page
from .job import Folders, Job
from .jobs import JOBS
from .measure import Result, measure

BENCHES = Path(__file__).parents[1]
RESULTS = BENCHES / "results.jsonl"


def setting() -> str:
    """The processor, and the versions of the compiler and of the peers that are installed."""
    cpu = Path("/proc/cpuinfo")
    facts = cpu.read_text() if cpu.exists() else ""
    names = [line.split(": ")[1] for line in facts.splitlines() if line.startswith("model name")]
    processor = (names[0] if names else platform.machine()) + " with AVX-512" * ("avx512f" in facts)
    rust = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    named = (BENCHES / "requirements.txt").read_text().split("\n\n")[0].splitlines()[1:]
    installed = {it.name.lower().replace("_", "-"): it.version for it in distributions()}
    peers = [line.split("==")[0] for line in named]
    versions = [f"{it} {installed[it.lower()]}" for it in peers if it.lower() in installed]
    software = ", ".join([f"Rust {rust}", f"Python {platform.python_version()}", *versions])
    return f"{processor} ({os.cpu_count()} cores), {platform.system()}, {software}"


def stored() -> dict[str, Result]:
    rows = map(json.loads, RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else [])
    return {row.pop("job"): Result(**row) for row in rows}


def store(results: dict[str, Result]) -> None:
    """Figures of jobs that have left the table are dropped."""
    results = {job.name: results[job.name] for job in JOBS if job.name in results}
    rows = (json.dumps({"job": name, **vars(result)}) + "\n" for name, result in results.items())
    RESULTS.write_text("".join(rows), "utf-8")
    page.write(BENCHES.parent / "docs", results)


def chosen(filters: list[str], slow: bool) -> list[Job]:
    if unknown := [word for word in filters if not any(word in job.name for job in JOBS)]:
        sys.exit(f"no job has {unknown[0]!r} in its name; --list shows the names")
    matching = [job for job in JOBS if any(word in job.name for word in filters or [""])]
    left = [job.name for job in matching if job.slow and not slow and job.name not in filters]
    if left:
        print(f"left for --slow: {', '.join(left)}")
    return [job for job in matching if job.name not in left]


def line(job: Job, result: Result) -> str:
    parts = [page.duration(result.seconds)] if result.seconds else []
    parts += [f"{result.speedup:.2f}× on two threads"] if result.speedup else []
    parts += [f"{job.score} {result.score:.4f}"] if result.score else []
    parts += (
        [f"{page.ratio(result)} {job.peer.name}"]
        if job.peer and result.difference is not None
        else []
    )
    parts += [f"NOT RUN: {it}" for it in result.missing] + [f"FAILED: {it}" for it in result.faults]
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description="See `cargo xtask bench --help`.")
    parser.add_argument("--datasets", type=Path, required=True)
    parser.add_argument("--target", type=Path, required=True)
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("filters", nargs="*")
    given = parser.parse_args()
    jobs = chosen(given.filters, given.slow or given.list)
    if given.list:
        return print(*(job.name + " (slow)" * job.slow for job in jobs), sep="\n")
    xifold.set_config(progress=False)
    folders, here, results = Folders(given.datasets, given.target), setting(), stored()
    for job in jobs:
        start = time.perf_counter()
        result = results[job.name] = measure(job, folders, here)
        store(results)
        print(
            f"[{time.perf_counter() - start:3.0f} s] {job.name:27} {line(job, result)}", flush=True
        )
    if failed := [job.name for job in jobs if results[job.name].faults]:
        sys.exit(f"failed: {', '.join(failed)}")
    return None


if __name__ == "__main__":
    main()
