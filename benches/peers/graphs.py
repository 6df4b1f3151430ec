"""Times graph Gram matrices by xifold and by GraKeL, and checks that their sums agree.

    cargo build --release -p gram-bench
    python benches/peers/graphs.py DATASETS [FILTER ...]

A job runs if its "data kernel" contains any filter. Both sides start from loaded data and end with
the whole float64 matrix in memory, each in a process of its own, whose peak memory is reported.
Where GraKeL is slow it runs on a random sample, and its time, marked ~, is scaled by the number of
pairs.
"""

import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

BENCH = Path(__file__).parents[2] / "target/release/gram-bench"
WALKS = "random_walk(lambda=0.01,steps=inf)"
DENSE_WALKS = "random_walk(lambda=0.0001,steps=inf)"

# Each node's label, and the arcs.
Graph = tuple[dict[int, int], set[tuple[int, int]]]


@dataclass
class Job:
    data: str
    kernel: str
    sample: int | None = None
    # GraKeL has no marginalized or tree-pattern kernel.
    has_peer: bool = True


JOBS = [
    Job("NCI1", "wl(h=5)"),
    Job("NCI1", "shortest_path"),
    Job("NCI1", "wl_oa(h=5)", 500),
    Job("NCI1", WALKS, 120),
    Job("NCI1", "marginalized", has_peer=False),
    Job("NCI1", "tree_pattern", has_peer=False),
    Job("DD", "wl(h=5)"),
    Job("DD", "shortest_path", 20),
    Job("IMDB-BINARY", "wl(h=5)"),
    Job("IMDB-BINARY", "shortest_path"),
    Job("IMDB-BINARY", "wl_oa(h=5)"),
    Job("IMDB-BINARY", DENSE_WALKS, 60),
]


def load(path: Path) -> list[Graph]:
    with zipfile.ZipFile(path) as archive:

        def numbers(part: str) -> list[int]:
            names = [name for name in archive.namelist() if name.endswith(f"_{part}.txt")]
            text = archive.read(names[0]).replace(b",", b" ") if names else b""
            return [int(word) for word in text.split()]

        owners, labels, ends = numbers("graph_indicator"), numbers("node_labels"), numbers("A")
    graphs: list[Graph] = [({}, set()) for _ in range(max(owners))]
    for node, owner in enumerate(owners):
        graphs[owner - 1][0][node] = labels[node] if labels else 0
    for one, other in zip(ends[::2], ends[1::2], strict=True):
        graphs[owners[one - 1] - 1][1].add((one - 1, other - 1))
    return graphs


def sampled(path: Path, size: int | None) -> tuple[list[Graph], int]:
    graphs = load(path)
    return (random.Random(1).sample(graphs, size) if size else graphs), len(graphs)


def grakel_run(path: Path, job: Job) -> tuple[float, float, float]:
    """Seconds, the sum of the matrix, and the peak memory in MB."""
    from grakel import Graph as Peer
    from grakel import kernels

    graphs, _ = sampled(path, job.sample)
    name, _, arguments = job.kernel.partition("(")
    if name == "wl":
        kernel = kernels.WeisfeilerLehman(n_iter=5)
    elif name == "wl_oa":
        kernel = kernels.WeisfeilerLehmanOptimalAssignment(n_iter=5)
    elif name == "shortest_path":
        kernel = kernels.ShortestPath()
    else:
        kernel = kernels.RandomWalkLabeled(lamda=float(arguments.split(",")[0].split("=")[1]))
    inputs = []
    for labels, arcs in graphs:
        # Given as edges or as lists of neighbours, isolated nodes are lost or fail.
        neighbors: dict[int, dict[int, float]] = {node: {} for node in labels}
        for one, other in arcs:
            neighbors[one][other] = 1.0
        inputs.append(Peer(neighbors, labels, graph_format="dictionary"))
    start = time.perf_counter()
    matrix = kernel.fit_transform(inputs)
    seconds, total = time.perf_counter() - start, float(matrix.sum())
    if name == "random_walk":
        # GraKeL also counts the pairs of nodes whose labels differ.
        counts = np.bincount([label for labels, _ in graphs for label in labels.values()])
        total -= float(counts.sum() ** 2 - counts @ counts)
    # getrusage would report the parent's peak if that is higher.
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return seconds, total, int(peak) / 1000


def bench(path: Path, kernel: str, runs: int) -> tuple[float, float, float]:
    command = ["/usr/bin/time", "-f", "%M", str(BENCH), str(path), kernel, str(runs)]
    done = subprocess.run(command, capture_output=True, check=True)
    seconds, total = done.stdout.split()
    return float(seconds), float(total), float(done.stderr) / 1000


def sum_on(graphs: list[Graph], kernel: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        for labels, arcs in graphs:
            edges = [[one - min(labels), other - min(labels)] for one, other in arcs]
            print(json.dumps({"graph": list(map(str, labels.values())), "edges": edges}), file=file)
        file.flush()
        return bench(Path(file.name), kernel, 1)[1]


def run(datasets: Path, job: Job) -> None:
    path = datasets / job.data / f"{job.data}.zip"
    our, our_sum, our_memory = bench(path, job.kernel, 1)
    if our < 1:
        our = min(our, bench(path, job.kernel, 3)[0])
    graphs, count = sampled(path, job.sample)
    line = f"{job.data} {job.kernel}\t{our:.3f} s\t{our_memory:.0f} MB"
    line += f"\t{count * (count + 1) / 2 / our:.3g} pairs/s"
    if job.has_peer:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            their, their_sum, their_memory = pool.apply(grakel_run, (path, job))
        if job.sample:
            our_sum = sum_on(graphs, job.kernel)
            their *= scale(job, graphs, load(path))
        if not np.isclose(our_sum, their_sum, rtol=1e-3 if "inf" in job.kernel else 1e-9):
            sys.exit(f"{job.data} {job.kernel}: the sums differ: {our_sum}, {their_sum}")
        line += f"\t~{their:.0f} s" if job.sample else f"\t{their:.2f} s\t{their_memory:.0f} MB"
        line += f"\t{their / our:.0f}x"
    print(line, flush=True)


def scale(job: Job, sample: list[Graph], graphs: list[Graph]) -> float:
    """Shortest paths cost by the pairs of nodes in each graph, the others by pairs of graphs."""
    if job.kernel == "shortest_path":
        return sum(len(it[0]) ** 2 for it in graphs) / sum(len(it[0]) ** 2 for it in sample)
    return len(graphs) * (len(graphs) + 1) / (len(sample) * (len(sample) + 1))


def main() -> None:
    for job in JOBS:
        if any(word in f"{job.data} {job.kernel}" for word in sys.argv[2:] or [""]):
            run(Path(sys.argv[1]), job)


if __name__ == "__main__":
    main()
