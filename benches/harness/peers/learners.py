"""scikit-learn's learners."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KernelCenterer, Normalizer, normalize
from sklearn.svm import SVC, SVR, LinearSVC

import xifold

from .. import THREADS
from ..job import Call, Inputs, Peer, Values, as_is
from .kernels import counter

COSTS = [0.001, 0.01, 0.1, 1, 10, 100, 1000]
# The same kernel, as each side spells it.
GAUSSIAN, GAMMA = "gaussian(linear,sigma=0.5)", 2.0


def _peer(prepare: Callable[[Inputs], Call], values: Values = as_is) -> Peer:
    return Peer("scikit-learn", prepare, values)


def fit(model: Any, values: Values) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        X = inputs.X if isinstance(inputs.X, np.ndarray) else list(inputs.X)
        return lambda: model.fit(X, inputs.y)

    return _peer(prepare, values)


def predictions(model: Any, inputs: Inputs) -> Any:
    return model.predict(inputs.test)


def margins(model: Any, inputs: Inputs) -> Any:
    return model.decision_function(inputs.test)


def class_shares(classes: Any, inputs: Inputs) -> Any:
    return np.unique(classes, return_counts=True)[1]


def predicted_shares(model: Any, inputs: Inputs) -> Any:
    return class_shares(model.predict(inputs.test), inputs)


def eigenvalues(model: Any, inputs: Inputs) -> Any:
    return (model[-1] if hasattr(model, "steps") else model).eigenvalues_


def _predict(inputs: Inputs) -> Call:
    model = SVC(C=10, gamma=GAMMA, break_ties=True).fit(inputs.X, inputs.y)
    return lambda: model.predict(inputs.test)


def _ridge(inputs: Inputs) -> Call:
    """Centring the kernel and the targets gives KernelRidge the intercept that it lacks."""

    def run() -> Any:
        centerer, model = KernelCenterer(), KernelRidge(alpha=0.1, kernel="precomputed")
        gram = rbf_kernel(inputs.X, gamma=GAMMA)
        model.fit(centerer.fit(gram).transform(gram, copy=False), inputs.y - inputs.y.mean())
        return make_pipeline(centerer, model)

    return run


def _ridge_predictions(model: Any, inputs: Inputs) -> Any:
    return model.predict(rbf_kernel(inputs.test, inputs.X, gamma=GAMMA)) + inputs.y.mean()


def grid(kernel: str) -> Peer:
    """It is handed the Gram matrix, and cuts out each fold once for all values of C."""

    def prepare(inputs: Inputs) -> Call:
        gram, y = xifold.gram(inputs.X, kernel=kernel), inputs.y

        def right_in(fold: int) -> list[int]:
            train, test = inputs.folds != fold, inputs.folds == fold
            inside, across = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
            models = (SVC(C=c, kernel="precomputed").fit(inside, y[train]) for c in COSTS)
            return [int((model.predict(across) == y[test]).sum()) for model in models]

        def run() -> Any:
            with ThreadPoolExecutor(THREADS) as pool:
                right = np.sum(list(pool.map(right_in, range(10))), axis=0)
            SVC(C=COSTS[right.argmax()], kernel="precomputed").fit(gram, y)
            return right.max() / len(y)

        return run

    return _peer(prepare)


def cosine_neighbors(k: int) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        strings = list(inputs.X)
        search = NearestNeighbors(n_neighbors=5, metric="cosine", n_jobs=THREADS)
        return lambda: search.fit(counter(k).fit_transform(strings)).kneighbors()

    return _peer(prepare, lambda found, _: 1 - found[0])


def feature_neighbors(kernel: str, every: int) -> Peer:
    """It is handed the features, and answers every so many queries. Each finds itself first."""

    def prepare(inputs: Inputs) -> Call:
        rows = xifold.features(inputs.X, kernel)
        search = NearestNeighbors(n_neighbors=6, metric="cosine", n_jobs=THREADS)
        return lambda: search.fit(rows).kneighbors(rows[::every])

    return Peer("scikit-learn", prepare, lambda found, _: 1 - found[0][:, 1:], share=1 / every)


def _vector_neighbors(inputs: Inputs) -> Call:
    search = NearestNeighbors(n_neighbors=5, algorithm="brute")
    return lambda: search.fit(normalize(inputs.X)).kneighbors()


def _tanimoto(smiles: list[str]) -> Any:
    """Minima over maxima of Morgan counts, of radius 2 and 2,048 positions."""
    from rdkit import Chem
    from rdkit.Chem import rdFingerprintGenerator

    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    rows = np.array([generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(it)) for it in smiles])
    shared = np.zeros((len(rows), len(rows)))
    for level in range(rows.max()):
        above = (rows[:, rows.max(axis=0) > level] > level).astype(np.float32)
        shared += above @ above.T
    own = np.diag(shared)
    return shared / (own[:, None] + own - shared)


def morgan(values: Values, classify: bool) -> Peer:
    def run(inputs: Inputs) -> Any:
        search = GridSearchCV(
            (SVC if classify else SVR)(kernel="precomputed"),
            {"C": [0.1, 1, 10, 100]},
            scoring="roc_auc" if classify else "neg_root_mean_squared_error",
            cv=(StratifiedKFold if classify else KFold)(5, shuffle=True, random_state=0),
        )
        method, gram = "decision_function" if classify else "predict", _tanimoto(inputs.smiles)
        return cross_val_predict(search, gram, inputs.y, cv=inputs.folds, method=method)

    return Peer("Morgan counts", lambda inputs: lambda: run(inputs), values)


_DENSE = FunctionTransformer(lambda counts: counts.toarray())

CLASSIFIER = fit(SVC(C=10, gamma=GAMMA, break_ties=True), predicted_shares)
PREDICT = _peer(_predict, class_shares)
REGRESSOR = fit(SVR(C=10, gamma=GAMMA, epsilon=0.05), predictions)
RIDGE = _peer(_ridge, _ridge_predictions)
PCA = fit(KernelPCA(10, kernel="rbf", gamma=GAMMA, eigen_solver="arpack"), eigenvalues)
SPECTRUM_PCA = fit(
    make_pipeline(counter(5), Normalizer(), _DENSE, KernelPCA(10, eigen_solver="arpack")),
    eigenvalues,
)
LINEAR = fit(make_pipeline(counter(6), Normalizer(), LinearSVC(C=1, loss="hinge")), margins)
VECTOR_NEIGHBORS = _peer(_vector_neighbors, lambda found, _: 1 - found[0] ** 2 / 2)
