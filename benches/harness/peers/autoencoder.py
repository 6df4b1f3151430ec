"""The autoencoder by SciPy's PROPACK on the explicit data matrix, and encoding by NumPy."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from ..job import Call, Inputs, Peer


def _steps(sequence: Any) -> Any:
    """A row per step. A piano roll comes as chords, and gets a column per key."""
    if isinstance(sequence, np.ndarray):
        return sequence
    keys = np.zeros((len(sequence), 88))
    for step, chord in zip(keys, sequence, strict=True):
        step[[int(note) - 21 for note in chord]] = 1
    return keys


def _sequence_matrix(sequences: list[Any]) -> Any:
    """Row t holds the steps t, t - 1, ..., with a column per (lag, channel) that occurs."""
    indices, values, lengths = [], [], []
    for steps in map(csr_array, map(_steps, sequences)):
        width = steps.shape[1]
        times = np.repeat(np.arange(steps.shape[0], dtype=np.int32), np.diff(steps.indptr))
        at_step_zero, heard = steps.indices - times * width, steps.indptr[1:]
        indices += [at_step_zero[:count] + t * width for t, count in enumerate(heard)]
        values += [steps.data[:count] for count in heard]
        lengths.append(heard)
    columns = np.concatenate(indices)
    del indices
    occurs = np.zeros(columns.max() + 1, dtype=bool)
    occurs[columns] = True
    columns = (np.cumsum(occurs, dtype=np.int32) - 1)[columns]
    bounds = np.concatenate([[0], np.cumsum(np.concatenate(lengths))]).astype(np.int32)
    return csr_array((np.concatenate(values), columns, bounds))


def _tree_matrix(trees: list[Any]) -> Any:
    """A row per node, and a column per (route, label) that occurs."""
    numbers: dict[object, int] = {}
    indices: list[int] = []
    bounds = [0]

    def add_rows(tree: Any) -> list[int]:
        label, *children = (tree,) if isinstance(tree, str) else tree
        row = [numbers.setdefault(label, len(numbers))]
        for position, child in enumerate(children):
            row += [numbers.setdefault((position, it), len(numbers)) for it in add_rows(child)]
        indices.extend(row)
        bounds.append(len(indices))
        return row

    for tree in trees:
        add_rows(tree)
    return csr_array((np.ones(len(indices)), np.array(indices, "i4"), np.array(bounds, "i4")))


def propack(dimension: int) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        items = list(inputs.X)
        matrix = (_tree_matrix if isinstance(items[0], tuple) else _sequence_matrix)(items)
        return lambda: svds(
            matrix, dimension, solver="propack", rng=0, return_singular_vectors="vh"
        )

    return Peer("SciPy", prepare, lambda found, _: np.sort(found[1])[::-1])


def _recurrence(inputs: Inputs) -> Call:
    """All sequences advance together, the longest first, by two matrix products a step."""
    A, B, lengths = inputs.model.A_, inputs.model.B_[0], inputs.X.sizes
    steps = np.concatenate([_steps(it) for it in inputs.X])
    starts = (np.cumsum(lengths) - lengths)[np.argsort(-lengths)]

    def run() -> Any:
        states, last = np.empty((len(steps), len(B))), np.zeros((len(lengths), len(B)))
        for t in range(lengths.max()):
            rows = starts[: np.count_nonzero(lengths > t)] + t
            states[rows] = last = steps[rows] @ A.T + last[: len(rows)] @ B.T
        return states

    return run


RECURRENCE = Peer("NumPy", _recurrence, lambda states, _: states.sum(axis=1))
