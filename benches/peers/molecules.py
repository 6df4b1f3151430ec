"""Compares xifold's defaults with Morgan fingerprints and scikit-learn's SVM, on the same folds.

    cargo build --release
    python benches/peers/molecules.py DATASETS [ESOL|BBBP ...]

Both sides see the molecules that RDKit accepts, in ten shuffled folds, and tune inside each
training set by five-fold cross-validation. Scores are pooled over the ten held-out folds.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.svm import SVC, SVR

Array = NDArray[np.float64]
XIFOLD = Path(__file__).parents[2] / "target/release/xifold"
SETS = {
    "ESOL": ("ESOL/delaney-processed.csv", "smiles", "measured log solubility in mols per litre"),
    "BBBP": ("BBBP/BBBP.csv", "SMILES", "p_np"),
}


def tanimoto(smiles: list[str], counts: bool) -> Array:
    """On Morgan fingerprints of radius 2 and 2,048 positions: bits, or minima over maxima."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    molecules = (Chem.MolFromSmiles(text) for text in smiles)
    rows = np.array([generator.GetCountFingerprintAsNumPy(it) for it in molecules])
    shared = np.zeros((len(rows), len(rows)))
    for level in range(rows.max() if counts else 1):
        above = (rows[:, rows.max(axis=0) > level] > level).astype(np.float32)
        shared += above @ above.T
    own = np.diag(shared)
    return np.asarray(shared / (own[:, None] + own - shared))


def peer(gram: Array, targets: Array, folds: NDArray[np.int64], classify: bool) -> float:
    scores = np.zeros(len(targets))
    for fold in range(10):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        search = GridSearchCV(
            (SVC if classify else SVR)(kernel="precomputed"),
            {"C": [0.1, 1, 10, 100]},
            scoring="roc_auc" if classify else "neg_root_mean_squared_error",
            cv=(StratifiedKFold if classify else KFold)(5, shuffle=True, random_state=0),
        ).fit(gram[np.ix_(train, train)], targets[train])
        score = search.decision_function if classify else search.predict
        scores[test] = score(gram[np.ix_(test, train)])
    return float((roc_auc_score if classify else root_mean_squared_error)(targets, scores))


def ours(smiles: list[str], targets: Array, folds: NDArray[np.int64], classify: bool) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        csv.writer(file).writerows(
            [("smiles", "y", "fold"), *zip(smiles, targets, folds, strict=True)]
        )
        file.flush()
        # With as many folds as groups, the folds are the groups.
        options = ["--target", "y", "--groups", "fold", "--folds", "10", "--json", "--quiet"]
        report = json.loads(subprocess.check_output([XIFOLD, "evaluate", file.name, *options]))
    return float(report["auc" if classify else "rmse"])


def compare(datasets: Path, name: str) -> None:
    path, column, target = SETS[name]
    with (datasets / path).open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if Chem.MolFromSmiles(row[column])]
    smiles, targets = [row[column] for row in rows], np.array([float(row[target]) for row in rows])
    classify, folds = len(set(targets)) == 2, np.zeros(len(rows), np.int64)
    splitter = (StratifiedKFold if classify else KFold)(10, shuffle=True, random_state=0)
    for fold, (_, test) in enumerate(splitter.split(smiles, targets)):
        folds[test] = fold
    for side in ("xifold", "Morgan bits", "Morgan counts"):
        start = time.perf_counter()
        if side == "xifold":
            score = ours(smiles, targets, folds, classify)
        else:
            score = peer(tanimoto(smiles, side == "Morgan counts"), targets, folds, classify)
        measure, seconds = "AUC" if classify else "RMSE", time.perf_counter() - start
        print(f"{name}\t{len(rows)}\t{side}\t{measure} {score:.3f}\t{seconds:.1f} s", flush=True)


if __name__ == "__main__":
    rdBase.DisableLog("rdApp.*")
    for chosen in sys.argv[2:] or SETS:
        compare(Path(sys.argv[1]), chosen)
