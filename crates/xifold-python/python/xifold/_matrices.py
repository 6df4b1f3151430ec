"""Gram matrices, neighbours and explicit features, for other learners."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from . import _targets, _xifold
from ._base import Estimator, Floats
from ._checks import count, warn_unless
from ._convert import convert
from .kernels import KernelLike, _text


def fit_kernel(
    kernel: KernelLike | None, items: _xifold.Collection, targets: list[str] | None = None
) -> _xifold.Kernel:
    fitted = _xifold.fit_kernel(_text(kernel), items, targets)
    warn_unless(fitted.converged(), "the kernel's model")
    return fitted


def gram(X: Any, Y: Any = None, kernel: KernelLike | None = None) -> Floats:
    """The kernel's value for each item of ``X`` against each item of ``Y``, or of ``X`` itself.

    A kernel that learns, such as ``gaussian`` without a width, learns from the columns. The default
    is the first normalised kernel that suits them.

    >>> import xifold
    >>> xifold.gram(["abab", "bb"], kernel="spectrum(k=2)").tolist()
    [[5.0, 0.0], [0.0, 1.0]]
    """
    rows, columns = convert(X), None if Y is None or Y is X else convert(Y)
    return fit_kernel(kernel, rows if columns is None else columns).gram(rows, columns)


def neighbors(
    X: Any, Y: Any = None, kernel: KernelLike | None = None, *, top: int = 5
) -> tuple[Floats, NDArray[np.intp]]:
    """For each item of ``X``, exactly the ``top`` most similar items of ``Y``, or others of ``X``.

    It takes the time of :func:`gram`, but never holds that matrix.

    Returns
    -------
    similarities, indices : ndarray of shape (n_items, top)
        The most similar first, as from ``kneighbors``. There are fewer columns if there are fewer
        items to choose from.

    Examples
    --------
    >>> import xifold
    >>> xifold.neighbors(["kernel", "kennel", "kernels"], top=1)[1].tolist()
    [[2], [0], [0]]
    """
    items, against = convert(X), None if Y is None else convert(Y)
    values, indices, converged = _xifold.neighbors(items, against, _text(kernel), count("top", top))
    warn_unless(converged, "the kernel's model")
    shape = (len(items), len(values) // max(len(items), 1))
    return values.reshape(shape), indices.reshape(shape)


def features(X: Any, kernel: KernelLike, *, like: Any = None, return_names: bool = False) -> Any:
    """The kernel's explicit features as a ``scipy.sparse.csr_array``, with a row per item.

    Parameters
    ----------
    X : items
    kernel : str or Kernel
        One that is a feature map, such as ``spectrum``, ``st``, ``paths`` or ``wl``.
    like : items, optional
        Use the columns that these get, as a test set needs. Other features are left out.
    return_names : bool
        Also return each column's name.

    Examples
    --------
    >>> import xifold
    >>> matrix, names = xifold.features(["abab"], "spectrum(k=2)", return_names=True)
    >>> dict(zip(names, matrix.toarray()[0].tolist()))
    {'ab': 2.0, 'ba': 1.0}
    """
    items, source = convert(X), None if like is None else convert(like)
    fitted = fit_kernel(kernel, items if source is None else source)
    matrix, names = _features(fitted, items, source, return_names)
    return (matrix, names) if return_names else matrix


def _features(
    kernel: _xifold.Kernel, items: _xifold.Collection, like: _xifold.Collection | None, named: bool
) -> tuple[Any, NDArray[np.object_]]:
    values, columns, bounds, width, names = kernel.features(items, like, named)
    # SciPy wants one signed type for both, and copies nothing that already has it.
    small = max(width, len(values)) < 2**31
    indices = (columns.view(np.int32), bounds.astype(np.int32)) if small else (columns, bounds)
    matrix = scipy.sparse.csr_array((values, *indices), shape=(len(items), width))
    return matrix, np.array(names, dtype=object)


class _KernelTransformer(TransformerMixin, Estimator):
    kernel: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the items ``X``. A kernel of hidden Markov models fits one per class in ``y``."""
        items = self._training_items(X)
        learns = self.kernel is not None and _xifold.is_learned(_text(self.kernel))
        hints = _targets.hints(y, len(items), self) if learns else None
        self._model, self._source = fit_kernel(self.kernel, items, hints), items
        self.kernel_, self._n_features_out = self._model.expression(), len(items)
        return self


class GramTransformer(ClassNamePrefixFeaturesOutMixin, _KernelTransformer):
    """Turns each item into its kernel values against the training items.

    Put it before any estimator with ``kernel="precomputed"``.

    Parameters
    ----------
    kernel : str or Kernel, optional
        By default, the first normalised kernel that suits the data.

    Attributes
    ----------
    kernel_ : str

    Examples
    --------
    >>> import xifold
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import NuSVC
    >>> model = make_pipeline(xifold.GramTransformer("spectrum(k=2)"), NuSVC(kernel="precomputed"))
    >>> model.fit(["abab", "baba", "xyz", "zxy"], [0, 0, 1, 1]).predict(["aba"]).tolist()
    [0]
    """

    def __init__(self, kernel: KernelLike | None = None) -> None:
        self.kernel = kernel

    def transform(self, X: Any) -> Floats:
        """An array of shape (n_items, n_training_items)."""
        items = self._items(X)
        return self._model.gram(items, self._source)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and give the square Gram matrix of ``X`` at the cost of one triangle."""
        return self.fit(X, y)._model.gram(self._source, None)


class FeatureTransformer(_KernelTransformer):
    """Turns each item into a kernel's explicit features, as ``CountVectorizer`` does for words.

    Parameters
    ----------
    kernel : str or Kernel
        One that is a feature map. Features that the training items lack are left out.

    Attributes
    ----------
    kernel_ : str
    """

    def __init__(self, kernel: KernelLike = "labels") -> None:
        self.kernel = kernel

    def transform(self, X: Any) -> Any:
        """A ``scipy.sparse.csr_array`` with a row per item."""
        items = self._items(X)
        return _features(self._model, items, self._source, False)[0]

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the features of ``X`` in one pass."""
        return _features(self.fit(X, y)._model, self._source, None, False)[0]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Each column's k-mer, fragment or other feature, as people write it."""
        check_is_fitted(self)
        return _features(self._model, self._source, None, True)[1]
