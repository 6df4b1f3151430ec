"""Times a step of expectation-maximisation, by xifold and by hmmlearn.

    cargo build --release -p em-bench
    python benches/peers/hmm.py DATASETS

Both sides start from data in memory and update every parameter. xifold's time includes its random
start and its last likelihood; hmmlearn is handed its start, and its steps alone are timed.
"""

import gzip
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from numpy.typing import NDArray

BENCH = Path(__file__).parents[2] / "target/release/em-bench"
DNA = "dna-ep300/EP300.train.fasta.gz"
SERIES = "japanese-vowels/JapaneseVowels_TRAIN.ts.gz"
LONG_SERIES = "character-trajectories/CharacterTrajectories_TRAIN.ts.gz"
TREES = "inex2005/inex05.train.elastic.tree.gz"
OUR_STEPS, THEIR_STEPS = 10, 2


def load(path: Path) -> list[NDArray[Any]]:
    """A row per step, for each item of a FASTA or .ts file."""
    text = gzip.decompress(path.read_bytes()).decode()
    if text.startswith(">"):
        reads = ["".join(record.splitlines()[1:]).upper() for record in text.split(">")[1:]]
        return [np.array([["ACGTN".index(base)] for base in read]) for read in reads]
    cases = [line.split(":")[:-1] for line in text.split("@data")[1].split()]
    return [np.array([channel.split(",") for channel in case], dtype=float).T for case in cases]


def theirs(items: list[NDArray[Any]], states: int, covariance: str) -> float:
    steps, random = np.concatenate(items), np.random.default_rng(0)
    shared = {"n_iter": THEIR_STEPS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    if steps.dtype == float:
        model = GaussianHMM(states, covariance_type=covariance, **shared)
        model.means_ = random.choice(steps, states, replace=False)
        variances = steps.var(axis=0)
        model.covars_ = np.array(
            [np.diag(variances) if covariance == "full" else variances] * states
        )
    else:
        model = CategoricalHMM(states, **shared)
        model.emissionprob_ = random.dirichlet(np.ones(steps.max() + 1), states)
    model.startprob_ = random.dirichlet(np.ones(states))
    model.transmat_ = random.dirichlet(np.ones(states), states)
    start = time.perf_counter()
    model.fit(steps, [len(item) for item in items])
    return float((time.perf_counter() - start) / model.monitor_.iter)


def ours(path: Path, kind: str, states: int, covariance: str, threads: int = 0) -> float:
    command = [str(BENCH), str(path), kind, str(states), covariance, str(OUR_STEPS)]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}
    return float(subprocess.check_output(command, env=environment))


def main() -> None:
    datasets = Path(sys.argv[1])
    print("| data | emissions | states | hmmlearn, ms | xifold, ms | ratio | on one thread |")
    gaussian = [(name, shape) for name in (SERIES, LONG_SERIES) for shape in ("diag", "full")]
    for name, emissions in [(DNA, "categorical"), *gaussian]:
        path = datasets / name
        items = load(path)
        for states in (8, 32):
            peer = theirs(items, states, emissions)
            every, one = (ours(path, "hmm", states, emissions, threads) for threads in (0, 1))
            print(
                f"| {path.parent.name} | {emissions} | {states} | {1e3 * peer:.1f} "
                f"| {1e3 * every:.2f} | {peer / every:.0f} | {peer / one:.0f} |"
            )
    for kind in ("top_down", "bottom_up"):
        print(
            f"INEX 2005, {kind}, 8 states: {1e3 * ours(datasets / TREES, kind, 8, 'diag'):.2f} ms"
        )


if __name__ == "__main__":
    main()
