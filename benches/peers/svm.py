"""Times 7 values of C x 10 folds on a 4,000-item Gram matrix, by xifold and by scikit-learn.

    cargo build --release -p svm-bench
    python benches/peers/svm.py DATASETS [nci1] [ep300]

Both sides start from the matrix in memory, use the same folds and the tolerance 0.001, and end with
the held-out accuracies. Both run on every core. scikit-learn's folds are cut out once for all C.
"""

import gzip
import io
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

Matrix = NDArray[np.float64]
Numbers = NDArray[np.int64]
BENCH = Path(__file__).parents[2] / "target/release/svm-bench"
COSTS = [0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
ITEMS, FOLDS = 4000, 10


def cosines(features: list[list[str]]) -> Matrix:
    counts = normalize(CountVectorizer(analyzer=list, dtype=np.float64).fit_transform(features))
    return np.asarray((counts @ counts.T).toarray())


def nci1(datasets: Path) -> tuple[Matrix, Numbers]:
    """The normalised Weisfeiler-Lehman kernel, h = 5, of a random 4,000 molecules."""
    with zipfile.ZipFile(datasets / "NCI1/NCI1.zip") as archive:
        edges, owners, colours, classes = (
            np.loadtxt(io.BytesIO(archive.read(f"NCI1/NCI1_{part}.txt")), int, delimiter=",")
            for part in ["A", "graph_indicator", "node_labels", "graph_labels"]
        )
    neighbours: list[list[int]] = [[] for _ in owners]
    for start, end in (edges - 1).tolist():
        neighbours[start].append(end)
    features: list[list[str]] = [[] for _ in classes]
    current: list[int] = colours.tolist()
    for level in range(6):
        for owner, colour in zip(owners.tolist(), current, strict=True):
            features[owner - 1].append(f"{level}:{colour}")
        known: dict[tuple[int, ...], int] = {}
        current = [
            known.setdefault((own, *sorted(current[at] for at in others)), len(known))
            for own, others in zip(current, neighbours, strict=True)
        ]
    kept = np.sort(np.random.default_rng(0).permutation(len(classes))[:ITEMS])
    return cosines([features[at] for at in kept]), classes[kept]


def ep300(datasets: Path) -> tuple[Matrix, Numbers]:
    """The normalised 5-spectrum kernel of both splits."""
    files = [datasets / f"dna-ep300/EP300.{split}.fasta.gz" for split in ["train", "test"]]
    lines = [line for file in files for line in gzip.decompress(file.read_bytes()).decode().split()]
    reads = [read.upper() for read in lines[1::2]]
    features = [[read[at : at + 5] for at in range(len(read) - 4)] for read in reads]
    return cosines(features), np.unique(lines[::2], return_inverse=True)[1]


def peer(gram: Matrix, classes: Numbers, folds: Numbers) -> tuple[float, Matrix]:
    def right_in(fold: int) -> list[int]:
        train, test = folds != fold, folds == fold
        inside, across = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        models = (SVC(C=c, kernel="precomputed").fit(inside, classes[train]) for c in COSTS)
        return [int((model.predict(across) == classes[test]).sum()) for model in models]

    start = time.perf_counter()
    with ThreadPoolExecutor(cpu_count()) as pool:
        right = np.sum(list(pool.map(right_in, range(FOLDS))), axis=0)
    return time.perf_counter() - start, right / len(classes)


def ours(gram: Matrix, classes: Numbers, folds: Numbers) -> tuple[float, Matrix]:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/gram.npy", f"{folder}/items.npy"]
        np.save(files[0], gram)
        np.save(files[1], np.column_stack([classes, folds]).astype(np.float64))
        output = subprocess.check_output([str(BENCH), *files, *map(str, COSTS)], text=True)
    seconds, *accuracies = map(float, output.split())
    return seconds, np.array(accuracies)


def main() -> None:
    jobs = {"nci1": nci1, "ep300": ep300}
    for name in sys.argv[2:] or jobs:
        gram, classes = jobs[name](Path(sys.argv[1]))
        folds = np.zeros_like(classes)
        splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        for fold, (_, held_out) in enumerate(splitter.split(classes, classes)):
            folds[held_out] = fold
        results = {"xifold": ours(gram, classes, folds), "scikit-learn": peer(gram, classes, folds)}
        for side, (seconds, accuracies) in results.items():
            print(f"{name:6} {side:13} {seconds:6.2f} s ", *(f"{it:.2%}" for it in accuracies))
        print(f"{name:6} {results['scikit-learn'][0] / results['xifold'][0]:.1f} times as fast")


if __name__ == "__main__":
    main()
