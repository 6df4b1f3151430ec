"""The jobs' inputs: public sets, and generated ones where no public set is large enough."""

import asyncio
import gzip
import sysconfig
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file

import xifold

from .job import Data, Folders, Inputs


def public(name: str, *files: str, test: str | None = None, **options: Any) -> Data:
    """The items of all `files` as `X`, and those of `test` as `test`."""

    def load(folders: Folders) -> Inputs:
        parts = [xifold.load(folders.find(file), **options) for file in files]
        inputs = Inputs(folders, path=folders.find(files[0]))
        inputs.X = xifold.concatenate([part.items for part in parts])
        if parts[0].targets is not None:
            inputs.y = np.concatenate([np.asarray(part.targets) for part in parts])
        inputs.folds = np.random.default_rng(0).permutation(len(inputs.X)) % 10
        if test:
            held_out = xifold.load(folders.find(test), **options)
            inputs.test, inputs.truth = held_out.items, held_out.targets
        return inputs

    return Data(name, load)


def split(name: str, pattern: str, parts: str = "train test", **options: Any) -> Data:
    training, test = map(pattern.format, parts.split())
    return public(name, training, test=test, **options)


def derived(name: str, data: Data, change: Callable[[Inputs], Inputs]) -> Data:
    return Data(name, lambda folders: change(data.load(folders)))


def sampled(data: Data, size: int) -> Data:
    return derived(f"part of {data.name}", data, lambda inputs: inputs.sample(size))


def file(name: str, relative: str) -> Data:
    return Data(name, lambda folders: Inputs(folders, path=folders.find(relative)))


def written(name: str, file_name: str, write: Callable[[Path, Folders], object]) -> Data:
    """A file that is made anew for each side."""

    def load(folders: Folders) -> Inputs:
        path = folders.target / "bench" / file_name
        write(path, folders)
        return Inputs(folders, path=path)

    return Data(name, load)


def _reads(count: int, seed: int) -> tuple[Any, Any]:
    """Random reads of 100 bases. Half have a motif, 15% of it redrawn; 5% of labels are flipped."""
    rng, motif = np.random.default_rng(seed), np.frombuffer(b"TGACTCAGCA", np.uint8)
    reads = np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, (count, 100), np.uint8)]
    has_motif = rng.random(count) < 0.5
    rows = np.flatnonzero(has_motif)[:, None]
    places = rng.integers(0, 101 - len(motif), rows.shape) + np.arange(len(motif))
    reads[rows, places] = np.where(rng.random(places.shape) < 0.15, reads[rows, places], motif)
    return reads.view("S100").ravel(), (has_motif ^ (rng.random(count) < 0.05)).astype(int)


def generated_dna(count: int) -> Data:
    def load(folders: Folders) -> Inputs:
        (X, y), (test, truth) = _reads(count, 1), _reads(10_000, 2)
        X, test = (xifold.as_items([read.decode() for read in it.tolist()]) for it in (X, test))
        return Inputs(folders, X, y, test, truth)

    return Data("generated DNA", load)


def _tones(folders: Folders) -> Inputs:
    tones = np.sin(np.arange(10**6)[:, None] * [0.01, 0.03, 0.07, 0.2])
    noise = np.random.default_rng(0).normal(size=tones.shape)
    return Inputs(folders, xifold.as_items((tones + noise)[None]))


def _frames(inputs: Inputs) -> Inputs:
    """Each step of each series as a plain vector, with its series' class."""
    X, test = np.concatenate(list(inputs.X)), np.concatenate(list(inputs.test))
    return replace(inputs, X=X, y=np.repeat(inputs.y, inputs.X.sizes), test=test, truth=None)


def _first_channel(inputs: Inputs) -> Inputs:
    X, test = (np.ascontiguousarray(it[:, 1:]) for it in (inputs.X, inputs.test))
    return replace(inputs, X=X, y=inputs.X[:, 0], test=test)


def _messages(folders: Folders) -> Inputs:
    # strkernels compares bytes.
    rows = gzip.decompress(folders.find("sms-spam/SMSSpamCollection.tsv.gz").read_bytes())
    texts = (row.split("\t")[1] for row in rows.decode().rstrip("\n").split("\n"))
    return Inputs(
        folders, xifold.as_items([it.encode("ascii", "replace").decode() for it in texts])
    )


def _molecules(name: str, relative: str, column: str, target: str) -> Data:
    """Those that RDKit accepts, with their SMILES, and ten folds as pairs of index arrays."""

    def load(folders: Folders) -> Inputs:
        import pandas
        from rdkit import Chem, rdBase

        rdBase.DisableLog("rdApp.*")
        table = pandas.read_csv(folders.find(relative))
        table = table[[Chem.MolFromSmiles(it) is not None for it in table[column]]]
        fold = np.random.default_rng(0).permutation(len(table)) % 10
        inputs = Inputs(folders, xifold.molecules(list(table[column])), table[target].to_numpy())
        inputs.folds = [
            (np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(10)
        ]
        inputs.smiles = list(table[column])
        return inputs

    return Data(name, load)


def _standard_library(folders: Folders) -> Inputs:
    with warnings.catch_warnings(action="ignore"):  # about the files that hold no code
        return Inputs(folders, xifold.load(sysconfig.get_path("stdlib"), language="python").items)


def _numbers() -> Any:
    return np.random.default_rng(0).normal(size=(100_000, 20)).round(6)


def _write_fasta(path: Path, folders: Folders) -> None:
    reads = _reads(200_000, 1)[0].tolist()
    path.write_bytes(b"".join(b">read%d\n%s\n" % record for record in enumerate(reads)))


def _write_csv(path: Path, folders: Folders) -> None:
    header = ",".join(f"x{at}" for at in range(20))
    np.savetxt(path, _numbers(), "%.6f", ",", header=header, comments="")


def _write_libsvm(path: Path, folders: Folders) -> None:
    numbers = _numbers()
    dump_svmlight_file(np.where(numbers > 0, numbers, 0), numbers[:, 0] > 0, str(path))


def _write_smiles(path: Path, folders: Folders) -> None:
    path.write_text("".join(f"{it}\n" for it in BBBP.load(folders).smiles))


def _write_newick(path: Path, folders: Folders) -> None:
    def text(tree: Any) -> str:
        if isinstance(tree, str) or len(tree) == 1:
            return f"n{tree if isinstance(tree, str) else tree[0]}"
        return f"({','.join(map(text, tree[1:]))})n{tree[0]}"

    path.write_text("".join(f"{text(tree)};\n" for tree in INEX_2005.load(folders).X))


def _write_xml(path: Path, folders: Folders) -> None:
    def text(tree: Any) -> str:
        label, *children = (tree,) if isinstance(tree, str) else tree
        return f"<n{label}>{''.join(map(text, children))}</n{label}>"

    path.write_text(f"<all>{''.join(map(text, INEX_2005.load(folders).X))}</all>")


def _as_nltk(inputs: Inputs) -> Inputs:
    from nltk import Tree

    with gzip.open(inputs.path, "rt", encoding="utf-8") as lines:
        return replace(inputs, X=[Tree.fromstring(line) for line in lines])


def _as_networkx(inputs: Inputs) -> Inputs:
    import networkx

    graphs = []
    for graph in inputs.X:
        graphs.append(networkx.Graph())
        graphs[-1].add_nodes_from((at, {"label": label}) for at, label in enumerate(graph.nodes))
        graphs[-1].add_edges_from(edge[:2] for edge in graph.edges)
    return replace(inputs, X=graphs)


def _as_rdkit(inputs: Inputs) -> Inputs:
    from rdkit import Chem

    return replace(inputs, X=[Chem.MolFromSmiles(it) for it in inputs.smiles])


_EP300 = "dna-ep300/EP300.{}.fasta.gz"
_TREEBANK = "stanford-sentiment-treebank/{}.txt.gz"

EP300 = public("EP300, both parts", *map(_EP300.format, ["train", "test"]), class_from_header=True)
EP300_TRAIN = split("EP300", _EP300, class_from_header=True)
EP300_LONG = public("EP300 47848", "dna-ep300-47848/EP300_47848.train.fasta.gz")
SCOP = public("SCOP 1.1", "protein-scop-1.1/1.1.train.fasta.gz", "protein-scop-1.1/1.1.test.fasta")
SMS = Data("SMS", _messages)

QUESTIONS = public("question parses", "trec-questions-constituency/NUM_train.dat.gz")
DEPENDENCIES = split(
    "questions, six classes",
    "trec-questions-dependency/{}.coarse.klp.gz",
    "train_5500 TREC_10",
    field="grct",
)
INEX_2005 = split("INEX 2005", "inex2005/inex05.{}.elastic.tree.gz")
INEX_2006 = split("INEX 2006", "inex2006/inex06.{}.elastic.tree.gz")
TREEBANK = public("sentiment treebank", _TREEBANK.format("train"))
TREEBANK_DEV = public("sentiment treebank, dev", _TREEBANK.format("dev"))
SENTIMENTS = public("sentiment treebank", _TREEBANK.format("train"), class_from_root=True)
FUNCTIONS = Data("Python's standard library", _standard_library)

MUTAG = public("MUTAG", "MUTAG")
NCI1, DD, IMDB = (public(it, f"{it}/{it}.zip") for it in ("NCI1", "DD", "IMDB-BINARY"))
BBBP = _molecules("BBBP", "BBBP/BBBP.csv", "SMILES", "p_np")
ESOL = _molecules(
    "ESOL", "ESOL/delaney-processed.csv", "smiles", "measured log solubility in mols per litre"
)

VOWELS = split("Japanese vowels", "japanese-vowels/JapaneseVowels_{}.ts.gz", "TRAIN TEST")
STROKES = split(
    "character trajectories", "character-trajectories/CharacterTrajectories_{}.ts.gz", "TRAIN TEST"
)
CHORALES = public("JSB Chorales", "piano-rolls/jsb-chorales.json.gz", split="train")
NOTTINGHAM = public("Nottingham", "piano-rolls/nottingham.json.gz", split="train")
PIANO = public("Piano-midi", "piano-rolls/piano-midi.json.gz", split="train")
PIANO_VALID = public("Piano-midi, valid", "piano-rolls/piano-midi.json.gz", split="valid")
TONES = Data("a million steps of four noisy tones", _tones)
FRAMES = derived("vowel frames", VOWELS, _frames)
FRAME_VALUES = derived("vowel frames", FRAMES, _first_channel)

FASTA_FILE = written("generated DNA", "reads.fa", _write_fasta)
CSV_FILE = written("20 generated columns", "numbers.csv", _write_csv)
NPY_FILE = written("20 generated columns", "numbers.npy", lambda path, _: np.save(path, _numbers()))
LIBSVM_FILE = written("20 generated columns", "numbers.libsvm", _write_libsvm)
SMILES_FILE = written("BBBP", "molecules.smi", _write_smiles)
NEWICK_FILE = written("INEX 2005", "trees.nwk", _write_newick)
XML_FILE = written("INEX 2005 as one document", "trees.xml", _write_xml)
SDF_FILE = file("Huuskonen", "huuskonen-solubility/solubility.train.sdf.gz")
BRACKETS_FILE = file("sentiment treebank", _TREEBANK.format("train"))
CODE_FOLDER = Data("Python's asyncio", lambda it: Inputs(it, path=Path(asyncio.__file__).parent))

NLTK_TREES = derived("sentiment treebank", TREEBANK, _as_nltk)
NETWORKX_GRAPHS = derived("NCI1", NCI1, _as_networkx)
RDKIT_MOLECULES = derived("BBBP", BBBP, _as_rdkit)
