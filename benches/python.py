"""Times Python calls beside the Rust calls that they wrap, and the conversion of Python objects.

Usage: python benches/python.py [FILTER], with XIFOLD_DATA set, the package installed and
calls-bench built in release mode. Both sides run in turn, and each figure is the median.
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import xifold

DATASETS = Path(os.environ["XIFOLD_DATA"]) / "datasets"
RUST = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "release" / "calls-bench"
GENERATED = Path(tempfile.gettempdir()) / "xifold-generated.fa"
SETS: dict[str, tuple[str, dict[str, Any]]] = {
    "EP300": ("dna-ep300/EP300.train.fasta.gz", {"class_from_header": True}),
    "generated DNA": (str(GENERATED), {"class_from_header": True}),
    "INEX 2005": ("inex2005/inex05.train.elastic.tree.gz", {}),
    "MUTAG": ("MUTAG", {}),
    "NCI1": ("NCI1/NCI1.zip", {}),
    "Nottingham": ("piano-rolls/nottingham.json.gz", {"split": "train"}),
    "sentiment": ("stanford-sentiment-treebank/train.txt.gz", {}),
    "vowels": ("japanese-vowels/JapaneseVowels_TRAIN.ts.gz", {}),
}
JOBS = [
    ("gram", "normalize(gapped)", "EP300"),
    ("gram", "normalize(ptk)", "INEX 2005"),
    ("gram", "wl", "NCI1"),
    ("gram", "wl", "MUTAG"),
    ("features", "spectrum(k=6)", "EP300"),
    ("neighbors", "normalize(wl)", "NCI1"),
    ("fit", "100", "Nottingham"),
    ("transform", "100", "Nottingham"),
    ("transform", "64", "vowels"),
    ("train", "", "EP300"),
    ("train", "", "INEX 2005"),
    ("train", "normalize(spectrum(k=6))", "generated DNA"),
    ("predict", "", "INEX 2005"),
    ("hmm", "8", "EP300"),
]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    _result = call()
    return time.perf_counter() - start


def generate(count: int) -> None:
    """Random reads of 100 bases, every other one with a motif."""
    lines = np.frombuffer(b"ACGT", np.uint8)[
        np.random.default_rng(0).integers(4, size=(count, 104))
    ]
    lines[:, :3], lines[:, -1] = list(b">0\n"), ord("\n")
    lines[::2, 1], lines[::2, 50:58] = ord("1"), list(b"GATTACAG")
    lines.tofile(GENERATED)


def load(name: str) -> xifold.Dataset:
    if name == "generated DNA":
        generate(300_000)
    return xifold.load(DATASETS / SETS[name][0], **SETS[name][1])


def python_call(job: str, argument: str, X: Any, y: Any) -> Callable[[], object]:
    if job == "transform":
        encoder = xifold.Autoencoder(int(argument)).fit(X)
        return lambda: encoder.transform(X)
    if job == "predict":
        classifier = xifold.SVC().fit(X, y)
        return lambda: classifier.predict(X)
    calls: dict[str, Callable[[], object]] = {
        "gram": lambda: xifold.gram(X, kernel=argument),
        "features": lambda: xifold.features(X, argument),
        "neighbors": lambda: xifold.neighbors(X, kernel=argument),
        "fit": lambda: xifold.Autoencoder(int(argument)).fit(X),
        "train": lambda: xifold.SVC(argument or None).fit(X, y),
        "hmm": lambda: xifold.HMM(int(argument), max_iter=50, tol=0).fit(X),
    }
    return calls[job]


def compare(job: str, argument: str, name: str) -> None:
    data, options = load(name), dict(SETS[name][1])
    call = python_call(job, argument, data.items, data.targets)
    source = [DATASETS / SETS[name][0], options.pop("split", ""), json.dumps(options)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([RUST, job, argument, *source], **pipes) as rust:
        assert rust.stdin and rust.stdout
        turns: list[tuple[float, float]] = []
        while len(turns) < 3 or (len(turns) < 201 and sum(map(sum, turns)) < 2):
            print(file=rust.stdin, flush=True)
            turns.append((float(rust.stdout.readline()), seconds(call)))
    theirs, ours = (1000 * statistics.median(side) for side in zip(*turns, strict=True))
    print(f"| {job} {argument} | {name} | {theirs:.4g} | {ours:.4g} | {ours / theirs:.2f} |")


def as_networkx(graph: xifold.Graph) -> Any:
    import networkx

    result = networkx.Graph()
    result.add_nodes_from((at, {"label": label}) for at, label in enumerate(graph.nodes))
    result.add_edges_from(edge[:2] for edge in graph.edges)
    return result


def conversions() -> None:
    import nltk
    import pandas
    from rdkit import Chem, RDLogger

    RDLogger.logger().setLevel(RDLogger.CRITICAL)
    with gzip.open(DATASETS / SETS["sentiment"][0], "rt") as lines:
        trees = [nltk.Tree.fromstring(line) for line in lines]
    molecules = map(
        Chem.MolFromSmiles, pandas.read_csv(DATASETS / "BBBP/BBBP.csv")["SMILES"].dropna()
    )
    inputs = {
        "strings | EP300": list(load("EP300").items),
        "arrays | vowels": list(load("vowels").items),
        "nested tuples | sentiment": list(load("sentiment").items),
        "NLTK trees | sentiment": trees,
        "NetworkX graphs | NCI1": [as_networkx(graph) for graph in load("NCI1").items],
        "RDKit molecules | BBBP": [it for it in molecules if it is not None],
    }
    for name, X in inputs.items():
        nodes = xifold.as_items(X).sizes.sum()
        taken = statistics.median(seconds(partial(xifold.as_items, X)) for _ in range(5))
        print(f"| {name} | {len(X):,} | {nodes:,} | {1000 * taken:.3g} |")


if __name__ == "__main__":
    wanted = " ".join(sys.argv[1:])
    xifold.set_config(progress=False)
    for row in JOBS:
        if wanted in " ".join(row):
            compare(*row)
    if wanted in "conversions":
        conversions()
