"""Dask on two worker processes, against one process."""

import os
import signal

import dask
import dask.array
import dask.bag
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal

import xifold
import xifold.distributed as xd


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "silence_logs": 50}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def partitioned(items, how, client):
    if how == "memory":
        return items
    if how == "bag":
        return dask.bag.from_sequence(items, npartitions=3)
    parts = [items[:7], [], items[7:50], items[50:]]
    if how == "futures":
        return [client.submit(list, part) for part in parts]
    return [dask.delayed(part, traverse=False) for part in parts]


@pytest.mark.parametrize("how", ["memory", "bag", "delayed", "futures"])
def test_results_are_those_of_one_process(client, dna, how):
    reads, bound = ["NN", *dna[0], "acgt"], ["n", *dna[1].astype(str), "n"]
    parts = partitioned(reads, how, client)
    for kernel in ("normalize(spectrum)", "gaussian(mismatch(k=3))", None):
        found = xd.gram(parts, kernel=kernel, chunks=30).compute()
        assert_allclose(found, xifold.gram(reads, kernel=kernel), rtol=1e-12)
    found = xd.gram(reads[:9], parts, "gaussian(labels)", chunks=30).compute()
    assert_allclose(found, xifold.gram(reads[:9], reads, "gaussian(labels)"), rtol=1e-12)

    model = xifold.SVC("spectrum", C=1).fit(reads, bound)
    assert_array_equal(xd.predict(model, parts, chunks=30).compute(), model.predict(reads))
    assert_allclose(xd.decision_function(model, parts).compute(), model.decision_function(reads))

    whole = xifold.Autoencoder(6, horizon=5).fit(reads)
    summed = xd.fit_autoencoder(xifold.Autoencoder(6, horizon=5), parts, chunks=10)
    assert_array_equal(summed.symbols_, whole.symbols_)
    assert_allclose(xd.transform(summed, parts).compute(), whole.transform(reads), atol=1e-9)


def test_files_and_arrays(client, tmp_path, dna):
    paths = [tmp_path / f"{at}.fa" for at in range(2)]
    for at, path in enumerate(paths):
        path.write_text("".join(f">x\n{read}\n" for read in dna[0][40 * at :][:40]))
    found = xd.gram(xd.load(paths, format="fasta"), kernel="spectrum")
    assert_array_equal(found.compute(), xifold.gram(dna[0], kernel="spectrum"))

    cube = np.random.default_rng(0).normal(size=(30, 12, 2))
    lazy = dask.array.from_array(cube, chunks=(8, 5, 1))
    model = xd.fit_autoencoder(xifold.Autoencoder(3, horizon=4), lazy)
    states = xd.transform(model, lazy)
    assert states.chunks == ((8, 8, 8, 6), (3,))
    assert_allclose(
        states.compute(), xifold.Autoencoder(3, horizon=4).fit_transform(cube), atol=1e-9
    )


@pytest.mark.skipif(os.name != "posix", reason="it needs signals")
@pytest.mark.parametrize("job", ["gram", "predict", "fit"])
def test_a_worker_is_lost_midway(client, tmp_path, dna, job):
    client.wait_for_workers(2, timeout=60)
    (reads, bound), witness = dna, tmp_path / "lost"

    def last_part(part, _after):
        """The first worker to get here dies, with the results that it holds."""
        if not witness.exists():
            witness.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    parts = [dask.delayed(reads[at : at + 10], traverse=False) for at in range(0, 80, 10)]
    model = xifold.SVC("spectrum", C=1).fit(reads, bound)
    earlier = xd.gram(parts[:-1], kernel="spectrum").persist()
    wait(earlier)
    parts[-1] = dask.delayed(last_part)(parts[-1], earlier)
    workers = set(client.run(os.getpid).values())

    if job == "gram":
        found, expected = (
            xd.gram(parts, kernel="gapped").compute(),
            xifold.gram(reads, kernel="gapped"),
        )
    elif job == "predict":
        found, expected = (
            xd.decision_function(model, parts).compute(),
            model.decision_function(reads),
        )
    else:
        found = xd.fit_autoencoder(xifold.Autoencoder(6, horizon=5), parts).transform(reads)
        expected = xifold.Autoencoder(6, horizon=5).fit_transform(reads)
    assert int(witness.read_text()) in workers
    assert_allclose(found, expected, atol=1e-9)
    assert_array_equal(earlier.compute(), xifold.gram(reads[:70], kernel="spectrum"))
