"""hmmlearn, started from one of xifold's models so that both end at the same likelihood."""

from copy import deepcopy
from typing import Any

import numpy as np

import xifold

from ..job import Call, Inputs, Peer

STEPS, THEIR_STEPS = 10, 2


def _like(ours: Any) -> Any:
    from hmmlearn.hmm import CategoricalHMM, GaussianHMM

    shared = {"n_iter": THEIR_STEPS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    if hasattr(ours, "means_"):
        model = GaussianHMM(ours.n_components, ours.covariance_type, **shared)
        model.means_, model.covars_ = ours.means_, ours.covars_
    else:
        model = CategoricalHMM(ours.n_components, n_features=ours.emissionprob_.shape[1], **shared)
        model.emissionprob_ = ours.emissionprob_
    model.startprob_, model.transmat_ = ours.startprob_, ours.transmat_
    return model


def _steps(ours: Any, inputs: Inputs) -> Any:
    if hasattr(ours, "means_"):
        return np.concatenate(list(inputs.X))
    numbers = {symbol: at for at, symbol in enumerate(ours.symbols_)}
    return np.array([[numbers[symbol]] for symbol in "".join(inputs.X)])


def fit(states: int, covariance: str) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        ours = xifold.HMM(states, covariance_type=covariance, max_iter=STEPS - THEIR_STEPS, tol=0)
        start, steps = _like(ours.fit(inputs.X)), _steps(ours, inputs)
        return lambda: (deepcopy(start).fit(steps, inputs.X.sizes), steps)

    def likelihood(found: Any, inputs: Inputs) -> Any:
        return found[0].score(found[1], inputs.X.sizes) / len(inputs.X)

    return Peer("hmmlearn", prepare, likelihood, share=THEIR_STEPS / STEPS)


def _viterbi(inputs: Inputs) -> Call:
    model, steps = _like(inputs.model), _steps(inputs.model, inputs)
    return lambda: model.decode(steps, inputs.X.sizes)


VITERBI = Peer("hmmlearn", _viterbi, lambda found, _: found[0])
