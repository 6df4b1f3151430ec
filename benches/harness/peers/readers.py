"""Readers. Structures are compared by the size of each item, and tables by their numbers."""

import ast
import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from sklearn.datasets import load_svmlight_file

from ..job import Call, Inputs, Peer


def _reader(name: str, read: Callable[[Path], Any], values: Callable[[Any], Any]) -> Peer:
    def prepare(inputs: Inputs) -> Call:
        read(inputs.path)  # imports
        return lambda: read(inputs.path)

    return Peer(name, prepare, lambda found, _: values(found))


def _fasta(path: Path) -> Any:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    with path.open() as file:
        return list(SimpleFastaParser(file))


def _newick(path: Path) -> Any:
    from Bio import Phylo

    return list(Phylo.parse(path, "newick"))


def _brackets(path: Path) -> Any:
    from nltk import Tree

    # Three words hold a no-break space.
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [Tree.fromstring(line, leaf_pattern=r"[^ \n()]+") for line in lines]


def _csv(path: Path) -> Any:
    import pandas

    return pandas.read_csv(path)


def _smiles(path: Path) -> Any:
    from rdkit import Chem

    return list(map(Chem.MolFromSmiles, path.read_text().split()))


def _sdf(path: Path) -> Any:
    from rdkit import Chem

    with gzip.open(path) as file:
        return list(Chem.ForwardSDMolSupplier(file))


def _heavy_atoms(molecules: Any) -> Any:
    return [molecule.GetNumHeavyAtoms() for molecule in molecules]


def _functions(modules: Any) -> Any:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    return sum(isinstance(node, kinds) for module in modules for node in ast.walk(module))


FASTA = _reader("Biopython", _fasta, lambda records: [len(it[1]) for it in records])
NEWICK = _reader("Biopython", _newick, lambda trees: [len(list(it.find_clades())) for it in trees])
BRACKETS = _reader("NLTK", _brackets, lambda trees: [len(it.treepositions()) for it in trees])
XML = _reader("ElementTree", ElementTree.parse, lambda tree: [len(list(tree.iter()))])
CSV = _reader("pandas", _csv, lambda table: table.sum(axis=1))
NPY = _reader("NumPy", np.load, lambda array: array.sum(axis=1))
LIBSVM = _reader("scikit-learn", load_svmlight_file, lambda it: np.ravel(it[0].sum(axis=1)))
SMILES = _reader("RDKit", _smiles, _heavy_atoms)
SDF = _reader("RDKit", _sdf, _heavy_atoms)
CODE = _reader(
    "ast", lambda folder: [ast.parse(it.read_bytes()) for it in folder.glob("*.py")], _functions
)
