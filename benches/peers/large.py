"""Times `xifold train` on a million DNA sequences beside scikit-learn, and on 100,000 trees.

Usage: large.py XIFOLD FOLDER, where large_data.py has filled FOLDER.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC


def ours(binary: str, train: Path, test: Path, options: list[str]) -> None:
    model = train.with_suffix(".model")
    start = time.perf_counter()
    command = [binary, "train", "-q", train, "-o", model, *options]
    usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
    seconds = time.perf_counter() - start
    predict = [binary, "predict", model, test, "--json", "-o", os.devnull]
    accuracy = json.loads(subprocess.check_output(predict))["accuracy"]
    print(f"{train.name} {options}: {seconds:.2f} s, {usage.ru_maxrss >> 10} MiB, {accuracy:.4f}")


def theirs(train: Path, test: Path) -> None:
    start = time.perf_counter()
    lines = train.read_text().split()
    counter = CountVectorizer(analyzer="char", ngram_range=(6, 6), lowercase=False)
    features = normalize(counter.fit_transform(lines[1::2]))
    model = LinearSVC(C=1).fit(features, lines[::2])
    seconds = time.perf_counter() - start
    lines = test.read_text().split()
    accuracy = model.score(normalize(counter.transform(lines[1::2])), lines[::2])
    print(f"{train.name} scikit-learn: {seconds:.2f} s, {accuracy:.4f}")


if __name__ == "__main__":
    binary, folder = sys.argv[1], Path(sys.argv[2])
    spectrum = ["--class-from-header", "-k", "normalize(spectrum(k=6))"]
    for cost in [["-C", "1"], []]:
        for size in ["100k", "1m"]:
            ours(binary, folder / f"noisy-{size}.fa", folder / "noisy-test.fa", spectrum + cost)
        for size in ["10k", "100k"]:
            trees = folder / f"phrases-{size}.trees", folder / "phrases-test.trees"
            ours(binary, *trees, ["-k", "normalize(sst)", *cost])
    theirs(folder / "noisy-1m.fa", folder / "noisy-test.fa")
