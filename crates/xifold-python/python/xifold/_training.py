"""What the estimators that train kernel machines share."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from . import _xifold
from ._base import Floats, Saved
from ._checks import choice, count, seed, warn_unless
from ._explanation import Explanation, Parts
from .kernels import KernelLike, _text

Kernels = KernelLike | Sequence[KernelLike] | None
Costs = float | Sequence[float] | None


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | np.ndarray) else [value]


def item_weights(sample_weight: Any, items: int) -> Floats | None:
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


class Predictor(Saved):
    _task: ClassVar[str]
    kernel: Any

    def _train(
        self,
        items: _xifold.Collection,
        targets: list[str] | None,
        weights: Floats | None,
        **options: Any,
    ) -> None:
        options |= {
            "task": self._task,
            "kernels": [_text(kernel) for kernel in listed(self.kernel)],
            "weights": None if weights is None else weights.tolist(),
        }
        model, self.trials_ = _xifold.train(items, targets, options)
        self._adopt(model)
        if options.get("linear") is None and not model.facts()["exact"]:
            message = f"the route is {self.route_}; route='kernel' is exact and slower"
            warnings.warn(message, stacklevel=3)

    def _adopt(self, model: _xifold.Model) -> None:
        facts = model.facts()
        self._model, self.kernel_ = model, facts["kernel"]
        if "C" in facts:
            self.C_, self.route_ = facts["C"], facts["route"]
        warn_unless(facts["converged"], "the solver")

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {"kernel": facts["kernel"], "C": facts.get("C")}

    def _scores(self, X: Any) -> Floats:
        items = self._items(X)
        return self._model.predict(items)[1]

    def explain(self, X: Any, top: int = 10, *, occlude: bool = False) -> list[Explanation]:
        """The ``top`` parts of each item's score.

        They are exact fragments for every feature map and for ``sst``, also under ``normalize``,
        ``scale``, ``sum`` and ``field``, and the weights of the nodes then add up to the score less
        the bias. Under other kernels they are training items, and nodes get weights only with
        ``occlude``: how far the score falls when a node's label is hidden.
        """
        items = self._items(X)
        rows, positive = _xifold.explain(self._model, items, count("top", top, least=0), occlude)
        return [self._explanation(row, positive) for row in rows]

    def _explanation(self, row: dict[str, Any], positive: int | None) -> Explanation:
        return Explanation(**row | {"prediction": row["score"]})

    def strongest(self, top: int = 20) -> Parts:
        """The fragments, or else training items, that weigh most in the model as a whole."""
        return _xifold.strongest(self._fitted(), count("top", top))[0][1]

    def reduce(self, minimal: bool = False) -> Self:
        """A copy that gives the same scores from a dynamical system, with ``A_`` and ``B_``.

        The kernel must be ``routes`` or ``normalize(routes)`` or, unless the system is to be the
        ``minimal`` one, ``poly``, ``exp`` or ``gaussian`` of those.
        """
        reduced = copy.copy(self)
        reduced._model = self._fitted().reduce(minimal)
        return reduced


class Tuned(Predictor):
    """A predictor that has targets to choose a model by."""

    search_folds: int
    route: str
    landmarks: int | None
    random_state: Any

    def _search(self, groups: Any) -> dict[str, Any]:
        routes = {"auto": None, "kernel": False, "linear": True}
        return {
            "groups": None if groups is None else list(map(str, column_or_1d(groups))),
            "folds": count("search_folds", self.search_folds, least=2),
            "linear": routes[choice("route", self.route, *routes)],
            "landmarks": None if self.landmarks is None else count("landmarks", self.landmarks),
            "seed": seed(self.random_state),
        }
