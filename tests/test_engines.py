"""Keras's back ends, each in a process of its own. tests/contract runs on Numba in this one."""

import re
from pathlib import Path

import nbformat
import pytest
from graphs import write_planetoid
from nbclient import NotebookClient
from processes import python

from nodelabel import GCN, InputError
from nodelabel.engines.keras import BACKENDS

TESTS = Path(__file__).parent
TRY = """
from nodelabel import InputError
from nodelabel.engines import create_engine
def attempt(name):
    try:
        create_engine(name)
    except InputError as error:
        print(error)
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_contract(backend):
    arguments = ["-q", "-p", "no:cacheprovider", str(TESTS / "contract"), "--engine", backend]
    assert "passed" in " ".join(
        python(f"import pytest; raise SystemExit(pytest.main({arguments}))")
    )


def test_a_missing_back_end_names_its_extra():
    hide = "import sys; sys.modules.update(jax=None, keras=None)"
    said = " ".join(python(hide + TRY + "attempt('jax'); attempt('torch')"))
    assert "engine='jax' needs jax, which is not installed" in said
    assert "pip install '.[jax]'" in said
    assert "engine='torch' needs keras" in said


def test_the_back_end_never_changes_silently():
    said = python(
        TRY
        + """
import os, sys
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


def test_an_unknown_engine_is_refused_before_files_are_read(cli):
    status, _, err = cli("predict", "--nodes", "none.csv", "--out", "out.csv", "--engine", "cuda")
    assert status == 2
    assert "numba, torch, jax, tensorflow, keras" in err
    with pytest.raises(InputError, match=r"nodelabel\.spark for DataFrames"):
        GCN(engine="spark").fit([[0], [1]], [0, 1])


def test_the_notebook(here):
    """On a synthetic graph in Cora's files, as the tests use no network."""
    write_planetoid(here, "cora")
    book = nbformat.read(TESTS.parent / "examples" / "ogc_on_cora.ipynb", 4)
    book.cells[0].source = book.cells[0].source.replace("DATA_DIR = None", "DATA_DIR = '.'")
    NotebookClient(book, timeout=300, resources={"metadata": {"path": here}}).execute()
    said = "".join(
        output.get("text", "") for cell in book.cells for output in cell.get("outputs", ())
    )
    assert "torch runs on" in said
    assert float(re.search(r"([\d.]+)% after", said)[1]) > 85
    assert "100.0% of the predictions agree" in said


def test_a_bare_command_and_a_bare_import_lead_on():
    said = python("""
import nodelabel, nodelabel.cli
print(nodelabel.datasets.load_dataset.__name__)
nodelabel.cli.main([])
""")
    assert said[:2] == ["load_dataset", "usage:"]
