"""Threads, signals, forks, memory and progress."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xifold

posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A job that a shell starts in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def endless():
    """A call that would take hours, in little memory. Fewer letters would allow a shortcut."""
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=3000)) for _ in range(2000)]
    xifold.gram(texts, kernel="subsequence(n=10)")


class Terminal:
    """Presses Ctrl-C, from another thread, once a bar has been drawn."""

    text = ""

    def write(self, text):
        before, self.text = self.text, self.text + text
        if "%|" in text and "%|" not in before:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()

    def flush(self):
        pass

    def isatty(self):
        return True


@posix
def test_a_long_call_shows_a_bar_and_stops_at_ctrl_c(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with pytest.raises(KeyboardInterrupt):
        endless()
    assert "%|" in sys.stderr.text
    assert xifold.gram(["ab"], kernel="labels").tolist() == [[2]]


@posix
def test_other_threads_run_during_a_call(capsys):
    def interrupt_once_inside():
        while sys._current_frames()[main].f_code is not xifold.gram.__code__:
            pass
        # Each look needs the interpreter.
        for _ in range(50):
            threading.Event().wait(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    main = threading.get_ident()
    threading.Thread(target=interrupt_once_inside, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        endless()
    assert capsys.readouterr().err == ""


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(dna):
    reads = dna[0] * 20
    model = xifold.Autoencoder(40).fit(reads)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        gram = pool.apply_async(xifold.gram, (reads,))
        states = pool.apply_async(xifold.Autoencoder(40).fit_transform, (reads,))
        assert_array_equal(gram.get(60), xifold.gram(reads))
        assert_array_equal(states.get(60), model.transform(reads))


def test_threads_may_share_a_model(dna):
    model = xifold.SVC("spectrum", C=1).fit(*dna)

    def scores(threads):
        with xifold.config_context(threads=threads):
            return model.decision_function(dna[0])

    for found in ThreadPoolExecutor(4).map(scores, [1, 2, 3] * 4):
        assert_array_equal(found, model.decision_function(dna[0]))


def test_work_beyond_the_memory_limit_is_refused(dna):
    with xifold.config_context(memory=1e6), pytest.raises(MemoryError, match="limit is 1.0 MB"):
        xifold.gram(dna[0] * 10, kernel="labels")
    assert xifold.get_config()["memory"] is None
    with pytest.raises(TypeError, match="no setting 'thread'"):
        xifold.set_config(thread=1)


def test_results_are_not_copied_and_outlive_their_makers(dna):
    states = xifold.Autoencoder(3).fit_transform(dna[0])
    gram = xifold.gram(dna[0], kernel="labels")
    for array in (gram, states, xifold.features(dna[0], "spectrum").data):
        while isinstance(array.base, np.ndarray):
            array = array.base
        assert array.flags.writeable and not array.flags.owndata
    row, expected = gram[1], gram[1].copy()
    del gram, array
    assert_array_equal(row, expected)


def test_no_optional_library_is_imported():
    optional = {"nltk", "networkx", "rdkit", "dask", "torch"}
    script = f"import sys, xifold; xifold.gram([('a', 'b')]); print({optional} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
