"""What the autoencoder and the hidden Markov models expose, against their definitions."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import xifold


def test_the_matrices_give_the_states(waves):
    model = xifold.Autoencoder(6, horizon=10).fit(waves[0])
    state, states = np.zeros(6), []
    for step in waves[0][3]:
        states.append(state := model.A_ @ step + model.B_[0] @ state)
    assert_allclose(model.transform_nodes(waves[0])[3], states, atol=1e-12)
    assert_allclose(model.transform(waves[0])[3], state, atol=1e-12)
    assert_allclose(model.set_params(pool="mean").transform(waves[0])[3], np.mean(states, axis=0))


def test_series_decode_with_shapes_or_presence(waves):
    series = waves[0][:4]
    plain = xifold.Autoencoder("exact").fit(series)
    marked = xifold.Autoencoder("exact", presence=True).fit(series)
    with pytest.raises(ValueError, match="like=ITEMS, or fit with presence=True"):
        plain.inverse_transform(plain.transform(series))
    for model, like in ((plain, series), (marked, None)):
        decoded = model.inverse_transform(model.transform(series), like)
        assert_allclose(np.vstack(list(decoded)), np.vstack(series), atol=1e-8)


def test_statistics_add_up(waves):
    model = xifold.Autoencoder(5, horizon=8, presence=True)
    total = sum(
        pickle.loads(pickle.dumps(model.statistics(waves[0][at : at + 10])))
        for at in range(0, 40, 10)
    )
    assert repr(total) == f"<Statistics of 40 sequences with {sum(map(len, waves[0]))} steps>"
    summed = model.fit_statistics(total).transform(waves[0])
    assert_allclose(summed, model.fit(waves[0]).transform(waves[0]), atol=1e-9)
    with pytest.raises(ValueError, match="another horizon"):
        xifold.Autoencoder(5, horizon=9).fit_statistics(total)


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_the_parameters_give_the_likelihood(waves, covariance):
    model = xifold.HMM(3, covariance_type=covariance).fit(waves[0])
    steps = waves[0][0][:4]
    densities = [
        scipy.stats.multivariate_normal(*it).pdf(steps)
        for it in zip(model.means_, model.covars_, strict=True)
    ]
    joint = {
        path: model.startprob_[path[0]]
        * np.prod(model.transmat_[path[:-1], path[1:]])
        * np.prod([densities[state][at] for at, state in enumerate(path)])
        for path in itertools.product(range(3), repeat=4)
    }
    assert_allclose(model.score_samples([steps]), np.log(sum(joint.values())))
    assert tuple(model.decode([steps])[1][0]) == max(joint, key=joint.get)
    first = [sum(it for path, it in joint.items() if path[0] == state) for state in range(3)]
    assert_allclose(model.posteriors([steps])[0][0], first / sum(first), atol=1e-12)


def test_samples_take_lengths_or_shapes(dna, forest):
    chain, tree = xifold.HMM(2).fit(dna[0]), xifold.BottomUpHMM(2).fit(forest[0])
    reads, states = chain.sample([3, 0, 500], random_state=0)
    assert list(map(len, reads)) == list(map(len, states)) == [3, 0, 500]
    assert set(reads[2]) == set(chain.symbols_) == set("ACGT")
    assert_allclose(tree.sample(forest[0])[0].sizes, xifold.as_items(forest[0]).sizes)
    assert tree.transmat_.shape == (len(tree.switching_), 2, 2)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (xifold.SVC(C=1), [0, 1]),
        (xifold.SVC(C=1, route="linear"), [False, True]),
        # NumPy sorts these the other way round than a model does.
        (xifold.SVC(C=1), ["10", "9"]),
        (xifold.SVR(C=1), [0.0, 2.5]),
    ],
)
def test_explanations_add_up_and_find_the_motif(dna, model, names):
    reads = dna[0]
    model.set_params(kernel="normalize(spectrum(k=7))").fit(reads, np.array(names)[dna[1]])
    scores = getattr(model, "decision_function", model.predict)(reads)
    found = model.explain(reads, top=2)
    assert [it.prediction for it in found] == model.predict(reads).tolist()
    assert_allclose([it.bias + it.rest + sum(dict(it.parts).values()) for it in found], scores)
    assert_allclose([it.bias + it.nodes.sum() for it in found], scores)
    for fragment, weight in (found[1].parts[0], model.strongest(1)[0]):
        assert fragment == "GATTACA" and weight > 0
    assert "GATTACA" in str(found[1]).splitlines()[1]


def test_an_unconverged_fit_warns(waves):
    with pytest.warns(ConvergenceWarning, match="EM did not converge") as warnings:
        assert not xifold.HMM(4, max_iter=2).fit(waves[0]).converged_
    assert warnings[0].filename == __file__


def test_mistakes_get_plain_messages(dna, forest):
    with pytest.raises(NotFittedError):
        xifold.Autoencoder().save("never")
    with pytest.raises(ValueError, match="sst needs trees"):
        xifold.gram(dna[0], kernel="sst")
    with pytest.raises(
        ValueError, match="the model is for sequences of symbols, but the data holds trees"
    ):
        xifold.Autoencoder(2).fit(dna[0]).transform(forest[0])
    with pytest.raises(
        ValueError, match="n_components must be a whole number of at least 1, not -1"
    ):
        xifold.Autoencoder(-1).fit(dna[0])
    with pytest.raises(TypeError, match="a kernel is an expression"):
        xifold.SVC(len).fit(*dna)
