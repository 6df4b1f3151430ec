"""The estimators inside scikit-learn's own machinery."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import xifold
from xifold import kernels

BELL = "gaussian(linear,sigma=2)"


def not_applicable(estimator):
    """Two checks ask that a weight of 2 be the same as a repeated item."""
    if isinstance(estimator, xifold.OneClassSVM):
        reason = "rounding decides about the items that lie on the boundary"
    elif hasattr(estimator, "search_folds") and estimator.kernel is None:
        reason = "repeated items fall into other folds of the search"
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{it}_data": reason for it in ("dense", "sparse")}


@parametrize_with_checks(
    [
        xifold.Autoencoder(2),
        xifold.SVC(),
        xifold.SVC(BELL, C=1, tol=1e-10),
        xifold.SVR(),
        xifold.SVR("linear", C=1, epsilon=0.1, tol=1e-10),
        xifold.KernelRidge(),
        xifold.KernelRidge("linear", alpha=1),
        xifold.OneClassSVM(),
        xifold.KernelPCA(),
        xifold.KernelKMeans(2),
        xifold.GramTransformer(),
        xifold.FeatureTransformer(),
        xifold.HMM(2),
    ],
    expected_failed_checks=not_applicable,
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def then_classify(transformer):
    return make_pipeline(transformer, LogisticRegression(C=100, max_iter=1000))


SST = kernels.normalize(kernels.sst())
DECAYS = [0.1, 0.4]
# An estimator of trees, a parameter with two values, the scoring, and the least mean score.
SEARCHES = [
    (xifold.SVC(SST, C=10), "kernel__sst__lambda_", DECAYS, None, 0.8),
    (xifold.SVR(SST, C=10), "kernel__sst__lambda_", DECAYS, None, 0.4),
    (xifold.KernelRidge(SST, alpha=0.1), "kernel__sst__lambda_", DECAYS, None, 0.4),
    (xifold.OneClassSVM(SST), "nu", [0.1, 0.9], lambda it, X, y: (it.predict(X) > 0).mean(), 0.3),
    (xifold.KernelKMeans(3), "kernel", ["labels", "paths"], "rand_score", 0.3),
    (xifold.TopDownHMM(), "n_components", [1, 3], None, -100),
    (xifold.BottomUpHMM(), "n_components", [1, 3], None, -100),
    (xifold.Autoencoder(), "n_components", [2, 30], None, -1.5),
    (
        then_classify(xifold.Autoencoder(pool="mean")),
        "autoencoder__n_components",
        [2, 16],
        None,
        0.5,
    ),
    (then_classify(xifold.KernelPCA(8, kernel=SST)), "kernelpca__n_components", [1, 8], None, 0.7),
    (
        then_classify(xifold.FeatureTransformer()),
        "featuretransformer__kernel",
        ["labels", "paths"],
        None,
        0.8,
    ),
    (
        make_pipeline(xifold.GramTransformer(SST), sklearn.svm.SVC(kernel="precomputed", C=10)),
        "gramtransformer__kernel__sst__lambda_",
        DECAYS,
        None,
        0.8,
    ),
]


@pytest.mark.parametrize(("estimator", "name", "values", "scoring", "floor"), SEARCHES)
def test_a_parallel_search_scores_as_cross_validation_does(
    forest, estimator, name, values, scoring, floor
):
    (trees, classes), folds = forest, KFold(3)
    y = np.unique(classes, return_inverse=True)[1]
    search = GridSearchCV(
        estimator, {name: values}, scoring=scoring, cv=folds, n_jobs=2, error_score="raise"
    )
    found = search.fit(xifold.as_items(trees), y).cv_results_["mean_test_score"]
    alone = [clone(estimator).set_params(**{name: value}) for value in values]
    expected = [cross_val_score(it, trees, y, scoring=scoring, cv=folds).mean() for it in alone]
    assert_allclose(found, expected, rtol=1e-6)
    assert found.max() > floor


def test_a_search_finds_the_hidden_states():
    runs = ["A" * (3 + it % 5) + "C" * (4 + it % 3) for it in range(30)]
    search = GridSearchCV(xifold.HMM(), {"n_components": [1, 2]}, n_jobs=2).fit(runs)
    assert search.best_params_ == {"n_components": 2}


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_are_those_of_libsvm(forest, classes):
    trees, y = forest[0], np.array(["9", "10", "x"])[np.arange(60) % classes]
    weights, options = (
        1.0 + np.arange(60) % 4,
        {"C": 2, "tol": 1e-9, "class_weight": None if classes == 2 else {"x": 3}},
    )
    ours = xifold.SVC(SST, **options).fit(trees, y, sample_weight=weights)
    gram = xifold.gram(trees, kernel=SST)
    theirs = sklearn.svm.SVC(kernel="precomputed", **options).fit(gram, y, sample_weight=weights)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.decision_function(trees), theirs.decision_function(gram), atol=1e-5)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([-1.0, 3.0], dtype=np.float32),
        np.array([2**63 + 1, 2**63], dtype=np.uint64),
        np.array([10, 9], dtype=object),
        np.array(["01", "1"]),
        np.array(["", "a\tb"]),
        np.array([b"no", b"yes"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
        pd.Series(["b", "a"], dtype="category"),
        pd.Series(["b", "a"], dtype="string"),
        pd.Series([5, 7], dtype="Int64"),
    ],
    ids=lambda it: str(it.dtype),
)
def test_classes_may_be_of_any_type(dna, labels):
    reads, bound = dna
    y = labels.take(bound)
    model = xifold.SVC("spectrum(k=7)", C=1).fit(pd.Series(reads, index=range(80, 0, -1)), y)
    assert model.predict(reads).tolist() == y.tolist()
    assert model.classes_[(model.decision_function(reads) > 0) * 1].tolist() == y.tolist()


@pytest.mark.parametrize("y", [["a", None], ["a", np.nan], [1.0, np.nan], [0.5, 1.0], [1, 1], [1]])
def test_bad_classes_are_refused(y):
    with pytest.raises(ValueError, match="label type|NaN|one class|inconsistent"):
        xifold.SVC().fit(["ab", "cd"], np.array(y, dtype=object))


def test_the_own_search_takes_lists_and_groups(dna):
    reads, bound = dna
    model = xifold.SVC([kernels.spectrum(k=[1, 6]), "labels"], C=[0.1, 1], search_folds=4)
    model.fit(reads, bound, groups=np.arange(80) // 4)
    assert (len(model.trials_), model.kernel_) == (3, "spectrum(k=6,revcomp=false)")
    assert model.C_ in model.C


def test_items_go_through_splitters_and_wrappers(dna):
    train, test, known, hidden = train_test_split(xifold.as_items(dna[0]), dna[1], random_state=0)
    assert isinstance(train, xifold.Items)
    model = CalibratedClassifierCV(xifold.SVC("spectrum(k=6)", C=1)).fit(train, known)
    assert_array_equal(model.predict_proba(test).argmax(axis=1), hidden)


def test_columns_of_a_data_frame(dna):
    table = pd.DataFrame({"read": dna[0], "noise": np.cos(np.arange(80))})
    columns = ColumnTransformer([("read", xifold.FeatureTransformer("spectrum(k=7)"), ["read"])])
    model = then_classify(columns).fit(table, dna[1])
    assert model[0].get_feature_names_out()[model[1].coef_.argmax()] == "read__GATTACA"
    both = xifold.SVC("sum(field(read,spectrum(k=7)),field(noise,linear))", C=1).fit(table, dna[1])
    assert both.score(table, dna[1]) == 1
    states = xifold.Autoencoder(2).set_output(transform="pandas").fit_transform(table["read"])
    assert list(states.columns) == ["autoencoder0", "autoencoder1"]


def test_a_novelty_detector_weighs_an_item_as_its_copies(dna):
    reads, weights = np.array(dna[0]), np.arange(80) % 3
    model = xifold.OneClassSVM("normalize(spectrum)", tol=1e-10)
    weighted = model.fit(reads, sample_weight=weights).decision_function(reads)
    assert_allclose(model.fit(reads.repeat(weights)).decision_function(reads), weighted, atol=1e-8)


def test_sparse_rows_are_dense_rows():
    sparse = scipy.sparse.random_array((30, 12), density=0.3, format="coo", rng=0)
    dense = sparse.toarray()
    assert_allclose(xifold.gram(sparse, dense, "linear"), dense @ dense.T, atol=1e-14)
    regressor = xifold.SVR("gaussian(linear)").fit(dense, dense[:, 0])
    assert_allclose(regressor.predict(sparse), regressor.predict(dense), atol=1e-12)
    model = xifold.Autoencoder(4).fit(sparse)
    assert_allclose(model.singular_values_, np.linalg.svd(dense)[1][:4])
    assert_allclose(
        model.inverse_transform(model.transform(dense)), dense @ model.A_.T @ model.A_, atol=1e-12
    )


def test_kernel_objects():
    kernel = 2 * kernels.sst(0.2, leaves=False) + kernels.sst() + kernels.field("a b", "labels")
    assert (
        str(kernel) == 'sum(scale(sst(lambda=0.2, leaves=false), by=2), sst, field("a b", labels))'
    )
    assert kernel.get_params()["scale__sst__lambda_"] == 0.2
    assert kernel.get_params()["sst__leaves"] is True
    assert eval(repr(kernel), {name: getattr(kernels, name) for name in dir(kernels)}) == kernel
    assert pickle.loads(pickle.dumps(kernel)) == kernel
    changed = clone(xifold.SVC(kernel)).set_params(kernel__sst__lambda_=0.9).kernel
    assert "0.9" in str(changed) and "0.9" not in str(kernel)
    twice = (kernels.wl() * kernels.wl()).set_params(wl_2__h=1)
    assert repr(xifold.SVC(twice)) == "SVC(kernel=product(wl(), wl(h=1)))"
    with pytest.raises(ValueError, match="no parameter 'lamda'; it has lambda_, leaves"):
        kernels.sst(lamda=1)
    with pytest.raises(ValueError, match="did you mean spectrum"):
        xifold.Kernel("spektrum")


@pytest.mark.parametrize("name", sorted(set(dir(kernels)) - {"Kernel"}))
def test_written_out_defaults_are_the_defaults(name):
    inner = {"field": ["x", "labels"], "unfolded": ["sst"]}.get(name)
    if inner is None:
        help_text = getattr(kernels, name).__doc__
        inner = ["hmm"] * ("\nM\n" in help_text) + ["labels"] * ("\nK\n" in help_text)
    kernel = xifold.Kernel(name, *inner)
    spelled = clone(kernel).set_params(**kernel.get_params())
    wrap = "fisher({})" if name in ("hmm", "top_down", "bottom_up") else "{}"
    assert xifold._xifold.expand(wrap.format(spelled)) == xifold._xifold.expand(wrap.format(kernel))
