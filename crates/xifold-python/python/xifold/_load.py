"""Data files and model files."""

import json
import os
import warnings
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from . import _xifold
from ._autoencoder import Autoencoder
from ._base import Saved
from ._items import Items
from ._predictors import SVC, SVR, KernelRidge, OneClassSVM
from ._targets import typed


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What :func:`load` found.

    Attributes
    ----------
    items : Items
    targets : ndarray of shape (n_items,) or None
        Numbers if all are, and otherwise strings. One that is missing is NaN or ``None``.
    ids : ndarray of shape (n_items,)
        Strings. An item without an id of its own has its position, from 1.
    format : str
        The format that was given or found.
    """

    items: Items
    targets: NDArray[Any] | None
    ids: NDArray[np.object_]
    format: str

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        targets = "no" if self.targets is None else self.targets.dtype.name
        return f"<Dataset in {self.format} format with {targets} targets: {self.items!r}>"


def load(
    path: str | os.PathLike[str] | IO[Any],
    *,
    format: str | None = None,
    language: str | None = None,
    field: str | None = None,
    split: str | None = None,
    skip_bad: bool = False,
    like: Saved | None = None,
    **reader_options: str | bool | int | list[str] | None,
) -> Dataset:
    """Read a file (plain or gzipped), a folder or a zip, as the command line does.

    Parameters
    ----------
    path : path or open file
    format : str, optional
        By default it follows from the extension and the first record.
    language : str, optional
        Read source code in this language only. By default each file's extension tells.
    field : str, optional
        The one field to keep, where items have several.
    split : str, optional
        The top-level key of a piano-roll file.
    skip_bad : bool
        Leave out the molecules that cannot be read, with a warning for each.
    like : fitted estimator, optional
        Options that are not given are those that its training data was read with.
    **reader_options
        The command line's other options under "Reading data", with underscores: ``target="class"``,
        ``class_from_header=True``, ``header=False``. ``--as`` is ``read_as``.

    Examples
    --------
    >>> import io, xifold
    >>> data = xifold.load(io.StringIO(">1\\nGATTACA\\n>-1\\nCAT\\n"), class_from_header=True)
    >>> data.items, data.targets.tolist()
    (<2 sequences of symbols: 'GATTACA', 'CAT'>, [1, -1])
    """
    # A column's number is text, like its name.
    given = {name: str(it) if type(it) is int else it for name, it in reader_options.items()}
    options = {
        "item": json.dumps(given),
        "format": format,
        "language": language,
        "split": split,
        "skip_bad": skip_bad,
        "like": None if like is None else like._fitted(),
    }
    if isinstance(path, str | os.PathLike):
        found = _xifold.read(path, options)
    else:
        contents, name = path.read(), str(getattr(path, "name", "the file"))
        contents = contents.encode() if isinstance(contents, str) else contents
        found = _xifold.read_bytes(name, contents, options)
    native, ids, targets, measured, format, notes = found
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return Dataset(
        Items(native if field is None else native.field(field)),
        None if targets is None else typed(targets, measured),
        np.array(ids, dtype=object),
        format,
    )


def load_model(path: str | os.PathLike[str]) -> Any:
    """The estimator in a file from its ``save``, or from ``xifold fit``, ``train`` or ``reduce``.

    Its parameters are the kernel, C or dimension that the model ended up with. Class names come
    back as :func:`load` would read them.
    """
    model = _xifold.load_model(path)
    facts = model.facts()
    kinds: dict[str | None, type[Saved]] = {
        None: Autoencoder,
        "classify": SVC,
        "regress": KernelRidge if facts.get("ridge") else SVR,
        "novelty": OneClassSVM,
    }
    return kinds[facts.get("task")]._opened(model)
