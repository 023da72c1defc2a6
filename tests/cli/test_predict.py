"""The command `predict`: its outputs, and the paths that it refuses."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import FIXTURES
from processes import python
from reading import quickly

from nodelabel import InputError
from nodelabel.models.base import Model
from nodelabel.support import memory
from nodelabel.support.files import check_outputs

PREDICT = [
    "predict",
    "--nodes",
    "n.csv",
    "--edges",
    "e.csv",
    "--label",
    "team",
    "--method",
    "linear",
]


@pytest.fixture
def files(here, people):
    people[0].drop(columns="city").to_csv("n.csv", index=False)
    people[1].to_csv("e.csv", index=False)


def test_formats_probabilities_and_json(cli, files, people):
    tables = []
    for name, read in (
        ("o.csv.gz", pd.read_csv),
        ("o.parquet", pd.read_parquet),
        ("o.xlsx", pd.read_excel),
    ):
        status, text, words = cli(*PREDICT, "--out", name, "--probabilities", "--json")
        assert (status, json.loads(text)["nodes"], words[:8]) == (0, 120, "Labelled")
        tables.append(read(name))
        pd.testing.assert_frame_equal(tables[-1], tables[0], check_dtype=False)
    found, given = tables[0], people[0]["team"]
    assert found.columns.tolist() == [
        "id",
        "label",
        "confidence",
        "known",
        "p_blue",
        "p_green",
        "p_red",
    ]
    assert found["label"][found["known"]].tolist() == given.dropna().tolist()
    np.testing.assert_allclose(found.filter(like="p_").max(axis=1), found["confidence"], atol=1e-4)


@pytest.mark.usefixtures("few_folds")
def test_another_process_hash_seed_and_thread_count(cli, files):
    automatic = [*PREDICT[:-2], "--out"]
    assert cli(*automatic, "here.csv")[0] == 0
    code = f"""
from nodelabel.cli import main
from nodelabel.core import folds
folds.ENOUGH_HELD_OUT = folds.FEWEST_HELD_OUT
main({[*automatic, "there.csv"]})
"""
    python(code, PYTHONHASHSEED="12345", NUMBA_NUM_THREADS="2")
    assert Path("here.csv").read_bytes() == Path("there.csv").read_bytes()


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left"), 2)]
)
def test_a_failed_write_leaves_the_earlier_files(cli, files, write, monkeypatch, failure, status):
    def fail(_):
        raise failure

    result = quickly("n.csv", "e.csv", "team")
    write("o.csv", "earlier")
    write("m.model", "earlier")
    monkeypatch.setattr(os, "fsync", fail)
    assert cli(*PREDICT, "--out", "o.csv")[0] == status
    with pytest.raises((KeyboardInterrupt, ValueError)):
        result.save("m.model")
    assert Path("o.csv").read_text() == Path("m.model").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["e.csv", "m.model", "n.csv", "o.csv"]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["--out", "nowhere/o.csv"], "cannot be written"),
        (["--out", "o.csv", "--save", "."], "cannot be written"),
        (["--out", ""], "must be given as a path"),
        (["--out", "o" * 300 + ".csv"], "cannot be written"),
        (["--out", "o.doc"], "must end in"),
        (["--out", "./e.csv"], "is an input"),
        (["--out", "link.csv"], "is an input"),
        (["--out", "o.csv", "--save", "n.csv"], "is an input"),
        (["--out", "o.csv", "--save", "o.csv"], "two outputs"),
    ],
)
def test_bad_paths_are_refused_before_training(cli, files, monkeypatch, outputs, message):
    Path("link.csv").symlink_to("n.csv")
    monkeypatch.delattr(Model, "fit_nodes")
    status, _, found = cli(*PREDICT, *outputs)
    assert status == 2
    assert message in found


def test_a_job_too_large_for_memory(cli, files, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 10**9)
    status, _, message = cli(
        *PREDICT[:-2],
        "--out",
        "o.csv",
        "--method",
        "gcn",
        "--set",
        "hidden=8000",
        "--set",
        "layers=4",
    )
    assert status == 2
    assert "needs about 3.6 GB of memory, but 1.0 GB is available. Use a smaller" in message


@pytest.mark.parametrize("command", [["predict", "--label", "team"], ["apply", "m.model"]])
@pytest.mark.parametrize(
    "out", ["parts/a.parquet", "parts/new.csv", "parts/more/o.csv", "link/o.csv", "b.parquet"]
)
def test_outputs_within_an_input_folder_are_refused(cli, people, command, out):
    shutil.copy(FIXTURES / "v1-mlp.nodelabel", "m.model")
    Path("parts/more").mkdir(parents=True)
    people[0][:60].to_parquet("parts/a.parquet")
    people[0][60:].to_parquet("b.parquet")
    Path("parts/b.parquet").symlink_to("../b.parquet")
    Path("link").symlink_to("parts")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, message = cli(*command, "--nodes", "parts", "--out", out)
    assert (status, "within the folder parts" in message) == (2, True)
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_implied_and_repeated_inputs_are_protected(cli, write):
    write("g.content", "a 1 red\nb 0 blue\n")
    write("g.cites", "a b\n")
    status, _, message = cli(
        "predict", "--graph", "g.content", "--out", "o.csv", "--save", "g.cites"
    )
    assert (status, "g.cites is an input" in message) == (2, True)
    with pytest.raises(InputError, match="is an input"):
        check_outputs([write("b.csv", "")], [None, [pd.DataFrame(), "a.csv", Path("b.csv")]])
    check_outputs(["b.csv"], [[("b.csv", ".")]])  # rows of a table, and not paths


def test_a_tilde_is_read_as_a_shell_reads_it(cli, files, monkeypatch):
    Path("home").mkdir()
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    assert cli(*PREDICT, "--out", "~x.csv", "--save", "~x.model", "--review", "~/r.csv")[0] == 0
    assert cli("apply", "~x.model", *PREDICT[1:5], "--out", "~y.csv")[0] == 0
    assert Path("~x.csv").read_bytes() == Path("~y.csv").read_bytes()
    assert Path("home/r.csv").exists()
