"""The harness behind `cargo xtask bench`. `jobs.py` is the table of what it times."""

import os

THREADS = 2

# Libraries read these as they load.
for _library in ("OMP", "OPENBLAS", "NUMBA", "RAYON"):
    os.environ[f"{_library}_NUM_THREADS"] = str(THREADS)
