"""The table of jobs."""

# ruff: noqa: E501

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from . import data
from .job import Data, Family, Inputs, Job, Peer, Values
from .peers import autoencoder, hmm, kernels, learners, readers
from .peers.kernels import grakel, node_pairs, pairwise, walk_sums
from .peers.learners import COSTS, GAUSSIAN


def fit(name: str, on: Data, p: int, peer: bool = True, slow: bool = False) -> Job:
    call, propack = f"xifold.Autoencoder({p}).fit(X)", autoencoder.propack(p) if peer else None
    return Job(f"fit/{name}", on, call, propack, lambda it, _: it.singular_values_, slow=slow)


def gram(name: str, on: Data, kernel: str, peer: Peer | None = None, within: float = 1e-9) -> Job:
    call = f'xifold.gram(X, kernel="{kernel}")'
    return Job(f"gram/{name}", on, call, peer, kernels.row_sums, within)


def features(name: str, on: Data, k: int) -> Job:
    call = f'xifold.features(X, "spectrum(k={k})")'
    return Job(f"features/{name}", on, call, kernels.counts(k), kernels.squared_norms)


def neighbors(name: str, on: Data, kernel: str, peer: Peer | None = None) -> Job:
    call = f'xifold.neighbors(X, kernel="{kernel}")'
    return Job(f"neighbors/{name}", on, call, peer, lambda found, _: found[0])


def grid(name: str, on: Data, kernel: str) -> Job:
    call = f'xifold.SVC("{kernel}", C={COSTS}, search_folds=10).fit(X, y, groups=folds)'
    peer = learners.grid(kernel)
    return Job(f"svm/grid/{name}", on, call, peer, lambda it, _: it.trials_[0]["score"], 2e-3)


def linear(name: str, count: int, peer: Peer) -> Job:
    call = 'xifold.SVC("normalize(spectrum(k=6))", C=1).fit(X, y)'
    return Job(f"linear/{name}", data.generated_dna(count), call, peer, learners.margins, 1e-2)


def em(name: str, on: Data, states: int, covariance: str = "diag", within: float = 1e-4) -> Job:
    full = ', covariance_type="full"' * (covariance == "full")
    call = f"xifold.HMM({states}{full}, max_iter={hmm.STEPS}, tol=0).fit(X)"
    peer = hmm.fit(states, covariance)
    return Job(f"em/{name}", on, call, peer, lambda it, inputs: it.score(inputs.X), within)


def sizes(loaded: Any, inputs: Inputs) -> Any:
    return loaded.items.sizes


def vector_sums(loaded: Any, inputs: Inputs) -> Any:
    return [sum(it.values()) if isinstance(it, dict) else it.sum() for it in loaded.items]


def read(name: str, on: Data, peer: Peer | None, values: Values = sizes) -> Job:
    return Job(f"read/{name}", on, "xifold.load(path)", peer, values)


def accuracy(model: Any, inputs: Inputs) -> Any:
    return np.mean(model.predict(inputs.test) == inputs.truth)


def auc(model: Any, inputs: Inputs) -> Any:
    return roc_auc_score(inputs.truth, model.decision_function(inputs.test))


def default(name: str, on: Data, values: Values = accuracy, score: str = "accuracy") -> Job:
    return Job(f"default/{name}", on, "xifold.SVC().fit(X, y)", values=values, score=score)


def molecules(name: str, on: Data, classify: bool) -> Job:
    def pooled(scores: Any, inputs: Inputs) -> Any:
        return (roc_auc_score if classify else root_mean_squared_error)(inputs.y, scores)

    model, method = ("SVC", ', method="decision_function"') if classify else ("SVR", "")
    call = f"cross_val_predict(xifold.{model}(), X, y, cv=folds{method})"
    peer, score = learners.morgan(pooled, classify), "AUC" if classify else "RMSE"
    return Job(f"default/{name}", on, call, peer, pooled, score=score, slow=classify)


# strkernels adds up the subsequence kernels of all lengths.
UP_TO_3 = "sum(subsequence(n=1),subsequence(n=2),subsequence(n=3))"
WL, WL_OA = (
    grakel("WeisfeilerLehman", n_iter=5),
    grakel("WeisfeilerLehmanOptimalAssignment", n_iter=5),
)
PATHS = grakel("ShortestPath")
WALKS = grakel("RandomWalkLabeled", walk_sums, lamda=0.01)
NCI1_PART = data.sampled(data.NCI1, 1000)

# fmt: off
FAMILIES = [
    Family(
        "Autoencoder",
        "SciPy runs `svds(solver=\"propack\")` on the sparse data matrix, whose building is left out of its time and "
        "memory. The singular values are compared. NumPy encodes all sequences together, with two matrix products a step.",
        [
            fit("chorales", data.CHORALES, 250),
            fit("piano-valid", data.PIANO_VALID, 100),
            fit("nottingham", data.NOTTINGHAM, 100, slow=True),
            fit("piano", data.PIANO, 100, peer=False),
            fit("vowels", data.VOWELS, 64),
            fit("strokes", data.STROKES, 64),
            fit("inex2005", data.INEX_2005, 256),
            fit("treebank-dev", data.TREEBANK_DEV, 256),
            fit("treebank", data.TREEBANK, 256, slow=True),
            Job("fit/long-series", data.TONES, "xifold.Autoencoder(64, horizon=512).fit(X)"),
            Job("fit/exact/inex2005", data.INEX_2005, 'xifold.Autoencoder("exact").fit(X)', slow=True),
            Job("fit/exact/inex2006", data.INEX_2006, 'xifold.Autoencoder("exact").fit(X)'),
            Job("encode/all-steps", data.NOTTINGHAM, "model.transform_nodes(X)", autoencoder.RECURRENCE,
                lambda states, _: np.concatenate([it.sum(axis=1) for it in states]),
                setup="xifold.Autoencoder(250, horizon=16).fit(X)"),
            Job("encode/trees", data.TREEBANK, "model.transform(X)", setup="xifold.Autoencoder(128).fit(X[:500])"),
        ],
    ),
    Family(
        "String kernels",
        "Each side ends with the whole `f64` matrix, and the sums of its rows are compared. scikit-learn counts k-mers "
        "with `CountVectorizer` and multiplies the counts, as dense rows for DNA. NumPy builds dense features. SMS has "
        "`?` for characters beyond ASCII.",
        [
            gram("spectrum/dna", data.EP300, "spectrum(k=5)", kernels.SPECTRUM),
            gram("spectrum/proteins", data.SCOP, "spectrum(k=5)", kernels.SPECTRUM),
            gram("spectrum/text", data.SMS, "spectrum(k=5)", kernels.SPECTRUM),
            gram("mismatch/dna", data.EP300, "mismatch(k=5,m=1)", kernels.MISMATCH),
            gram("gapped/dna", data.EP300, "gapped(g=10,m=4)", kernels.GAPPED),
            gram("subsequence/dna", data.EP300, UP_TO_3, kernels.SUBSEQUENCE.on(200)),
            gram("subsequence/proteins", data.sampled(data.SCOP, 1000), UP_TO_3, kernels.SUBSEQUENCE.on(150)),
            gram("subsequence/text", data.sampled(data.SMS, 2000), UP_TO_3, kernels.SUBSEQUENCE.on(300)),
            gram("weighted-degree/dna", data.EP300, "weighted_degree(degree=8)", kernels.WEIGHTED_DEGREE.on(1500)),
            gram("substrings/proteins", data.SCOP, "substrings"),
            features("dna", data.EP300_LONG, 6),
            features("proteins", data.SCOP, 5),
            features("text", data.SMS, 3),
        ],
    ),
    Family(
        "Tree kernels",
        "SVM-light-TK is not in PyPI, and was not timed. \"Pair at a time\" is its published algorithm in Rust, on "
        "both threads, with sorted whole-number labels and no allocation per pair (`benches/src/pairwise.rs`).",
        [
            gram("sst/questions", data.QUESTIONS, "sst(leaves=false)", pairwise("sst")),
            gram("sst/inex2005", data.INEX_2005, "sst(leaves=false)", pairwise("sst")),
            gram("ptk/questions", data.QUESTIONS, "ptk", pairwise("ptk")),
            gram("ptk/inex2005", data.INEX_2005, "ptk", pairwise("ptk")),
            gram("st/questions", data.QUESTIONS, "st"),
        ],
    ),
    Family(
        "Graph kernels",
        "GraKeL runs with its default of one job. Its sample of DD is scaled by pairs of nodes within each graph. Its "
        "walks are solved iteratively, and are compared without the pairs of unlike nodes that it also counts. It has no "
        "marginalized or tree-pattern kernel. Some C++ programs are faster than GraKeL, and were not timed.",
        [
            gram("wl/mutag", data.MUTAG, "wl(h=5,edge_labels=false)", WL),
            gram("wl/nci1", data.NCI1, "wl(h=5)", WL),
            gram("wl/dd", data.DD, "wl(h=5)", WL),
            gram("wl/imdb", data.IMDB, "wl(h=5)", WL),
            gram("wl-oa/nci1", data.NCI1, "wl_oa(h=5)", WL_OA.on(500)),
            gram("shortest-path/nci1", data.NCI1, "shortest_path", PATHS),
            gram("shortest-path/dd", data.DD, "shortest_path", PATHS.on(20, node_pairs)),
            gram("random-walk/nci1", NCI1_PART, "random_walk(lambda=0.01,steps=inf)", WALKS.on(80), 1e-3),
            gram("random-walk/finite", data.NCI1, "random_walk"),
            gram("marginalized/nci1", data.sampled(data.NCI1, 600), "marginalized"),
            gram("tree-pattern/nci1", data.sampled(data.NCI1, 2500), "tree_pattern"),
            gram("tree-pattern/dd", data.sampled(data.DD, 40), "tree_pattern"),
            gram("unfolded/nci1", data.NCI1, "unfolded(sst)"),
        ],
    ),
    Family(
        "Learners",
        "In `svm/grid`, both sides search 7 values of C on the same 10 folds and refit the best, and the best scores are "
        "compared. scikit-learn is handed the Gram matrix, while xifold computes it, but drops a C that is clearly behind "
        "after two folds. Elsewhere both start from the items, and their results on held-out items, or their eigenvalues, "
        "are compared; of classes, the number predicted for each. LIBSVM uses one thread for a fit. Kernel PCA's peer is "
        "ARPACK. The linear route's is `CountVectorizer` and `LinearSVC(loss=\"hinge\")`, which stops at its limit of "
        "1,000 passes; its sample is scaled by the number of items. The generated DNA has a noisy motif in half of its reads of 100 bases.",
        [
            grid("nci1", data.NCI1, "normalize(wl(h=5))"),
            grid("dna", data.EP300, "normalize(spectrum(k=5))"),
            Job("svm/classes", data.FRAMES, f'xifold.SVC("{GAUSSIAN}", C=10).fit(X, y)', learners.CLASSIFIER,
                learners.predicted_shares, 1e-2),
            Job("svm/predict", data.FRAMES, "model.predict(test)", learners.PREDICT, learners.class_shares, 1e-2,
                setup=f'xifold.SVC("{GAUSSIAN}", C=10).fit(X, y)'),
            Job("svm/values", data.FRAME_VALUES, f'xifold.SVR("{GAUSSIAN}", C=10, epsilon=0.05).fit(X, y)',
                learners.REGRESSOR, learners.predictions, 1e-2),
            Job("ridge", data.FRAME_VALUES, f'xifold.KernelRidge("{GAUSSIAN}", alpha=0.1).fit(X, y)', learners.RIDGE,
                learners.predictions, 1e-5),
            Job("pca/vectors", data.FRAMES, f'xifold.KernelPCA(10, kernel="{GAUSSIAN}").fit(X)', learners.PCA,
                learners.eigenvalues),
            Job("pca/dna", data.EP300, 'xifold.KernelPCA(10, kernel="normalize(spectrum(k=5))").fit(X)',
                learners.SPECTRUM_PCA, learners.eigenvalues),
            Job("k-means", data.NCI1, 'xifold.KernelKMeans(8, kernel="normalize(wl)").fit(X)'),
            linear("100k", 10**5, learners.LINEAR),
            linear("million", 10**6, learners.LINEAR.on(10**5, lambda inputs: len(inputs.X))),
            Job("linear/trees", data.SENTIMENTS, 'xifold.SVC("normalize(sst)", C=1, route="linear").fit(X, y)'),
        ],
    ),
    Family(
        "Neighbours",
        "The five nearest of each item by cosine, exactly. scikit-learn runs `NearestNeighbors` on `CountVectorizer`'s "
        "counts, or by brute force on unit vectors. For code it is handed xifold's features, and answers every 50th "
        "query. The similarities are compared.",
        [
            neighbors("dna", data.EP300_LONG, "normalize(spectrum(k=8))", learners.cosine_neighbors(8)),
            neighbors("text", data.SMS, "normalize(spectrum(k=2))", learners.cosine_neighbors(2)),
            neighbors("vectors", data.FRAMES, "normalize(linear)", learners.VECTOR_NEIGHBORS),
            Job("neighbors/code", data.FUNCTIONS, 'xifold.neighbors(X, kernel="normalize(st(lambda=1))")',
                learners.feature_neighbors("normalize(st(lambda=1))", 50), lambda found, _: found[0][::50]),
        ],
    ),
    Family(
        "Hidden Markov models",
        "xifold takes ten steps of EM from a random start. hmmlearn, with `implementation=\"scaling\"`, takes the last two "
        "from xifold's eighth, on one thread. The final likelihoods are compared, and differ by the two sides' priors. "
        "That shows on the trajectories, whose runs of zeros give a state as small a variance as each side allows.",
        [
            em("dna/8", data.EP300_TRAIN, 8),
            em("dna/32", data.EP300_TRAIN, 32),
            em("vowels/8", data.VOWELS, 8),
            em("strokes/32", data.STROKES, 32, within=0.05),
            em("strokes/8-full", data.STROKES, 8, "full", within=0.05),
            Job("em/top-down", data.INEX_2005, "xifold.TopDownHMM(8, max_iter=10, tol=0).fit(X)"),
            Job("em/bottom-up", data.INEX_2005, "xifold.BottomUpHMM(8, max_iter=10, tol=0).fit(X)"),
            Job("viterbi", data.EP300_TRAIN, "model.decode(X)", hmm.VITERBI, lambda found, _: found[0].sum(),
                setup="xifold.HMM(8, max_iter=10, tol=0).fit(X)"),
        ],
    ),
    Family(
        "Readers",
        "From a file in the system's cache to each side's own objects. The size of each item is compared, or the sum of "
        "each row, or for code the number of functions. RDKit also checks valences and finds rings and stereocentres. "
        "`numpy.load` makes one copy, and checks nothing. `convert` jobs turn other libraries' objects into `Items`. "
        "A thread remembers the ring systems that it has met, so repeats flatter the molecule readers: the whole of "
        "`xifold inspect` on BBBP takes 40 ms.",
        [
            read("fasta", data.FASTA_FILE, readers.FASTA),
            read("brackets", data.BRACKETS_FILE, readers.BRACKETS),
            read("newick", data.NEWICK_FILE, readers.NEWICK),
            read("xml", data.XML_FILE, readers.XML),
            read("code", data.CODE_FOLDER, readers.CODE, lambda loaded, _: len(loaded)),
            read("smiles", data.SMILES_FILE, readers.SMILES),
            read("sdf", data.SDF_FILE, readers.SDF),
            read("csv", data.CSV_FILE, readers.CSV, vector_sums),
            read("libsvm", data.LIBSVM_FILE, readers.LIBSVM, vector_sums),
            read("npy", data.NPY_FILE, readers.NPY, vector_sums),
            read("tu", data.file("DD", "DD/DD.zip"), None),
            Job("convert/nltk", data.NLTK_TREES, "xifold.as_items(X)"),
            Job("convert/networkx", data.NETWORKX_GRAPHS, "xifold.as_items(X)"),
            Job("convert/rdkit", data.RDKIT_MOLECULES, "xifold.as_items(X)"),
        ],
    ),
    Family(
        "Accuracy with default settings",
        "The kernel and C are chosen by cross-validation on the training file, and the test file is then predicted. "
        "**The defaults were [revised after some of these scores were known](benchmarks/learning.md#the-default-settings).** "
        "For ESOL and BBBP, both sides tune inside the same ten random folds of the molecules that RDKit accepts, and the "
        "scores are pooled. That peer is scikit-learn's SVM with the Tanimoto kernel on Morgan counts of radius 2: another "
        "method, which searches four values of C on one thread, so the times have no ratio.",
        [
            default("inex2005", data.INEX_2005),
            default("inex2006", data.INEX_2006),
            default("vowels", data.VOWELS),
            default("strokes", data.STROKES),
            default("dna", data.EP300_TRAIN, auc, "AUC"),
            default("questions", data.DEPENDENCIES),
            molecules("esol", data.ESOL, classify=False),
            molecules("bbbp", data.BBBP, classify=True),
        ],
    ),
]
# fmt: on

JOBS = [job for family in FAMILIES for job in family.jobs]
