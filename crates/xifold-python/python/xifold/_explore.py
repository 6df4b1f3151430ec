"""Coordinates and clusters for items without targets."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from . import _xifold
from ._base import Estimator, Floats
from ._checks import count, seed, warn_unless
from .kernels import KernelLike, _text


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """The directions of greatest variance in a kernel's feature space.

    Parameters
    ----------
    n_components : int
        There are fewer if the centred Gram matrix has a lower rank.
    kernel : str or Kernel, optional
        By default, the first that suits the data.
    random_state : int, RandomState or None
        Seeds the solver, which changes the result only within its tolerance.

    Attributes
    ----------
    kernel_ : str
    eigenvalues_, explained_variance_ratio_ : ndarray of shape (n_components,)

    Examples
    --------
    >>> import xifold
    >>> xifold.KernelPCA(kernel="spectrum(k=2)").fit_transform(["abab", "baba", "xyz"]).shape
    (3, 2)
    """

    def __init__(
        self, n_components: int = 2, *, kernel: KernelLike | None = None, random_state: Any = 0
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the items ``X``. ``y`` is ignored."""
        self._project(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit to ``X`` and give its coordinates, from one Gram matrix."""
        return self._project(X)

    def _project(self, X: Any) -> Floats:
        items, dimension = self._training_items(X), count("n_components", self.n_components)
        if len(items) == 1:
            raise ValueError("1 sample has no variance, so there is nothing to project")
        self._model, found = _xifold.project(
            items, _text(self.kernel), dimension, seed(self.random_state)
        )
        self.kernel_, self.eigenvalues_ = self._model.kernel(), found["eigenvalues"]
        self.explained_variance_ratio_ = found["shares"]
        self._n_features_out = len(self.eigenvalues_)
        warn_unless(found["converged"], "the eigenvalue solver")
        return np.asarray(found["coordinates"])

    def transform(self, X: Any) -> Floats:
        """The coordinates of each item."""
        items = self._items(X)
        return self._model.scores(items)


class KernelKMeans(ClusterMixin, Estimator):
    """k-means in a kernel's feature space: the best of ten starts.

    Parameters
    ----------
    n_clusters : int
    kernel : str or Kernel, optional
        By default, the first that suits the data.
    random_state : int, RandomState or None
        Seeds the starts.

    Attributes
    ----------
    kernel_ : str
    labels_ : ndarray of shape (n_items,)
        Clusters are numbered from 0, the largest first.
    inertia_ : float
        The sum of squared distances to the centres.

    Examples
    --------
    >>> import xifold
    >>> xifold.KernelKMeans(2).fit_predict(["abab", "baba", "xyz"]).tolist()
    [0, 0, 1]
    """

    def __init__(
        self, n_clusters: int = 8, *, kernel: KernelLike | None = None, random_state: Any = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the items ``X``. ``y`` is ignored."""
        items, clusters = self._training_items(X), count("n_clusters", self.n_clusters)
        self._model, self.labels_, self.inertia_, converged = _xifold.cluster(
            items, _text(self.kernel), clusters, seed(self.random_state)
        )
        self.kernel_ = self._model.kernel()
        warn_unless(converged, "k-means")
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The nearest cluster of each item."""
        items = self._items(X)
        return self._model.nearest(items)
