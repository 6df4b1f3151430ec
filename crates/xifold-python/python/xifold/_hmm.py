"""Hidden Markov models of sequences and trees."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from . import _xifold
from ._base import Estimator, Floats
from ._checks import choice, count, forget, number, seed, warn_unless
from ._convert import convert
from ._items import Items, per_item


class _HiddenMarkov(DensityMixin, Estimator):
    _kind: ClassVar[str]

    def __init__(
        self,
        n_components: int = 8,
        *,
        covariance_type: str = "diag",
        smoothing: float = 0.01,
        n_init: int = 1,
        max_iter: int = 500,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.smoothing = smoothing
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the items ``X`` by expectation-maximisation. ``y`` is ignored."""
        states = count("n_components", self.n_components)
        full = choice("covariance_type", self.covariance_type, "diag", "full") == "full"
        options = {
            "kind": self._kind,
            "states": states,
            "full_covariance": full,
            "iterations": count("max_iter", self.max_iter),
            "tolerance": number("tol", self.tol),
            "smoothing": number("smoothing", self.smoothing),
            "restarts": count("n_init", self.n_init),
            "seed": seed(self.random_state),
        }
        model, objectives, converged = _xifold.fit_hidden_markov(self._training_items(X), options)
        forget(self, "symbols_", "emissionprob_", "means_", "covars_")
        self._model, self.converged_, self.n_iter_ = model, converged, len(objectives) - 1
        self.objectives_, found = np.array(objectives), model.parameters()
        self.startprob_ = found["start"].reshape(-1, states)
        self.transmat_ = found["transitions"].reshape(-1, states, states)
        if self._kind == "bottom_up":
            self.switching_ = found["switching"]
        else:
            self.startprob_ = self.startprob_[0]
        if self._kind == "hmm":
            self.transmat_ = self.transmat_[0]
        if "symbols" in found:
            self.symbols_ = np.array(found["symbols"], dtype=object)
            self.emissionprob_ = found["probabilities"].reshape(states, -1)
        else:
            self.means_ = found["means"].reshape(states, -1)
            self.covars_ = found["spread"].reshape(*self.means_.shape, *[-1] * full)
        warn_unless(converged or self.tol == 0, "EM")
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log likelihood of each item's labels, given its shape."""
        items = self._items(X)
        return self._model.log_likelihoods(items)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log likelihood of an item."""
        return float(self.score_samples(X).mean())

    def decode(self, X: Any) -> tuple[Floats, list[NDArray[np.intp]]]:
        """The log probability of each item with its most probable states, and those states.

        Steps come in order, and the nodes of trees in post-order.
        """
        items = self._items(X)
        log_probabilities, states = self._model.viterbi(items)
        return log_probabilities, per_item(states, items.ends(None))

    def posteriors(self, X: Any) -> list[Floats]:
        """For each item, the probability of each state at each node: (n_nodes, n_components)."""
        items = self._items(X)
        return per_item(self._model.posteriors(items), items.ends(None))

    def sample(self, like: Any, random_state: Any = None) -> tuple[Items, list[NDArray[np.intp]]]:
        """New items in the shapes of the items ``like``, and their hidden states."""
        check_is_fitted(self)
        items, states = self._model.sample(convert(like), seed(random_state))
        return Items(items), per_item(states, items.ends(None))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


class HMM(_HiddenMarkov):
    """A hidden Markov model of sequences. Symbols get categorical emissions, vectors Gaussian ones.

    Parameters
    ----------
    n_components : int
        The number of hidden states.
    covariance_type : {"diag", "full"}
    smoothing : float
        Added to every count, so that no new item is impossible.
    n_init : int
        The number of random starts, of which the best is kept.
    max_iter : int
    tol : float
        It has converged when a step gains less than this for each node. At 0 it takes every step.
    random_state : int, RandomState or None

    Attributes
    ----------
    startprob_ : ndarray of shape (n_components,)
    transmat_ : ndarray of shape (n_components, n_components)
    symbols_, emissionprob_ : ndarray
        For symbols. The last column of ``emissionprob_`` is for any unknown one.
    means_, covars_ : ndarray
        For vectors.
    objectives_ : ndarray of shape (n_iter_ + 1,)
    converged_ : bool

    Examples
    --------
    >>> import xifold
    >>> model = xifold.HMM(2).fit(["AAAAACCCCC", "AAACCCCCCC"])
    >>> states = model.decode(["AACC"])[1][0].tolist()
    >>> states[0] == states[1] != states[2]
    True
    """

    _kind = "hmm"

    def sample(self, like: Any, random_state: Any = None) -> tuple[Items, list[NDArray[np.intp]]]:
        """New sequences and their hidden states. ``like`` gives their lengths, or items as long."""
        if all(isinstance(it, int | np.integer) for it in like):
            like = ["x" * count("a length", it, least=0) for it in like]
        return super().sample(like, random_state)


class TopDownHMM(_HiddenMarkov):
    """A hidden Markov model of trees, in which each state depends on the parent's.

    It is used as :class:`HMM` is, but ``transmat_`` has a matrix for each child position.
    """

    _kind = "top_down"


class BottomUpHMM(_HiddenMarkov):
    """A hidden Markov model of trees, in which each state depends on that of one child.

    It is used as :class:`HMM` is, but ``transmat_`` has a matrix for each child position, and
    ``switching_`` weighs the positions. ``startprob_`` has a row for the leaves at each position,
    and one for trees of one node.
    """

    _kind = "bottom_up"
