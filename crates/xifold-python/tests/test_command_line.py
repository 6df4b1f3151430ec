"""Python and the command line give the same results, and open each other's models."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import xifold


def table(text):
    return pd.read_csv(io.StringIO(text), sep="\t")


@pytest.mark.parametrize("kernel", ["normalize(ptk)", "gaussian(sst)", "autoencoder(p=5)"])
def test_gram(cli, treebank, kernel):
    Path("b.trees").write_text("(S (N a) (V new))\n")
    cli(f"gram a.trees -k {kernel} -o square.npy")
    cli(f"gram b.trees --against a.trees -k {kernel} -o row.npy")
    assert_array_equal(xifold.gram(treebank.items, kernel=kernel), np.load("square.npy"))
    new = [("S", ("N", "a"), ("V", "new"))]
    assert_array_equal(xifold.gram(new, treebank.items, kernel), np.load("row.npy"))


def test_a_kernel_with_a_model_per_class(cli, treebank):
    kernel = "fisher(top_down(states=2))"
    cli(f"gram a.trees -k {kernel} -o square.npy")
    found = xifold.GramTransformer(kernel).fit_transform(treebank.items, treebank.targets)
    assert_array_equal(found, np.load("square.npy"))


def test_neighbors(cli, treebank):
    for options, against in (("", None), ("--against a.trees", treebank.items)):
        rows = table(cli(f"neighbors a.trees --top 3 {options}"))
        similarities, indices = xifold.neighbors(treebank.items, against, top=3)
        assert_array_equal(similarities.ravel(), rows["similarity"])
        assert_array_equal(indices.ravel() + 1, rows["neighbor"])
    assert xifold.neighbors(treebank.items[:3], top=9)[1].shape == (3, 2)
    assert xifold.neighbors(treebank.items[:1])[1].shape == (1, 0)


def test_source_code_and_web_pages(cli):
    source = "def f(a):\n    return a + 1\ndef g():\n    print('x')\ndef h(b):\n    return b + 1\n"
    Path("a.py").write_text(source)
    data, rows = xifold.load("a.py"), table(cli("neighbors a.py --top 1"))
    similarities, indices = xifold.neighbors(data.items, top=1)
    assert_array_equal(data.ids[indices[:, 0]], rows["neighbor"])
    assert_array_equal(similarities[:, 0], rows["similarity"])
    assert xifold.load(io.StringIO(source), language="python").items == data.items
    assert len(xifold.load("a.py", unit="file", names="all")) == 1
    page = xifold.load(io.StringIO("<p>text"), format="html").items
    assert page[0] == ("html", "head", ("body", "p"))


def test_features(cli, treebank):
    cli("features a.trees -k st -o features.npz --names names.tsv")
    matrix, names = xifold.features(treebank.items, "st", return_names=True)
    assert (matrix != scipy.sparse.load_npz("features.npz")).nnz == 0
    assert names.tolist() == table(Path("names.tsv").read_text())["name"].tolist()
    assert (xifold.features(treebank.items[:5], "st", like=treebank.items) != matrix[:5]).nnz == 0


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("-p 12", xifold.Autoencoder(12)),
        ("--energy 0.8 --horizon 2", xifold.Autoencoder(0.8, horizon=2)),
        ("--exact", xifold.Autoencoder("exact")),
        (
            "-p 5 --label-kernel gaussian(labels)",
            xifold.Autoencoder(5, label_kernel="gaussian(labels)"),
        ),
    ],
)
def test_autoencoder(cli, treebank, options, model):
    cli(f"fit a.trees {options} -o theirs")
    model.fit(treebank.items).save("ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert Path("ours").read_bytes() in pickle.dumps(model)

    opened = xifold.load_model("theirs")
    cli("encode ours a.trees -o states.npy")
    cli("encode ours a.trees --all-nodes -o nodes.npy")
    cli("decode ours states.npy -o back.trees")
    assert_array_equal(opened.transform(treebank.items), np.load("states.npy"))
    assert_array_equal(np.vstack(opened.transform_nodes(treebank.items)), np.load("nodes.npy"))
    assert opened.inverse_transform(np.load("states.npy")) == xifold.load("back.trees").items
    report = json.loads(cli("reconstruct ours a.trees --json"))
    assert opened.reconstruct(treebank.items)[:2] == (report["exact"], report["relative_error"])
    if model.label_kernel is None:
        cli("export ours -o weights.npz")
        weights = np.load("weights.npz")
        assert_array_equal(opened.A_, weights["A"])
        assert_array_equal(opened.B_, weights["B"])
        assert_array_equal(opened.symbols_, weights["feature_names"])
    else:
        assert not hasattr(opened, "A_")


def test_classifier_with_the_default_search(cli, treebank):
    report = json.loads(cli("train a.trees -o theirs --json"))
    model = xifold.SVC().fit(treebank.items, treebank.targets)
    assert (model.kernel_, model.C_) == (report["kernel"], report["C"])
    model.save("ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    opened = xifold.load_model("theirs")
    assert (opened.kernel, opened.classes_.tolist()) == (model.kernel_, ["ash", "elm", "oak"])
    assert_array_equal(
        opened.predict(treebank.items), table(cli("predict ours a.trees"))["prediction"]
    )


@pytest.mark.parametrize(
    ("options", "model", "method"),
    [
        ("", xifold.SVC(), "decision_function"),
        ("--task regress", xifold.SVR(), "predict"),
        ("--task regress --learner ridge", xifold.KernelRidge(), "predict"),
        ("--task novelty", xifold.OneClassSVM(), "decision_function"),
    ],
)
def test_scores_on_a_table(cli, dna, options, model, method):
    pd.DataFrame({"y": dna[1], "read": dna[0], "other": "x"}).to_csv("a.csv", index=False)
    cli(f"train a.csv --column read --target y {options} -o theirs")
    scores = table(cli("predict theirs a.csv"))["score"]
    opened = xifold.load_model("theirs")
    data = xifold.load("a.csv", like=opened)
    assert type(opened) is type(model)
    assert_array_equal(getattr(opened, method)(dna[0]), scores)
    # The saved model remembers the column.
    model.fit(data.items, data.targets).save("ours")
    assert_array_equal(table(cli("predict ours a.csv"))["score"], scores)


def test_the_second_class_scores_above_zero_whichever_was_positive(cli, dna):
    pd.DataFrame({"y": dna[1], "read": dna[0]}).to_csv("a.csv", index=False)
    cli("train a.csv --column read --target y --positive 0 -k spectrum(k=7) -o theirs")
    assert_array_equal(xifold.load_model("theirs").decision_function(dna[0]) > 0, dna[1])


@pytest.mark.parametrize("kernel", ["normalize(sst)", "normalize(ptk)"])
def test_explanations(cli, treebank, kernel):
    model = xifold.SVC(kernel, C=1).fit(treebank.items, treebank.targets)
    model.save("model")
    expected = json.loads(cli("explain model a.trees --top 4 --nodes --json"))
    for ours, theirs in zip(model.explain(treebank.items, 4, occlude=True), expected, strict=True):
        assert ours.parts == [(it["fragment"], it["weight"]) for it in theirs["parts"]]
        assert [ours.score, ours.bias, ours.rest] == [
            theirs[it] for it in ("score", "bias", "rest")
        ]
        assert ours.prediction == theirs["prediction"] != ours.runner_up
        assert len(ours.nodes) == len(theirs["nodes"])
    overall = json.loads(cli("explain model --top 3 --json"))[1]["parts"]
    assert model.strongest(3, "elm") == [(it["fragment"], it["weight"]) for it in overall]


def test_the_linear_route(cli, treebank):
    cli("train a.trees -k normalize(ptk) --route linear --landmarks 20 -o theirs")
    model = xifold.SVC("normalize(ptk)", route="linear", landmarks=20)
    model.fit(treebank.items, treebank.targets).save("ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert "approximate" in model.route_


def test_reduction(cli, treebank):
    model = xifold.SVC("normalize(routes)", C=1).fit(treebank.items, treebank.targets)
    model.save("full")
    cli("reduce full --minimal -o theirs")
    reduced, opened = model.reduce(minimal=True), xifold.load_model("theirs")
    assert_array_equal(reduced.B_, opened.B_)
    for system in (reduced, opened):
        assert_allclose(
            system.decision_function(treebank.items), model.decision_function(treebank.items)
        )
    assert not hasattr(model, "A_")


def test_projection_and_clusters(cli, treebank):
    cli("project a.trees -p 3 -o points.npy")
    pca, means = xifold.KernelPCA(3), xifold.KernelKMeans(3, random_state=5)
    assert_array_equal(pca.fit_transform(treebank.items), np.load("points.npy"))
    assert_allclose(pca.transform(treebank.items), np.load("points.npy"), atol=1e-12)
    clusters = table(cli("cluster a.trees --clusters 3 --seed 5"))["cluster"] - 1
    assert_array_equal(means.fit_predict(treebank.items), clusters)
    assert_array_equal(means.predict(treebank.items), clusters)


def test_a_damaged_model_or_pickle_is_refused(cli, dna):
    model = xifold.Autoencoder(2).fit(dna[0])
    model.save("model")
    whole = Path("model").read_bytes()
    damaged = whole[:-1] + bytes([whole[-1] ^ 1])
    Path("model").write_bytes(damaged)
    with pytest.raises(ValueError, match="model is damaged"):
        xifold.load_model("model")
    with pytest.raises(ValueError, match="the pickle is damaged"):
        pickle.loads(pickle.dumps(model).replace(whole, damaged))
