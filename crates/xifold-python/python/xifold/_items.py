"""Collections of structures, held in the native module's own form."""

import operator
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _xifold


@dataclass(eq=False)
class Graph:
    """A graph in plain values. NetworkX graphs and RDKit molecules are taken as they are.

    Attributes
    ----------
    nodes : sequence
        Each node's label: a string, a whole number or a vector.
    edges : sequence of tuples
        Two positions in ``nodes``, and perhaps a label.
    directed : bool
        Whether an edge leads only from its first node to its second.
    attributes : array of shape (n_nodes, n_attributes) or None
        Measurements beside the labels.
    """

    nodes: Sequence[Any]
    edges: Sequence[tuple[int, int] | tuple[int, int, str]]
    directed: bool = False
    attributes: NDArray[np.float64] | None = None


class Items:
    """Sequences, trees or graphs, converted once so that any number of calls can use them.

    They come from :func:`load`, :func:`as_items`, :func:`trees` and the like. They cannot be
    changed, and they index like a NumPy array: a slice, a list of positions or a mask gives
    ``Items``, and so does the name of a field. A position gives a plain value that converts back:
    a string, a list of tokens, an array, nested tuples or a :class:`Graph`.

    >>> import xifold
    >>> items = xifold.trees(["(S (NP it) (VP works))", "(S no)"])
    >>> items[0]
    ('S', ('NP', 'it'), ('VP', 'works'))
    >>> items[[1]]
    <1 trees of symbols: ('S', 'no')>
    """

    def __init__(self, native: _xifold.Collection) -> None:
        if not isinstance(native, _xifold.Collection):
            raise TypeError("xifold.as_items(X) makes Items of Python values")
        self._native = native

    def __len__(self) -> int:
        return len(self._native)

    @property
    def shape(self) -> tuple[int]:
        """The number of items, as scikit-learn's splitters ask for it."""
        return (len(self),)

    @property
    def fields(self) -> dict[str, str]:
        """What each field holds, by its name. Most data has one field."""
        return {name: kind for name, kind, _ in self._native.fields()}

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of nodes or steps of each item."""
        return np.diff(self._native.ends(None), prepend=0)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return Items(self._native.field(key))
        if isinstance(key, tuple) and len(key) == 2 and key[1] is Ellipsis:
            key = key[0]
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"index {key} is out of range for {len(self)} items")
            start = operator.index(key) % len(self)
            return self._values(start, start + 1)[0]
        if isinstance(key, slice):
            positions = np.arange(*key.indices(len(self)), dtype=np.intp)
        else:
            positions = np.arange(len(self), dtype=np.intp)[key]
        if positions.ndim != 1:
            raise IndexError("Items have one dimension")
        return Items(self._native.select(positions))

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), 1024):
            yield from self._values(start, min(start + 1024, len(self)))

    def _values(self, start: int, stop: int) -> list[Any]:
        names = list(self.fields)
        columns = [self._native.values(field, start, stop) for field in range(len(names))]
        if len(columns) == 1:
            return columns[0]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def __eq__(self, other: object) -> bool:
        return self._native.equals(other._native) if isinstance(other, Items) else NotImplemented

    def __repr__(self) -> str:
        fields = self.fields
        if len(fields) > 1:
            kinds = ", ".join(f"{name} ({kind})" for name, kind in fields.items())
            return f"<{len(self)} items with the fields {kinds}>"
        shown = [_outline(item) for item in self._values(0, min(len(self), 2))]
        shown += ["..."] * (len(self) > 2)
        return f"<{len(self)} {next(iter(fields.values()))}{': ' * bool(shown)}{', '.join(shown)}>"


def _outline(item: Any) -> str:
    if isinstance(item, Graph):
        return f"{len(item.nodes)} nodes and {len(item.edges)} edges"
    if hasattr(item, "shape"):
        return " × ".join(map(str, item.shape)) + " values"
    short = reprlib.Repr()
    short.maxlevel, short.maxtuple = 2, 4
    return short.repr(item)


def per_item(rows: NDArray[Any], ends: NDArray[np.intp]) -> list[NDArray[Any]]:
    """Views of the ``rows`` of each item's nodes."""
    bounds = [0, *ends.tolist()]
    return [rows[start:stop] for start, stop in zip(bounds, bounds[1:], strict=False)]
