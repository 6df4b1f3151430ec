"""The linear autoencoder."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array

from . import _xifold
from ._base import Floats, Saved
from ._checks import choice, count, forget, number, seed, warn_unless
from ._convert import convert
from ._items import Items, per_item
from .kernels import KernelLike, _text


class Reconstruction(NamedTuple):
    """How well items survive encoding and decoding."""

    exact: float
    """The share of the items that come back with the same shape and labels."""
    relative_error: float
    """The norm of the errors over the norm of the labels."""
    by_depth: Floats
    """The same at each distance from the root, or from the last step."""
    shapes_supplied: bool
    """Whether decoding was given the true shapes."""


class Statistics:
    """All that a fit needs of a shard of sequences. Add those of several shards with ``+``.

    See :meth:`Autoencoder.statistics`.
    """

    def __init__(self, native: _xifold.Statistics) -> None:
        self._native = native

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        return Statistics(self._native.merged(other._native))

    def __radd__(self, start: int) -> "Statistics":
        return self if start == 0 else NotImplemented

    def __repr__(self) -> str:
        return "<Statistics of {} sequences with {} steps>".format(*self._native.sizes())


class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Saved):
    """Folds a sequence, tree or graph into a vector, its state, and unfolds it again.

    One SVD gives the weights of ``state = A @ label + sum(B[c] @ state_of_child[c])``, where a
    step's only child is the step before. On plain vectors this is uncentred PCA.

    Parameters
    ----------
    n_components : int, float or "exact"
        The size of a state, which never exceeds the data's rank. A float of at most 1 is the share
        of the energy to keep. With "exact", every training item decodes exactly, at a cubic cost.
    horizon : int, optional
        Fit only so many steps back, or levels down. Very long or deep items need one.
    presence : bool
        Add a constant channel to vector labels, so that shapes can be decoded from states alone.
    label_kernel : str or Kernel, optional
        Compare labels by this kernel, such as ``"gaussian(linear)"``.
    pool : {"root", "mean"}
        What :meth:`transform` gives: the state of the root or last step, which decodes to the
        item, or the mean over all nodes, which often classifies better.
    random_state : int, RandomState or None
        Seeds the solver, which changes the result only within its tolerance.

    Attributes
    ----------
    n_components_ : int
    singular_values_ : ndarray of shape (n_components_,)
    energy_ : float
        The share of the data matrix's squared norm that the states keep.

    Examples
    --------
    >>> import xifold
    >>> words = ["fold", "unfold", "old"]
    >>> model = xifold.Autoencoder("exact").fit(words)
    >>> list(model.inverse_transform(model.transform(words)))
    ['fold', 'unfold', 'old']
    """

    def __init__(
        self,
        n_components: int | float | str = 64,
        *,
        horizon: int | None = None,
        presence: bool = False,
        label_kernel: KernelLike | None = None,
        pool: str = "root",
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.horizon = horizon
        self.presence = presence
        self.label_kernel = label_kernel
        self.pool = pool
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the items ``X``. ``y`` is ignored."""
        options, label_kernel = self._options(), _text(self.label_kernel)
        self._adopt(_xifold.fit_autoencoder(self._training_items(X), options, label_kernel))
        return self

    def statistics(self, X: Any) -> Statistics:
        """Sum over one shard of sequences, for :meth:`fit_statistics`. It fits nothing.

        The result holds (features × horizon)² / 2 numbers, however large the shard is.
        """
        if self.label_kernel is not None:
            raise ValueError("a fit with a label_kernel cannot be made from statistics")
        return Statistics(_xifold.statistics(convert(X), self._options()))

    def fit_statistics(self, statistics: Statistics) -> Self:
        """Fit to data that was never in memory at once. The model is the one that ``fit`` gives.

        >>> import xifold
        >>> model = xifold.Autoencoder(3, horizon=4)
        >>> shards = [["GATTACA", "CAT"], ["NAN"]]
        >>> model.fit_statistics(sum(map(model.statistics, shards))).symbols_.tolist()
        ['G', 'A', 'T', 'C', 'N']
        """
        model = statistics._native.fit(self._options())
        if model.facts()["horizon"] != self.horizon:
            raise ValueError("the statistics were summed under another horizon")
        forget(self, "n_features_in_", "feature_names_in_")
        self._adopt(model)
        return self

    def transform(self, X: Any) -> Floats:
        """A state per item, of shape (n_items, n_components_)."""
        items = self._items(X)
        return self._model.encode(items, choice("pool", self.pool, "root", "mean"))

    def transform_nodes(self, X: Any) -> list[Floats]:
        """For each item, a state per node: steps in order, and the nodes of trees in post-order."""
        items = self._items(X)
        return per_item(self._model.encode(items, None), items.ends(self._model.facts()["field"]))

    def inverse_transform(self, X: Any, like: Any = None) -> Items | Floats:
        """The structures that the root states ``X`` stand for; plain vectors come as an array.

        Vector labels need ``presence=True``, or items ``like`` them, whose shapes are then used.
        """
        model = self._fitted()
        states = np.require(check_array(X, dtype=np.float64), requirements="A")
        decoded = model.decode(states, None if like is None else convert(like))
        vectors = decoded.matrix() if model.facts()["takes_vectors"] else None
        return Items(decoded) if vectors is None else vectors

    def reconstruct(self, X: Any) -> Reconstruction:
        """Encode ``X``, decode it again and compare."""
        items = self._items(X)
        return Reconstruction(*self._model.reconstruct(items))

    def score(self, X: Any, y: Any = None) -> float:
        """The relative error of :meth:`reconstruct`, negated so that more is better."""
        return -self.reconstruct(X).relative_error

    def _options(self) -> dict[str, Any]:
        size: object = self.n_components
        choice("pool", self.pool, "root", "mean")
        dimension = energy = None
        if isinstance(size, str):
            choice("n_components", size, "exact")
        elif isinstance(size, Integral):
            dimension = count("n_components", size)
        else:
            energy = number("n_components", size)
        return {
            "dimension": dimension,
            "energy": energy,
            "horizon": None if self.horizon is None else count("horizon", self.horizon),
            "presence": bool(self.presence),
            "seed": seed(self.random_state),
        }

    def _adopt(self, model: _xifold.Model) -> None:
        facts = model.facts()
        self._model, self.energy_ = model, facts["energy"]
        self.singular_values_ = facts["singular_values"]
        self.n_components_ = self._n_features_out = len(self.singular_values_)
        warn_unless(facts["converged"], "the SVD")

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        parameters = {name: facts.get(name) for name in ("horizon", "presence", "label_kernel")}
        return {"n_components": len(facts["singular_values"]), **parameters}
