"""Times Gram matrices by xifold and by its peers, and checks that their sums agree.

    cargo build --release -p gram-bench
    python benches/peers/kernels.py DATASETS [FILTER ...]

A job runs if its "data kernel" contains any filter. Both sides start from loaded data, end with
the whole float64 matrix in memory, and may use every core. Slow peers run on a random sample, and
their time, marked ~, is scaled by the number of pairs.
"""

import gzip
import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

Matrix = NDArray[np.float64]
BENCH = Path(__file__).parents[2] / "target/release/gram-bench"


def spectrum(strings: list[str]) -> Matrix:
    counter = CountVectorizer(analyzer=five_mers, dtype=np.float64)
    counts = counter.fit_transform(strings)
    return np.asarray((counts @ counts.T).toarray())


def five_mers(string: str) -> list[str]:
    # The built-in character analyzer would merge runs of spaces.
    return [string[at : at + 5] for at in range(len(string) - 4)]


def mismatch(strings: list[str]) -> Matrix:
    """(5, 1) on DNA of one length, through dense features."""
    letters = np.frombuffer("".join(strings).encode(), np.uint8).reshape(len(strings), -1)
    digits = np.searchsorted(np.frombuffer(b"ACGT", np.uint8), letters)
    codes = np.lib.stride_tricks.sliding_window_view(digits, 5, axis=1) @ 4 ** np.arange(5)
    cells = (codes + 1024 * np.arange(len(strings))[:, None]).ravel()
    counts = np.bincount(cells, minlength=1024 * len(strings)).reshape(-1, 1024)
    kmers = np.array(list(itertools.product(range(4), repeat=5)), np.uint8)
    near = (kmers[:, None] != kmers[None]).sum(axis=2) <= 1
    features = counts.astype(np.float64) @ near.astype(np.float64)
    return np.asarray(features @ features.T)


def gapped(strings: list[str]) -> Matrix:
    from gkmsvm import one_hot_encode
    from gkmsvm.gram import compute_gram
    from gkmsvm.kernels.direct import DirectGkmKernel

    kernel = DirectGkmKernel(10, 6, normalize=False, include_rc=False)
    return np.asarray(compute_gram(kernel, np.stack([one_hot_encode(it) for it in strings])))


def subsequence(longest: int, strings: list[str]) -> Matrix:
    from strkernels import SubsequenceStringKernel

    kernel = SubsequenceStringKernel(normalizer=None, maxlen=longest, ssk_lambda=0.5)
    return np.asarray(kernel(strings, strings))


def weighted_degree(strings: list[str]) -> Matrix:
    from strkernels import WeightedDegreeStringKernel

    return np.asarray(WeightedDegreeStringKernel(normalizer=None, degree=8)(strings, strings))


def up_to(longest: int) -> str:
    """strkernels adds up the subsequence kernels of all lengths."""
    return f"sum({','.join(f'subsequence(n={n})' for n in range(1, longest + 1))})"


@dataclass
class Job:
    data: str
    kernel: str
    peer: Callable[[list[str]], Matrix]
    sample: int | None = None
    runs: int = 1


JOBS = [
    *(Job(data, "spectrum(k=5)", spectrum, runs=3) for data in ("dna", "scop", "sms")),
    Job("dna", "mismatch(k=5,m=1)", mismatch, runs=3),
    Job("dna", "gapped(g=10,m=4)", gapped),
    Job("dna", up_to(5), partial(subsequence, 5), 200),
    Job("scop", up_to(3), partial(subsequence, 3), 150),
    Job("sms", up_to(3), partial(subsequence, 3), 300),
    *(
        Job(data, "weighted_degree(degree=8)", weighted_degree, 2000)
        for data in ("dna", "scop", "sms")
    ),
]
TREES = {
    "questions": "trec-questions-constituency/NUM_train.dat.gz",
    "inex2005": "inex2005/inex05.train.elastic.tree.gz",
}


def lines(path: Path) -> list[str]:
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.strip() for line in raw.decode().split("\n") if line.strip()]


def load(datasets: Path, name: str) -> list[str]:
    if name == "sms":
        # strkernels compares bytes.
        rows = lines(datasets / "sms-spam/SMSSpamCollection.tsv.gz")
        texts = (row.split("\t")[1].encode("ascii", "replace").decode() for row in rows)
        return [text.replace('"', "'") for text in texts]
    folder = datasets / {"dna": "dna-ep300", "scop": "protein-scop-1.1"}[name]
    every = (line for path in sorted(folder.glob("*.fasta*")) for line in lines(path))
    return [line.upper() for line in every if not line.startswith(">")]


def bench(path: Path, kernel: str, runs: int) -> tuple[float, float]:
    seconds, total = subprocess.check_output([BENCH, path, kernel, str(runs)]).split()
    return float(seconds), float(total)


def ours(strings: list[str], kernel: str, timed: bool) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "strings.tsv"
        path.write_text("\n".join(["text", *strings]))
        first = bench(path, kernel, 1)
        return min(first, bench(path, kernel, 2)) if timed and first[0] < 3 else first


def report(name: str, our: float, their: float, sums: tuple[float, float], mark: str = "") -> None:
    if not np.isclose(*sums, rtol=1e-9):
        sys.exit(f"{name}: the sums differ: {sums}")
    print(f"{name}\t{our:.3f} s\t{mark}{their:.2f} s\t{their / our:.1f}x", flush=True)


def time_strings(datasets: Path, job: Job) -> None:
    strings = load(datasets, job.data)
    sample = random.Random(1).sample(strings, job.sample) if job.sample else strings
    job.peer(strings[:50])  # imports and just-in-time compilation
    best = np.inf
    for _ in range(job.runs):
        start = time.perf_counter()
        matrix = job.peer(sample)
        best = min(best, time.perf_counter() - start)
    seconds, total = ours(strings, job.kernel, timed=True)
    if job.sample:
        total = ours(sample, job.kernel, timed=False)[1]
        best *= (len(strings) / len(sample)) ** 2
    sums = (total, float(matrix.sum()))
    report(f"{job.data} {job.kernel}", seconds, best, sums, "~" if job.sample else "")


def main() -> None:
    datasets, filters = Path(sys.argv[1]), sys.argv[2:] or [""]
    for (data, path), kernel in itertools.product(TREES.items(), ("sst(leaves=false)", "ptk")):
        if any(word in f"{data} {kernel}" for word in filters):
            runs = 2 if kernel == "ptk" else 5
            our, our_sum = bench(datasets / path, kernel, runs)
            their, their_sum = bench(datasets / path, f"pairwise-{kernel[:3]}", runs)
            report(f"{data} {kernel}", our, their, (our_sum, their_sum))
    for job in JOBS:
        if any(word in f"{job.data} {job.kernel}" for word in filters):
            time_strings(datasets, job)


if __name__ == "__main__":
    main()
