"""Inputs as users hold them."""

import ast
import io
import pickle
from xml.etree import ElementTree

import networkx as nx
import nltk
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import brackets
from numpy.testing import assert_array_equal
from rdkit import Chem

import xifold

SMILES = ["CC(=O)Oc1ccccc1C(=O)O", "C1=CC=CN1", "[Na+].[O-]N(=O)=O", "OC[C@H](N)c1cc[nH]n1", "C"]


def test_every_kind_of_tree_is_the_same(forest):
    trees = forest[0]
    texts = list(map(brackets, trees))
    parsed = xifold.trees(texts)
    assert list(parsed) == trees
    assert parsed == xifold.as_items(trees) == xifold.as_items(map(nltk.Tree.fromstring, texts))
    assert parsed == xifold.as_items(pd.Series(trees)) != parsed[::-1]
    assert xifold.trees(["(b,c)a;"], syntax="newick") == xifold.trees([["a", "b", ["c"]]])


def test_xml_elements_are_read_as_files_are():
    text = '<a xmlns="urn:x"><!-- no --><b>text<c/></b><d/></a>'
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    items = xifold.as_items([ElementTree.fromstring(text, parser)])
    assert items == xifold.load(io.StringIO(text), format="xml").items
    assert items[0] == ("a", ("b", "c"), "d")


def test_syntax_trees_keep_operators_names_and_constants():
    tree = xifold.as_items([ast.parse("x + 'x'", mode="eval").body])[0]
    assert tree == ("BinOp", ("Name", "x"), "Add", ("Constant", "'x'"))


def test_a_tree_may_be_deep_but_not_cyclic():
    deep = "leaf"
    for _ in range(100_000):
        deep = ("node", deep)
    items = xifold.as_items([deep])
    assert items.sizes.tolist() == [100_001] and xifold.as_items(list(items)) == items
    assert len(repr(items)) < 100
    loop = nltk.Tree("S", ["a"])
    loop.append(loop)
    with pytest.raises(ValueError, match="index 1: a node lies under itself"):
        xifold.as_items([nltk.Tree("S", []), loop])


def test_rdkit_molecules_are_their_smiles():
    parsed = xifold.molecules(SMILES)
    assert xifold.as_items([Chem.MolFromSmiles(it) for it in SMILES]) == parsed
    assert xifold.molecules([Chem.AddHs(Chem.MolFromSmiles(it)) for it in SMILES]) == parsed


def test_networkx_graphs():
    graph = nx.Graph()
    graph.add_nodes_from([("x", {"label": "C", "at": [0, 1]}), (7, {"label": "O", "at": [2, 3]})])
    graph.add_edge(7, "x", label="=", weight=2.0)
    for same in (graph, nx.MultiGraph(graph), graph.subgraph(graph), nx.DiGraph(graph)):
        assert xifold.as_items([same]) == xifold.molecules(["C=O"])
    chosen = xifold.graphs([graph], node_label=None, edge_label="weight", node_attributes="at")[0]
    assert (chosen.nodes, chosen.edges) == (["", ""], [(0, 1, "2.0")])
    assert chosen.attributes.tolist() == [[0, 1], [2, 3]]
    assert xifold.as_items([nx.path_graph(2, nx.DiGraph)])[0].directed
    with pytest.raises(ValueError, match=r"index 0: node 0 has no 'label', but \['club'\]"):
        xifold.as_items([nx.karate_club_graph()])


def test_arrays_in_any_layout():
    cube = np.arange(24).reshape(2, 4, 3)
    items = xifold.as_items(cube)
    assert_array_equal(items[1], cube[1])
    assert items == xifold.as_items(np.asfortranarray(cube, np.float32))
    assert items == xifold.as_items(list(cube)) == xifold.as_items(cube.tolist())
    assert items == xifold.as_items([pd.DataFrame(it) for it in cube])
    assert xifold.series(cube[:, :, 0]) == xifold.as_items(cube[:, :, :1])
    assert xifold.as_items(pd.Series(list(cube[0]))) == xifold.as_items(cube[0])
    assert xifold.as_items(iter(cube[0].tolist())).fields == {"data": "dense vectors"}


@pytest.mark.parametrize(
    "X",
    [
        ["", "naïve 🙂"],
        [[], ["to", "be"]],
        [np.ones((0, 2)), np.eye(2)],
        [[1.5, 2], [3, 4]],
        [{"a": 1.0}, {"b": 2, "a": 3}],
        [[{"a": 1.0}, {}], []],
        [scipy.sparse.eye_array(3).tocsr(), scipy.sparse.csr_array((1, 3))],
        scipy.sparse.eye_array(3),
        [("a", (), "b"), (), ("c",)],
        [(np.ones(2), (np.zeros(2),))],
        [xifold.Graph(["a", "b"], [(0, 1), (1, 1, "x")], True, np.eye(2)), xifold.Graph([], [])],
        {"word": ["ab", "c"], "tree": [("a", "b"), ("c",)]},
    ],
)
def test_items_convert_back_and_pickle(X):
    items = xifold.as_items(X)
    assert xifold.as_items(list(items)) == items == pickle.loads(pickle.dumps(items))
    assert xifold.concatenate([items[:1], items[1:]]) == items
    assert repr(items).startswith(f"<{len(items)} ")


def test_items_index_like_an_array():
    words = np.array(["a", "bc", "def", "g"])
    items = xifold.as_items(words)
    for key in (slice(None, None, -2), [3, -4, 3], words > "b", np.array([], int), slice(9, 20)):
        assert list(items[key]) == words[key].tolist()
    assert (items[-1], items[np.int32(1)]) == ("g", "bc")
    for key in (4, -5, [4], [True], 1.5, (0, 0)):
        with pytest.raises(IndexError):
            items[key]


@pytest.mark.parametrize(
    ("convert", "X", "error", "message"),
    [
        (xifold.as_items, ["a", None], TypeError, "index 1: expected a string, found NoneType"),
        (xifold.as_items, pd.Series([None, "a"]), TypeError, "index 0: expected a string"),
        (xifold.as_items, ["a", "\ud800"], ValueError, "index 1"),
        (xifold.as_items, [["a"], "b"], TypeError, "index 1: expected a list of tokens"),
        (xifold.as_items, [b"a"], TypeError, "index 0: xifold cannot read bytes"),
        (xifold.as_items, [("a", "b"), "(a b)"], TypeError, "index 1: expected a tree"),
        (xifold.as_items, [("a", object())], TypeError, "index 0: expected a node"),
        (xifold.as_items, [("a", 2.5)], ValueError, "index 0: a label is a vector of width 1"),
        (xifold.as_items, [np.eye(2), np.eye(3)], ValueError, "index 1: it has 3 channels"),
        (xifold.as_items, [np.eye(2), [[np.nan, 1]]], ValueError, "index 1: it holds NaN"),
        (xifold.as_items, [[1, 2], [np.inf, 1]], ValueError, "index 1: it holds NaN or an inf"),
        (xifold.as_items, [[1, 2], [3]], ValueError, "index 1 .* use xifold.series"),
        (xifold.as_items, [xifold.Graph("ab", [(0, 2)])], ValueError, "index 0: the edge"),
        (xifold.as_items, {"a": ["x"], "b": ["y", 1]}, TypeError, "field 'b', the item at index 1"),
        (xifold.as_items, "GATTACA", TypeError, "found one str"),
        (xifold.as_items, nx.path_graph(3), TypeError, "found Graph"),
        (xifold.as_items, np.ones((1, 1, 1), complex), ValueError, "Complex"),
        (xifold.trees, pd.DataFrame({"tree": ["(a b)"]}), TypeError, "found a data frame"),
        (xifold.as_items, [], ValueError, "no items"),
        (xifold.trees, ["(a b)", "(a (b)"], ValueError, "index 1: unbalanced"),
        (xifold.molecules, ["C", "C(("], ValueError, "index 1: .* is not SMILES"),
        (xifold.molecules, [None, Chem.Mol()], TypeError, "index 0: expected a molecule"),
    ],
)
def test_errors_name_the_item(convert, X, error, message):
    with pytest.raises(error, match=message):
        convert(X)


def test_files_and_their_options(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("name;smiles;y\nwater;O;1.5\nbad;C((;2\nethanol;CCO;\n")
    options = {"column": 2, "read_as": "smiles", "target": "y", "id": "name"}
    with pytest.raises(ValueError, match="a.csv, line 3.* skip_bad= leaves it out"):
        xifold.load(path, **options)
    with pytest.warns(UserWarning, match="skipped"):
        data = xifold.load(path, skip_bad=True, **options)
    assert data.items == xifold.molecules(["O", "CCO"])
    assert_array_equal(data.targets, [1.5, np.nan])
    assert (data.ids.tolist(), data.format, len(data)) == (["water", "ethanol"], "table", 2)
    with pytest.raises(TypeError, match='no reader option "colum"; there are .*column'):
        xifold.load(path, colum="x")
    with pytest.raises(ValueError, match="read_as: unknown variant `smile`"):
        xifold.load(path, read_as="smile")
    with pytest.raises(FileNotFoundError, match="b.csv"):
        xifold.load(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("texts", "targets"),
    [
        ("+1 -1", [1, -1]),
        ("1.1 1.10", ["1.1", "1.10"]),
        ("1 nan", ["1", "nan"]),
        ("1e-3 2", [0.001, 2]),
    ],
)
def test_targets_are_numbers_where_nothing_is_lost(texts, targets):
    text = "".join(f"{it}\t(a b)\n" for it in texts.split())
    assert xifold.load(io.StringIO(text)).targets.tolist() == targets
