"""The examples in the docstrings and the guides run, and the stubs match the native module."""

import doctest
import importlib.util
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import xifold


def test_docstrings():
    names = [it.name for it in pkgutil.walk_packages(xifold.__path__, "xifold.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in ["xifold", *names]]
    assert sum(it.attempted for it in results) > 40 and not any(it.failed for it in results)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_guides(page, tmp_path):
    text = (Path(__file__).parents[3] / page).read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    if not importlib.util.find_spec("torch"):
        blocks = [block for block in blocks if "import torch" not in block]
    assert blocks
    # A notebook has no main module for Dask's workers to import either.
    command = [sys.executable, "-W", "error::UserWarning", "-c", "\n".join(blocks)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


def test_stubs(tmp_path):
    (tmp_path / "allowed").write_text("xifold._xifold.__all__")
    command = [sys.executable, "-m", "mypy.stubtest", "xifold._xifold", "--allowlist", "allowed"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
