"""Times the whole `xifold fit` command beside SciPy, and compares their singular values.

    cargo build --release
    python benches/peers/autoencoder.py DATASETS [FILTER ...]

A job runs if its name contains any filter. Both sides may use every core. Ours is the median of
three runs of the whole process. SciPy's time leaves out starting Python and, for trees, building
the matrix. The `long` job has no peer: it times one generated series at two lengths.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

XIFOLD = Path(__file__).parents[2] / "target/release/xifold"
SCIPY = Path(__file__).with_name("autoencoder_scipy.py")
JOBS = [
    ("JSB Chorales", "piano-roll", "piano-rolls/jsb-chorales.json.gz", 250),
    ("Nottingham", "piano-roll", "piano-rolls/nottingham.json.gz", 100),
    ("Piano-midi", "piano-roll", "piano-rolls/piano-midi.json.gz", 100),
    ("INEX 2005", "inex", "inex2005/inex05.train.elastic.tree.gz", 256),
    ("sentiment treebank", "brackets", "stanford-sentiment-treebank/train.txt.gz", 256),
]


def measure(*command: object) -> tuple[float, float, dict[str, Any]]:
    """Return a command's seconds, its peak megabytes and the JSON that it prints."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000, json.loads(output)


def fit(folder: Path, *arguments: object) -> tuple[float, float, dict[str, Any]]:
    """Measure `xifold fit` three times."""
    runs = [measure(XIFOLD, "fit", *arguments, "--json", "-o", folder / "model") for _ in range(3)]
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs), runs[0][2]


def compare(name: str, kind: str, path: Path, dimension: int, folder: Path) -> None:
    """Print one row of the comparison."""
    split = ["--split", "train"] if kind == "piano-roll" else []
    seconds, megabytes, ours = fit(folder, path, "-p", dimension, *split)
    _, peer_megabytes, peer = measure(sys.executable, SCIPY, kind, path, dimension)
    peer_seconds = peer["solve_seconds"] + (peer["build_seconds"] if split else 0)
    error = np.abs(np.divide(ours["singular_values"], peer["singular_values"]) - 1).max()
    print(
        f"| {name} | {dimension} | {seconds:.2f} s, {megabytes:.0f} MB"
        f" | {peer_seconds:.2f} s, {peer_megabytes:.0f} MB"
        f" | {peer_seconds / seconds:.1f}× | {error:.0e} |",
        flush=True,
    )


def long_series(folder: Path) -> None:
    """Time four noisy tones of one and of ten million steps."""
    for steps in (10**6, 10**7):
        tones = np.sin(np.arange(steps)[:, None] * [0.01, 0.03, 0.07, 0.2])
        noise = np.random.default_rng(0).normal(size=tones.shape)
        np.save(folder / "long.npy", (tones + noise)[None])
        del tones, noise
        seconds, _, _ = fit(folder, folder / "long.npy", "-p", 64, "--horizon", 512)
        print(f"long, {steps} steps: {seconds:.2f} s", flush=True)


def main() -> None:
    """Run the jobs that the arguments ask for."""
    datasets, filters = Path(sys.argv[1]), sys.argv[2:] or [""]
    print("| data | p | xifold | SciPy | ratio | values differ by |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, kind, file, dimension in JOBS:
            if any(word in name for word in filters):
                compare(name, kind, datasets / file, dimension, Path(folder))
        if any(word in "long" for word in filters):
            long_series(Path(folder))


if __name__ == "__main__":
    main()
