"""Writes the data of the large-data benchmarks into a folder."""

import gzip
import os
import random
import re
import sys
from pathlib import Path

import numpy as np

MOTIF = "TGACTCAGCA"


def write_dna(path: Path, count: int, seed: int, flipped: float, mutated: float) -> None:
    """Random 100-mers, half of them with the motif, under mutations and wrong labels."""
    rng = np.random.default_rng(seed)
    bases = np.frombuffer(b"ACGT", np.uint8)
    reads = bases[rng.integers(0, 4, (count, 100))]
    planted = np.flatnonzero(rng.random(count) < 0.5)
    places = rng.integers(0, 100 - len(MOTIF) + 1, (len(planted), 1)) + np.arange(len(MOTIF))
    motif = np.frombuffer(MOTIF.encode(), np.uint8)
    kept = rng.random(places.shape) >= mutated
    reads[planted[:, None], places] = np.where(kept, motif, reads[planted[:, None], places])
    positive = np.isin(np.arange(count), planted) ^ (rng.random(count) < flipped)
    with path.open("wb") as file:
        for label, read in zip(positive, reads, strict=True):
            file.write(b">%d\n%s\n" % (label, read.tobytes()))


def write_phrases(path: Path, treebank: Path, count: int) -> None:
    """Distinct phrases of three words or more, as negative, neutral or positive."""
    phrases: dict[str, str] = {}
    for tree in gzip.decompress(treebank.read_bytes()).decode().splitlines():
        for start, end in spans(tree):
            if tree.count("(", start, end) >= 5:
                sentiment = ["negative", "negative", "neutral", "positive", "positive"]
                blanked = re.sub(r"\(\d ", "(X ", tree[start:end])
                phrases[blanked] = sentiment[int(tree[start + 1])]
    chosen = random.Random(0).sample(list(phrases.items()), min(count, len(phrases)))
    path.write_text("".join(f"{label}\t{tree}\n" for tree, label in chosen))


def spans(tree: str) -> list[tuple[int, int]]:
    opened, found = [], []
    for at, letter in enumerate(tree):
        if letter == "(":
            opened.append(at)
        elif letter == ")":
            found.append((opened.pop(), at + 1))
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, flipped, mutated in [("clean", 0.0, 0.0), ("noisy", 0.05, 0.15)]:
        for part, count, seed in [("1m", 10**6, 1), ("100k", 10**5, 2), ("test", 10**5, 3)]:
            write_dna(folder / f"{name}-{part}.fa", count, seed, flipped, mutated)
    treebank = Path(os.environ["XIFOLD_DATA"]) / "datasets/stanford-sentiment-treebank"
    for part, split, count in [("100k", "train", 10**5), ("10k", "train", 10**4)]:
        write_phrases(folder / f"phrases-{part}.trees", treebank / f"{split}.txt.gz", count)
    write_phrases(folder / "phrases-test.trees", treebank / "test.txt.gz", 10**4)
