"""The optional engines, each in a process of its own. tests/contract runs on Numba in this one."""

import sys
from pathlib import Path

import pytest
from processes import python

from nodelabel import InputError
from nodelabel.engines import SPARK, create_engine
from nodelabel.engines.keras import BACKENDS


@pytest.mark.parametrize(
    "engine", [pytest.param(name, marks=pytest.mark.needs(name)) for name in (*BACKENDS, SPARK)]
)
def test_contract(engine):
    folder = Path(__file__).parents[1] / "contract"
    arguments = ["-q", "-p", "no:cacheprovider", str(folder), "--engine", engine]
    code = f"import pytest; raise SystemExit(pytest.main({arguments}))"
    assert "passed" in " ".join(python(code, seconds=1800))


def test_a_missing_back_end_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "torch.py").touch()  # so that it is found, whether or not it is installed
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("jax", "keras"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=r"engine='jax' needs jax, .*pip install '\.\[jax\]'"):
        create_engine("jax")
    with pytest.raises(InputError, match="engine='torch' needs keras, which is not installed"):
        create_engine("torch")


@pytest.mark.needs("jax")
def test_the_back_end_never_changes_silently():
    said = python(
        """
import os, sys
from nodelabel import InputError
from nodelabel.engines import create_engine
def attempt(name):
    try:
        create_engine(name)
    except InputError as error:
        print(error)
attempt("keras")
print(sys.modules["keras"].backend.backend())
attempt("torch")
os.environ["KERAS_BACKEND"] = "numpy"
attempt("keras")
""",
        KERAS_BACKEND="jax",
    )
    assert said[0] == "jax"
    assert "already imported on jax" in " ".join(said)
    assert "does not run on Keras's back end 'numpy'" in " ".join(said)
