"""Support vector machines and kernel ridge regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin

from . import _targets, _xifold
from ._base import Floats
from ._checks import count, number
from ._explanation import Explanation, Parts, negated
from ._training import Costs, Kernels, Predictor, Tuned, item_weights, listed
from .kernels import KernelLike


def _factors(class_weight: dict[Any, float], classes: list[Any]) -> Floats:
    # A fold may lack a class, so a key that names none is a mistake only if a class has no key.
    if (unknown := class_weight.keys() - set(classes)) and set(classes) - class_weight.keys():
        raise ValueError(f"class_weight has {unknown.pop()!r}, but the classes are {classes}")
    return np.array([number("a class's weight", class_weight.get(it, 1)) for it in classes])


class SVC(ClassifierMixin, Tuned):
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
    route : {"auto", "kernel", "linear"}
        Train from kernel values, or from features with no Gram matrix. "auto" takes the latter for
        many items, and warns if its features only approximate the kernel.
    landmarks : int, optional
        The items that span such features. More are slower, and closer to the kernel.
    random_state : int, RandomState or None
        Seeds the folds and the landmarks.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    kernel_ : str
        The kernel that was chosen, with every parameter written out.
    C_ : float
    route_ : str
        What it was trained from.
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
        route: str = "auto",
        landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.class_weight = class_weight
        self.search_folds = search_folds
        self.tol = tol
        self.route = route
        self.landmarks = landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the items ``X``. The search keeps each of ``groups`` within one fold."""
        items = self._training_items(X)
        classes, codes = _targets.classes(y, len(items), self)
        weights, names = item_weights(sample_weight, len(items)), _targets.names(classes)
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
            costs=[number("C", it) for it in listed(self.C)],
            balanced=self.class_weight == "balanced",
            tolerance=number("tol", self.tol),
            **self._search(groups),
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

    def _explanation(self, row: dict[str, Any], positive: int | None) -> Explanation:
        for key in ("prediction", "runner_up"):
            row[key] = None if row[key] is None else self._classes.item(row[key])
        found = Explanation(**row)
        return found if positive in (None, self._columns[1]) else found._negated()

    def strongest(self, top: int = 20, label: Any = None) -> Parts:
        """The fragments, or else training items, that weigh most for or against a class.

        A weight above 0 speaks for ``label``. Of two classes, that is by default the second.
        """
        model, classes = self._fitted(), self._classes.tolist()
        label = self.classes_[1] if label is None and len(classes) == 2 else label
        if label not in classes:
            raise ValueError(f"label must be one of {self.classes_.tolist()}, not {label!r}")
        lists = dict(_xifold.strongest(model, count("top", top)))
        name = model.facts()["classes"][classes.index(label)]
        return lists[name] if name in lists else negated(*lists.values())


class _Regressor(RegressorMixin, Tuned):
    _task = "regress"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the items ``X``. The search keeps each of ``groups`` within one fold."""
        items = self._training_items(X)
        targets, weights = (
            _targets.values(y, len(items), self),
            item_weights(sample_weight, len(items)),
        )
        self._train(items, targets, weights, **self._search(groups), **self._options())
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
    kernel, C, search_folds, tol, route, landmarks, random_state
        As for :class:`SVC`. The search minimises the squared error.
    epsilon : float, optional
        The error that costs nothing; by default a tenth of the targets' standard deviation.

    Attributes
    ----------
    kernel_, C_, route_, trials_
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
        route: str = "auto",
        landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.search_folds = search_folds
        self.tol = tol
        self.route = route
        self.landmarks = landmarks
        self.random_state = random_state

    def _options(self) -> dict[str, Any]:
        return {
            "costs": [number("C", it) for it in listed(self.C)],
            "epsilon": None if self.epsilon is None else number("epsilon", self.epsilon),
            "tolerance": number("tol", self.tol),
        }


class KernelRidge(_Regressor):
    """Least squares with a penalty and an intercept. Unlike :class:`SVR`, it keeps every item.

    Parameters
    ----------
    kernel, search_folds, route, landmarks, random_state
        As for :class:`SVC`.
    alpha : float or a list of them, optional
        The penalty, which is 1 / C. By default it is searched.

    Attributes
    ----------
    alpha_ : float
    kernel_, route_, trials_
        As for :class:`SVR`.
    """

    def __init__(
        self,
        kernel: Kernels = None,
        *,
        alpha: Costs = None,
        search_folds: int = 5,
        route: str = "auto",
        landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.search_folds = search_folds
        self.route = route
        self.landmarks = landmarks
        self.random_state = random_state

    def _options(self) -> dict[str, Any]:
        alphas = [number("alpha", it) for it in listed(self.alpha)]
        if not all(0 < alpha < np.inf for alpha in alphas):
            raise ValueError(f"alpha must be finite and above 0, not {self.alpha!r}")
        return {"costs": [1 / alpha for alpha in alphas], "ridge": True}

    def _adopt(self, model: _xifold.Model) -> None:
        super()._adopt(model)
        self.alpha_ = 1 / self.C_

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"kernel": facts["kernel"], "alpha": 1 / facts["C"]}


class OneClassSVM(OutlierMixin, Predictor):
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
        self._train(
            items, None, item_weights(sample_weight, len(items)), nu=nu, tolerance=tolerance
        )
        return self

    def _adopt(self, model: _xifold.Model) -> None:
        super()._adopt(model)
        self.offset_ = -model.facts().get("bias", 0.0)

    def _explanation(self, row: dict[str, Any], positive: int | None) -> Explanation:
        return Explanation(**row | {"prediction": 2 * row["prediction"] - 1})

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
