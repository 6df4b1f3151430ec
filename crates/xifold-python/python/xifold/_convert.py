"""Inputs as users hold them, to :class:`Items`. No library whose objects are read is imported."""

import ast
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from . import _xifold
from ._checks import choice, forget
from ._items import Graph, Items

_SCALARS = (Number, np.bool_)


def as_items(X: Any) -> Items:
    """Convert anything that the estimators take, which saves doing so in every call.

    - A string is a sequence of characters, and a list of strings one of tokens.
    - A row of numbers, or a dictionary of them, is a plain vector.
    - An array or sparse matrix of steps × channels is a time series.
    - A tuple ``(label, child, ...)``, an NLTK tree, an ``ast`` node or an XML element is a tree.
    - A NetworkX graph, an RDKit molecule or a :class:`Graph` is a graph.

    A dictionary of such collections, or a data frame that is not all numbers, gives items with
    several fields. :func:`trees`, :func:`molecules`, :func:`graphs`, :func:`tokens` and
    :func:`series` cover what cannot be told from the values.
    """
    return X if isinstance(X, Items) else Items(convert(X))


def convert(X: Any, estimator: Any = None, reset: bool = False) -> _xifold.Collection:
    """``X`` in native form. A matrix is also checked against what ``estimator`` was fitted on."""
    native = _unless_matrix(X)
    if native is not None:
        if reset:
            forget(estimator, "n_features_in_", "feature_names_in_")
            if (width := native.width()) is not None:
                estimator.n_features_in_ = width
        return native
    checks = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
    if estimator is None:
        matrix = check_array(X, **checks)
    else:
        matrix = validate_data(estimator, X, reset=reset, **checks)
    if scipy.sparse.issparse(matrix):
        return _sparse(matrix, [1] * matrix.shape[0])
    return _xifold.dense(np.require(matrix, requirements="A"), len(matrix))


def _unless_matrix(X: Any) -> _xifold.Collection | None:
    """None for a row of numbers per item, which is left to scikit-learn's own checks."""
    if isinstance(X, Items):
        return X._native
    if scipy.sparse.issparse(X):
        return None
    if hasattr(X, "columns"):
        if all(isinstance(cell, _SCALARS) for cell in np.asarray(X[:1]).flat):
            return None
        X = {name: X[name] for name in X.columns}
    if isinstance(X, Mapping):
        return _fields(X)
    if hasattr(X, "__array__"):
        array = np.asarray(X)
        if array.dtype.kind in "biufc" and array.ndim == 3:
            cube = check_array(array, dtype=np.float64, allow_nd=True, ensure_all_finite=False)
            steps = np.require(cube, requirements="A").reshape(
                len(cube) * cube.shape[1], cube.shape[2]
            )
            return _xifold.dense(steps, len(array))
        if array.dtype.kind in "biufc" or array.ndim == 0:
            return None
        is_column = array.shape[1:] == (1,) and _beyond_numbers(array.flat[:1])
        if array.ndim == 2 and not is_column and not any(isinstance(it, str) for it in array.flat):
            return None
        X = array[:, 0] if is_column else array
    items = _as_list(X)
    native = _listed(items)
    if native is None and not isinstance(X, list | tuple):
        # scikit-learn can read neither a column of vectors nor an iterator that is used up.
        return convert(items)
    return native


def _beyond_numbers(cells: Any) -> bool:
    return not all(isinstance(cell, _SCALARS) for cell in cells)


def _as_list(X: Any) -> list[Any]:
    if isinstance(X, str | bytes | os.PathLike):
        raise TypeError(
            f"expected a collection of items, found one {type(X).__name__}; "
            "put it in a list, or read a file with xifold.load"
        )
    if isinstance(getattr(X, "items", None), Items):
        raise TypeError("expected a collection of items, found a Dataset; pass its .items")
    if not isinstance(X, Iterable) or isinstance(X, set | frozenset) or _is_structure(X):
        raise TypeError(f"expected a list of items, found {type(X).__name__}")
    if hasattr(X, "columns"):
        raise TypeError("expected one column, found a data frame; choose one, or use .to_numpy()")
    if hasattr(X, "tolist"):
        X = X.tolist()
    return X if type(X) is list else list(X)


def _is_structure(item: Any) -> bool:
    if isinstance(item, list):
        return hasattr(item, "_label")
    marks = ("adjacency", "GetAtoms", "itertext")
    return isinstance(item, Graph | ast.AST) or any(hasattr(type(item), it) for it in marks)


def _tells_its_kind(item: Any) -> bool:
    is_missing = item is None or (isinstance(item, float) and item != item)
    return not is_missing and not (type(item) is list and not item)


def _listed(items: list[Any]) -> _xifold.Collection | None:
    if not items:
        raise ValueError("found 0 samples: there are no items, and at least 1 is required")
    first = next(filter(_tells_its_kind, items), items[0])
    if isinstance(first, str):
        return _xifold.texts(items)
    if hasattr(first, "GetAtoms"):
        return molecules(items)._native
    if isinstance(first, Graph) or hasattr(first, "adjacency"):
        return graphs(items)._native
    if _is_structure(first) or (isinstance(first, tuple) and (not first or _beyond_numbers(first))):
        return _xifold.trees(items, _split, True)
    if scipy.sparse.issparse(first):
        return series(items)._native
    if isinstance(first, dict):
        if _beyond_numbers(first.values()):
            return _fields({name: [item.get(name) for item in items] for name in first})
        return _xifold.tokens([[item] for item in items])
    if isinstance(first, _SCALARS):
        return None
    if isinstance(first, bytes) or not hasattr(first, "__len__"):
        at = next(at for at, item in enumerate(items) if item is first)
        raise TypeError(f"the item at index {at}: xifold cannot read {type(first).__name__}")
    step = next(iter(first), None)
    if getattr(first, "ndim", 1) == 2 or isinstance(step, list | np.ndarray):
        return _xifold.series(items)
    if not isinstance(step, _SCALARS):
        return _xifold.tokens(items)
    for at, item in enumerate(items):
        if not hasattr(item, "__len__") or len(item) != len(first):
            raise ValueError(
                f"the item at index {at} is not a vector of {len(first)} numbers, as others are; "
                "for sequences of any length use xifold.series(X) or xifold.tokens(X)"
            )
    return None


def _fields(columns: Mapping[Any, Any]) -> _xifold.Collection:
    fields = []
    for name, column in columns.items():
        is_column = getattr(column, "ndim", 0) == 1 and np.asarray(column).dtype.kind in "biuf"
        try:
            fields.append(
                (str(name), convert(np.asarray(column)[:, None] if is_column else column))
            )
        except (TypeError, ValueError) as error:
            error.args = (f"in the field {name!r}, {error}",)
            raise
    return _xifold.Collection.zipped(fields)


def _sparse(matrix: Any, lengths: list[int]) -> _xifold.Collection:
    if matrix.shape[1] >= 2**32:
        raise ValueError("a sparse matrix can have at most 2**32 - 1 columns")
    bounds, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    values = np.require(matrix.data, np.float64, ["C", "A"])
    return _xifold.sparse(bounds, columns, values, matrix.shape[1], lengths)


def _split(node: Any) -> tuple[Any, Iterable[Any]]:
    """The label and the children of a node that the native module does not know."""
    if isinstance(node, ast.AST):
        children: list[Any] = []
        for name, value in ast.iter_fields(node):
            if isinstance(node, ast.Constant) and name == "value":
                children.append(repr(value))
            elif name not in ("ctx", "kind", "type_comment") and value is not None:
                children.extend(value if isinstance(value, list) else [value])
        return type(node).__name__, children
    if hasattr(node, "itertext"):
        # The tag of a comment is a function.
        return node.tag.rpartition("}")[2], [it for it in node if isinstance(it.tag, str)]
    if isinstance(node, list):
        return (node[0], node[1:]) if node else ("", [])
    if isinstance(node, (*_SCALARS, np.ndarray, dict)):
        return node, []
    raise TypeError(f"expected a node of a tree, found {type(node).__name__}")


def trees(
    X: Iterable[Any],
    *,
    syntax: str = "brackets",
    label: Callable[[Any], Any] | None = None,
    children: Callable[[Any], Iterable[Any]] | None = None,
) -> Items:
    """Trees from text, or from objects of any class.

    Parameters
    ----------
    X : iterable
        Strings to parse, or the roots of the trees.
    syntax : {"brackets", "newick"}
        How the strings are written.
    label, children : callable, optional
        Give both for nodes of your own. A label is a string, a whole number or a vector, and a
        child that is ``None`` leaves its position empty.

    Examples
    --------
    >>> import xifold
    >>> xifold.trees([6], label=str, children=lambda n: [it for it in (2, 3) if it < n > 3])[0]
    ('6', '2', '3')
    """
    if (label is None) != (children is None):
        raise TypeError("give both label and children, or neither")
    items, syntax = _as_list(X), choice("syntax", syntax, "brackets", "newick")
    if label is not None and children is not None:
        return Items(_xifold.trees(items, lambda node: (label(node), children(node)), False))
    if isinstance(next(filter(_tells_its_kind, items), None), str):
        return Items(_xifold.parse(items, syntax))
    return Items(_xifold.trees(items, _split, True))


def molecules(X: Iterable[Any]) -> Items:
    """Graphs of heavy atoms, in their order, from SMILES strings or RDKit molecules.

    >>> import xifold
    >>> xifold.molecules(["CC=O"])[0].edges
    [(0, 1, '-'), (1, 2, '=')]
    """
    items = _as_list(X)
    if not hasattr(next(filter(_tells_its_kind, items), None), "GetAtoms"):
        return Items(_xifold.parse(items, "smiles"))
    from rdkit import Chem

    records = []
    for at, molecule in enumerate(items):
        if not isinstance(molecule, Chem.Mol):
            found = type(molecule).__name__
            raise TypeError(f"the item at index {at}: expected a molecule, found {found}")
        # Unlike SMILES, this keeps the order of the atoms.
        block = Chem.MolToMolBlock(molecule, includeStereo=False)
        records.append(str(at + 1) + block[block.index("\n") :])
    text = "$$$$\n".join([*records, ""]).encode()
    native = _xifold.read_bytes("the molecules", text, {"format": "sdf"})[0]
    return Items(native)


def graphs(
    X: Iterable[Any],
    *,
    node_label: str | None = "label",
    edge_label: str | None = "label",
    node_attributes: str | None = None,
) -> Items:
    """Graphs from NetworkX, directed or not, with their nodes in order.

    Parameters
    ----------
    X : iterable of NetworkX graphs or :class:`Graph`
    node_label : str or None
        The key of each node's label: a string, a whole number or a vector. With ``None``, or if
        nodes carry nothing at all, all are alike.
    edge_label : str or None
        The key of each edge's label, which is compared as text. An edge may lack one.
    node_attributes : str or None
        The key of a vector of measurements beside each node's label.
    """
    return Items(_xifold.graphs(_as_list(X), (node_label, edge_label, node_attributes)))


def tokens(X: Iterable[Any]) -> Items:
    """Sequences of symbols, from strings split at white space or from lists of words or numbers.

    >>> import xifold
    >>> list(xifold.tokens(["to be", [101, 7592]]))
    [['to', 'be'], ['101', '7592']]
    """
    return Items(_xifold.tokens([it.split() if isinstance(it, str) else it for it in _as_list(X)]))


def series(X: Iterable[Any]) -> Items:
    """Time series of any lengths: each a list of values, or a matrix of steps × channels.

    The rows of a 2-D array are read as series of one channel, not as plain vectors.

    >>> import xifold
    >>> xifold.series([[0.5, 1.0, 2.0], [3.0]]).sizes.tolist()
    [3, 1]
    """
    items = list(X) if isinstance(X, np.ndarray) else _as_list(X)
    if items and all(map(scipy.sparse.issparse, items)):
        lengths = [item.shape[0] if item.ndim == 2 else 1 for item in items]
        return Items(_sparse(scipy.sparse.vstack(items, format="csr"), lengths))
    arrays = []
    for at, item in enumerate(items):
        try:
            array = np.asarray(item, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the item at index {at}: {error}") from None
        arrays.append(array[:, None] if array.ndim == 1 else array)
    return Items(_xifold.series(arrays))


def concatenate(parts: Iterable[Any]) -> Items:
    """The items of all ``parts``, which are of one kind, end to end."""
    natives = [convert(part) for part in parts]
    if not natives:
        raise ValueError("there is nothing to concatenate")
    return Items(_xifold.Collection.joined(natives))
