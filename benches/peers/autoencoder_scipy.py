"""The autoencoder's SVD with SciPy: build the sparse data matrix, then call PROPACK.

Usage: autoencoder_scipy.py piano-roll|inex|brackets FILE P

Prints one JSON object with the seconds spent building and solving, and the singular values.
The matrix has a row per node and only the columns that occur. Piano rolls use the training split.
"""

import gzip
import json
import re
import sys
import time
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds


def read_text(path: Path) -> str:
    """Return the file's text, gzipped or not."""
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def piano_roll_matrix(text: str) -> csr_array:
    """Build row t from the notes of steps t, t - 1, ... with a column per (lag, key)."""
    keys, lowest = 88, 21
    indices, lengths = [], []
    for piece in json.loads(text)["train"]:
        steps = np.array([t for t, notes in enumerate(piece) for _ in notes], dtype=np.int32)
        notes = np.array([note - lowest for chord in piece for note in chord], dtype=np.int32)
        at_step_zero = notes - steps * keys
        heard = np.cumsum([len(chord) for chord in piece])
        indices += [at_step_zero[:count] + t * keys for t, count in enumerate(heard)]
        lengths.append(heard)
    columns = np.concatenate(indices)
    del indices
    occurs = np.zeros(columns.max() + 1, dtype=bool)
    occurs[columns] = True
    columns = (np.cumsum(occurs, dtype=np.int32) - 1)[columns]
    bounds = np.concatenate([[0], np.cumsum(np.concatenate(lengths))]).astype(np.int32)
    return csr_array((np.ones(len(columns)), columns, bounds))


def tree_matrix(text: str) -> csr_array:
    """Build a row per node of bracketed trees, with a column per (route, label)."""
    numbers: dict[str | tuple[int, int], int] = {}
    indices: list[int] = []
    bounds = [0]
    open_nodes: list[tuple[list[int], int]] = []

    def close(row: list[int]) -> None:
        indices.extend(row)
        bounds.append(len(indices))
        if open_nodes:
            above, position = open_nodes.pop()
            above += [numbers.setdefault((position, column), len(numbers)) for column in row]
            open_nodes.append((above, position + 1))

    for token in re.findall(r"\([^() \n]+|\)|[^() \n]+", text):
        if token == ")":
            close(open_nodes.pop()[0])
        elif token.startswith("("):
            open_nodes.append(([numbers.setdefault(token[1:], len(numbers))], 0))
        else:
            close([numbers.setdefault(token, len(numbers))])
    arrays = np.ones(len(indices)), np.array(indices, np.int32), np.array(bounds, np.int32)
    return csr_array(arrays)


def inex_as_brackets(text: str) -> str:
    """Rewrite `CLASS:LABEL(child ...)` as `(LABEL child ...)`."""
    trees = re.sub(r"^\d+:", "", text, flags=re.MULTILINE).replace("$", "")
    return re.sub(r"(\d+)\(", r"(\1 ", trees)


def main() -> None:
    """Time the two steps and print the result."""
    kind, path, dimension = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    start = time.perf_counter()
    text = read_text(path)
    if kind == "piano-roll":
        matrix = piano_roll_matrix(text)
    else:
        matrix = tree_matrix(inex_as_brackets(text) if kind == "inex" else text)
    built = time.perf_counter()
    _, values, _ = svds(matrix, k=dimension, solver="propack", rng=0)
    solved = time.perf_counter()
    result = {
        "shape": matrix.shape,
        "build_seconds": built - start,
        "solve_seconds": solved - built,
        "singular_values": sorted(values.tolist(), reverse=True),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
