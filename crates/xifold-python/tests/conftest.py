import os
import random
import shutil
import subprocess

# Before SciPy is imported; without it, scikit-learn skips one of its checks.
os.environ["SCIPY_ARRAY_API"] = "1"

import numpy as np
import pytest

import xifold


def random_tree(rng, depth, words):
    if depth == 0 or rng.random() < 0.2:
        return (rng.choice("NV"), rng.choice(words))
    return (
        rng.choice("SPQ"),
        *(random_tree(rng, depth - 1, words) for _ in range(rng.randint(1, 3))),
    )


def brackets(tree):
    return tree if isinstance(tree, str) else f"({' '.join(map(brackets, tree))})"


@pytest.fixture(scope="session")
def forest():
    """Nested tuples of three classes, which differ in their words."""
    rng = random.Random(0)
    classes = np.array(["ash", "elm", "oak"] * 20)
    words = {"ash": "aabx", "elm": "ccdx", "oak": "eefx"}
    return [random_tree(rng, 3, words[name]) for name in classes], classes


@pytest.fixture(scope="session")
def dna():
    """Strings of two classes, one of which holds a motif."""
    rng = random.Random(1)

    def bases(length):
        return "".join(rng.choices("ACGT", k=length))

    bound = np.arange(80) % 2
    return [bases(rng.randint(5, 20)) + "GATTACA" * it + bases(15) for it in bound], bound


@pytest.fixture(scope="session")
def waves():
    """Ragged series of two channels, and their frequencies."""
    rng = np.random.default_rng(2)
    rates = rng.uniform(0.2, 1.0, 40)
    angles = [rate * np.arange(rng.integers(20, 40))[:, None] + [0, 1] for rate in rates]
    return [np.sin(it) + rng.normal(0, 0.05, it.shape) for it in angles], rates


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in an empty folder, which is also the current one."""
    assert shutil.which("xifold"), "scripts/test builds the command line and puts it on the PATH"
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = subprocess.run(["xifold", *line.split()], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def treebank(cli, forest):
    """The forest as a.trees, and as it is read from there."""
    with open("a.trees", "w") as file:
        file.writelines(f"{name}\t{brackets(tree)}\n" for tree, name in zip(*forest, strict=True))
    return xifold.load("a.trees")
