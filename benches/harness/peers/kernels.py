"""Gram matrices and features. A matrix is compared by the sums of its rows."""

import itertools
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from ..job import Call, Inputs, Peer, Timed


def row_sums(matrix: Any, inputs: Inputs) -> Any:
    return matrix.sum(axis=1)


def squared_norms(features: Any, inputs: Inputs) -> Any:
    """The order of the columns differs between the sides."""
    return [features.shape[1], *np.ravel(features.multiply(features).sum(axis=1))]


def counter(k: int) -> Any:
    # Faster than the built-in character analyzer, which would also merge runs of spaces.
    def k_mers(text: str) -> list[str]:
        return [text[at : at + k] for at in range(len(text) - k + 1)]

    return CountVectorizer(analyzer=k_mers, dtype=np.float64)


def on_strings(name: str, compute: Callable[[list[str]], Any], values: Any = row_sums) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        strings = list(inputs.X)
        compute(strings[:20])  # imports and just-in-time compilation
        return lambda: compute(strings)

    return Peer(name, prepare, values)


def _spectrum(strings: list[str]) -> Any:
    counts = counter(5).fit_transform(strings)
    # Dense rows are the faster where there are few k-mers.
    if counts.shape[1] <= 1024:
        counts = counts.toarray()
        return counts @ counts.T
    return (counts @ counts.T).toarray()


def _mismatch(strings: list[str]) -> Any:
    """(5, 1) on DNA of one length, through dense features."""
    letters = np.frombuffer("".join(strings).encode(), np.uint8).reshape(len(strings), -1)
    digits = np.searchsorted(np.frombuffer(b"ACGT", np.uint8), letters)
    codes = np.lib.stride_tricks.sliding_window_view(digits, 5, axis=1) @ 4 ** np.arange(5)
    cells = (codes + 1024 * np.arange(len(strings))[:, None]).ravel()
    counts = np.bincount(cells, minlength=1024 * len(strings)).reshape(-1, 1024)
    k_mers = np.array(list(itertools.product(range(4), repeat=5)), np.uint8)
    near = (k_mers[:, None] != k_mers[None]).sum(axis=2) <= 1
    features = counts.astype(np.float64) @ near.astype(np.float64)
    return features @ features.T


def _gapped(strings: list[str]) -> Any:
    from gkmsvm import one_hot_encode
    from gkmsvm.gram import compute_gram
    from gkmsvm.kernels.direct import DirectGkmKernel

    kernel = DirectGkmKernel(10, 6, normalize=False, include_rc=False)
    return np.asarray(compute_gram(kernel, np.stack([one_hot_encode(it) for it in strings])))


def _subsequence(strings: list[str]) -> Any:
    from strkernels import SubsequenceStringKernel

    return SubsequenceStringKernel(normalizer=None, maxlen=3, ssk_lambda=0.5)(strings, strings)


def _weighted_degree(strings: list[str]) -> Any:
    from strkernels import WeightedDegreeStringKernel

    return WeightedDegreeStringKernel(normalizer=None, degree=8)(strings, strings)


def counts(k: int) -> Peer:
    return on_strings("scikit-learn", lambda it: counter(k).fit_transform(it), squared_norms)


SPECTRUM = on_strings("scikit-learn", _spectrum)
MISMATCH = on_strings("NumPy", _mismatch)
GAPPED = on_strings("gkmsvm-lite", _gapped)
SUBSEQUENCE = on_strings("strkernels", _subsequence)
WEIGHTED_DEGREE = on_strings("strkernels", _weighted_degree)


def pairwise(kernel: str) -> Peer:
    def run(inputs: Inputs) -> Timed:
        command = [str(inputs.folders.target / "release/pairwise"), kernel, inputs.path]
        seconds, *sums = map(float, subprocess.check_output(command).split())
        return Timed(seconds, sums)

    return Peer("pair at a time", lambda inputs: lambda: run(inputs))


def node_pairs(inputs: Inputs) -> float:
    return float((inputs.X.sizes**2).sum())


def grakel(name: str, values: Any = row_sums, **options: Any) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        from grakel import Graph, kernels

        plain = []
        for graph in inputs.X:
            # Given as edges or as lists of neighbours, isolated nodes are lost or fail.
            neighbors: dict[int, dict[int, float]] = {at: {} for at in range(len(graph.nodes))}
            for one, other, *_ in graph.edges:
                neighbors[one][other] = neighbors[other][one] = 1.0
            plain.append((neighbors, dict(enumerate(graph.nodes))))

        # A Graph keeps its shortest paths, so each run gets new ones.
        def run() -> Any:
            graphs = [Graph(*it, graph_format="dictionary") for it in plain]
            return getattr(kernels, name)(**options).fit_transform(graphs)

        return run

    return Peer("GraKeL", prepare, values)


def walk_sums(matrix: Any, inputs: Inputs) -> Any:
    """GraKeL also counts the pairs of nodes whose labels differ."""
    labels = CountVectorizer(analyzer=lambda graph: graph.nodes).fit_transform(inputs.X).toarray()
    unlike = np.outer(inputs.X.sizes, inputs.X.sizes) - labels @ labels.T
    return (matrix - unlike).sum(axis=1)
