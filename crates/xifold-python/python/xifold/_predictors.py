"""Support vector machines and kernel ridge regression."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils.validation import check_array, column_or_1d

from . import _targets, _xifold
from ._base import Floats, Saved
from ._checks import count, number, seed, warn_unless
from .kernels import KernelLike, _text

Kernels = KernelLike | Sequence[KernelLike] | None
Costs = float | Sequence[float] | None


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def _weights(sample_weight: Any, items: int) -> Floats | None:
    if sample_weight is None:
        return None
    if np.ndim(sample_weight := np.asarray(sample_weight)) == 0:
        sample_weight = np.full(items, sample_weight)
    weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="weights")
    if weights.shape != (items,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {items} items")
    if not weights.any():
        raise ValueError("sample_weight is zero for all items; at least one must be non-zero")
    return weights


def _factors(class_weight: dict[Any, float], classes: list[Any]) -> Floats:
    # A fold may lack a class, so a key that names none is a mistake only if a class has no key.
    if (unknown := class_weight.keys() - set(classes)) and set(classes) - class_weight.keys():
        raise ValueError(f"class_weight has {unknown.pop()!r}, but the classes are {classes}")
    return np.array([number("a class's weight", class_weight.get(it, 1)) for it in classes])


class _Predictor(Saved):
    _task: ClassVar[str]
    kernel: Any
    random_state: Any

    def _train(
        self,
        items: _xifold.Collection,
        targets: list[str] | None,
        weights: Floats | None,
        groups: Any = None,
        **options: Any,
    ) -> None:
        options |= {
            "task": self._task,
            "kernels": [_text(kernel) for kernel in _listed(self.kernel)],
            "weights": None if weights is None else weights.tolist(),
            "groups": None if groups is None else list(map(str, column_or_1d(groups))),
            "seed": seed(getattr(self, "random_state", 0)),
        }
        model, self.trials_ = _xifold.train(items, targets, options)
        self._adopt(model)

    def _adopt(self, model: _xifold.Model) -> None:
        facts = model.facts()
        self._model, self.kernel_ = model, facts["kernel"]
        if "C" in facts:
            self.C_ = facts["C"]
        warn_unless(facts["converged"], "the solver")

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"kernel": facts["kernel"], "C": facts.get("C")}

    def _scores(self, X: Any) -> Floats:
        items = self._items(X)
        return self._model.predict(items)[1]

    def reduce(self, minimal: bool = False) -> Self:
        """A copy that gives the same scores from a dynamical system, with ``A_`` and ``B_``.

        The kernel must be ``routes`` or ``normalize(routes)`` or, unless the system is to be the
        ``minimal`` one, ``poly``, ``exp`` or ``gaussian`` of those.
        """
        reduced = copy.copy(self)
        reduced._model = self._fitted().reduce(minimal)
        return reduced


class SVC(ClassifierMixin, _Predictor):
    """A support vector classifier of sequences, trees, graphs or vectors.

    What is left open is chosen by cross-validation, which computes each kernel once for all folds
    and values of C. That is much faster than ``GridSearchCV``, and the defaults need no changing.

    Parameters
    ----------
    kernel : str, Kernel or a list of them, optional
        Such as ``"normalize(sst(lambda=[0.1,0.4]))"``. By default, a few that suit the data.
    C : float or a list of them, optional
        The cost of an error. By default it rises from 0.1 for as long as that helps.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    search_folds : int
        The folds of the search.
    tol : float
        How far from optimal the solver may stop.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    kernel_ : str
        The kernel that was chosen, with every parameter written out.
    C_ : float
    trials_ : list of dict
        Each ``kernel`` tried, its best ``C``, its cross-validated ``score``, and whether it was
        ``dropped`` after the first folds.

    Examples
    --------
    >>> import xifold
    >>> trees = xifold.trees(["(S (N a) (V b))", "(S (N c) (V b))", "(Q (V b))", "(Q (V d))"])
    >>> model = xifold.SVC("normalize(sst)", C=10).fit(trees, [0, 0, 1, 1])
    >>> model.predict([("Q", ("V", "e"))]).tolist()
    [1]
    """

    _task = "classify"

    def __init__(
        self,
        kernel: Kernels = None,
        *,
        C: Costs = None,
        class_weight: dict[Any, float] | str | None = None,
        search_folds: int = 5,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.search_folds = search_folds
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the items ``X``. The search keeps each of ``groups`` within one fold."""
        items = self._training_items(X)
        classes, codes = _targets.classes(y, len(items), self)
        weights, names = _weights(sample_weight, len(items)), _targets.names(classes)
        if isinstance(self.class_weight, dict):
            factors = _factors(self.class_weight, classes.tolist())[codes]
            weights = factors if weights is None else weights * factors
        elif self.class_weight not in (None, "balanced"):
            raise ValueError(
                f"class_weight must be a dict or 'balanced', not {self.class_weight!r}"
            )
        self._train(
            items,
            np.array(names, dtype=object)[codes].tolist(),
            weights,
            groups,
            costs=[number("C", it) for it in _listed(self.C)],
            balanced=self.class_weight == "balanced",
            folds=count("search_folds", self.search_folds, least=2),
            tolerance=number("tol", self.tol),
        )
        positions = {name: at for at, name in enumerate(names)}
        self._order(classes[[positions[name] for name in self._model.facts()["classes"]]])
        return self

    def _adopt(self, model: _xifold.Model) -> None:
        super()._adopt(model)
        self._order(_targets.typed(model.facts()["classes"]))

    def _order(self, classes: NDArray[Any]) -> None:
        """``classes`` are in the model's order, where "10" follows "9"."""
        self._classes, self._columns = classes, np.argsort(classes, kind="stable")
        self.classes_ = classes[self._columns]

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each item."""
        items = self._items(X)
        return self._classes[self._model.predict(items)[0]]

    def decision_function(self, X: Any) -> Floats:
        """Of two classes, each item's margin towards the second.

        With more there is a column per class: its wins against the others, with ties broken by the
        margins, as in scikit-learn's ``SVC``.
        """
        items = self._items(X)
        if len(self.classes_) > 2:
            return self._model.standings(items)[:, self._columns]
        _, scores, positive = self._model.predict(items)
        return scores if positive == self._columns[1] else -scores


class _Regressor(RegressorMixin, _Predictor):
    _task = "regress"
    search_folds: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the items ``X``. The search keeps each of ``groups`` within one fold."""
        items = self._training_items(X)
        targets, weights = _targets.values(y, len(items), self), _weights(sample_weight, len(items))
        folds = count("search_folds", self.search_folds, least=2)
        self._train(items, targets, weights, groups, folds=folds, **self._options())
        return self

    def _options(self) -> dict[str, Any]:
        raise NotImplementedError

    def predict(self, X: Any) -> Floats:
        """The value of each item."""
        return self._scores(X)


class SVR(_Regressor):
    """Support vector regression on sequences, trees, graphs or vectors.

    Parameters
    ----------
    kernel, C, search_folds, tol, random_state
        As for :class:`SVC`. The search minimises the squared error.
    epsilon : float, optional
        The error that costs nothing; by default a tenth of the targets' standard deviation.

    Attributes
    ----------
    kernel_, C_, trials_
        As for :class:`SVC`; a trial's score is its RMSE.

    Examples
    --------
    >>> import xifold
    >>> alkanes = xifold.molecules(["C" * length for length in range(1, 9)])
    >>> model = xifold.SVR("labels", C=100, epsilon=0).fit(alkanes, range(1, 9))
    >>> round(model.predict(xifold.molecules(["CC(C)C"]))[0])
    4
    """

    def __init__(
        self,
        kernel: Kernels = None,
        *,
        C: Costs = None,
        epsilon: float | None = None,
        search_folds: int = 5,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.search_folds = search_folds
        self.tol = tol
        self.random_state = random_state

    def _options(self) -> dict[str, Any]:
        return {
            "costs": [number("C", it) for it in _listed(self.C)],
            "epsilon": None if self.epsilon is None else number("epsilon", self.epsilon),
            "tolerance": number("tol", self.tol),
        }


class KernelRidge(_Regressor):
    """Least squares with a penalty and an intercept. Unlike :class:`SVR`, it keeps every item.

    Parameters
    ----------
    kernel, search_folds, random_state
        As for :class:`SVC`.
    alpha : float or a list of them, optional
        The penalty, which is 1 / C. By default it is searched.

    Attributes
    ----------
    alpha_ : float
    kernel_, trials_
        As for :class:`SVR`.
    """

    def __init__(
        self,
        kernel: Kernels = None,
        *,
        alpha: Costs = None,
        search_folds: int = 5,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.search_folds = search_folds
        self.random_state = random_state

    def _options(self) -> dict[str, Any]:
        alphas = [number("alpha", it) for it in _listed(self.alpha)]
        if not all(0 < alpha < np.inf for alpha in alphas):
            raise ValueError(f"alpha must be finite and above 0, not {self.alpha!r}")
        return {"costs": [1 / alpha for alpha in alphas], "ridge": True}

    def _adopt(self, model: _xifold.Model) -> None:
        super()._adopt(model)
        self.alpha_ = 1 / self.C_

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"kernel": facts["kernel"], "alpha": 1 / facts["C"]}


class OneClassSVM(OutlierMixin, _Predictor):
    """Learns what the training items are like, and finds the items that are not.

    Parameters
    ----------
    kernel : str or Kernel, optional
        By default, the first that suits the data.
    nu : float
        The share of the training items that may be outliers.
    tol : float
        How far from optimal the solver may stop.

    Attributes
    ----------
    kernel_ : str
    offset_ : float
        ``score_samples`` less ``decision_function``.
    """

    _task = "novelty"

    def __init__(
        self, kernel: KernelLike | None = None, *, nu: float = 0.1, tol: float = 1e-3
    ) -> None:
        self.kernel = kernel
        self.nu = nu
        self.tol = tol

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on the items ``X``. ``y`` is ignored."""
        items = self._training_items(X)
        nu, tolerance = number("nu", self.nu), number("tol", self.tol)
        self._train(items, None, _weights(sample_weight, len(items)), nu=nu, tolerance=tolerance)
        return self

    def _adopt(self, model: _xifold.Model) -> None:
        super()._adopt(model)
        self.offset_ = -model.facts().get("biases", [0.0])[0]

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"kernel": facts["kernel"]}

    def predict(self, X: Any) -> NDArray[np.intp]:
        """1 for each inlier, and -1 for each outlier."""
        items = self._items(X)
        return 2 * self._model.predict(items)[0] - 1

    def decision_function(self, X: Any) -> Floats:
        """Each item's score, which is below 0 for an outlier."""
        return self._scores(X)

    def score_samples(self, X: Any) -> Floats:
        """Each item's weighted similarity to the training items."""
        return self._scores(X) + float(self.offset_)
