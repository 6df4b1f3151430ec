"""What the estimators share."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _xifold
from ._convert import convert

Floats = NDArray[np.float64]


class Estimator(BaseEstimator):
    """Takes whatever :func:`as_items` does."""

    def _training_items(self, X: Any) -> _xifold.Collection:
        return convert(X, self, reset=True)

    def _items(self, X: Any) -> _xifold.Collection:
        # scikit-learn's check takes longer than a small prediction, so it only makes the error.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return convert(X, self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags


class Saved(Estimator):
    """An estimator whose model the command line can open."""

    _model: _xifold.Model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for :func:`load_model` and the command line."""
        self._fitted().save(path)

    def _fitted(self) -> _xifold.Model:
        check_is_fitted(self)
        return self._model

    def _adopt(self, model: _xifold.Model) -> None:
        """Set all that was learned."""
        raise NotImplementedError

    @classmethod
    def _parameters_of(cls, facts: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _opened(cls, model: _xifold.Model) -> Self:
        facts = model.facts()
        estimator = cls(**cls._parameters_of(facts))
        estimator._adopt(model)
        if (columns := facts["columns"]) is not None:
            estimator.feature_names_in_ = np.array(columns, dtype=object)
            estimator.n_features_in_ = len(columns)
        return estimator

    def _system(self) -> _xifold.Model:
        model = self._fitted()
        if not model.facts()["has_matrices"]:
            raise AttributeError(
                "only an autoencoder without a label_kernel, or a reduced model, has A_ and B_"
            )
        return model

    @property
    def A_(self) -> Floats:
        """The input weights, of shape (p, n_features). A presence channel is the last column."""
        return self._system().matrix(False)

    @property
    def B_(self) -> Floats:
        """The weights on each child's state, of shape (n_positions, p, p). Sequences have one."""
        rows = self._system().matrix(True)
        return rows.reshape(-1, rows.shape[1], rows.shape[1])

    @property
    def symbols_(self) -> NDArray[np.object_] | None:
        """What each column of ``A_`` stands for, unless the features are only numbered."""
        symbols = self._system().symbols()
        return None if symbols is None else np.array(symbols, dtype=object)
