"""The command `evaluate`."""

import json

import numpy as np
import pooch
import pytest
from graphs import planted

from nodelabel.datasets import planetoid

FEATURES, GRAPH, _, TRUTH = planted(700)


@pytest.fixture
def npz_file(here):
    matrices = {"adj": GRAPH, "attr": FEATURES}
    parts = ("data", "indices", "indptr", "shape")
    np.savez(
        "toy.npz",
        labels=TRUTH,
        **{f"{n}_{p}": getattr(m, p) for n, m in matrices.items() for p in parts},
    )
    return "toy.npz"


def test_without_a_network_the_message_says_what_to_put_where(cli, here, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("NODELABEL_DATA", str(here / "cache"))
    monkeypatch.setattr(pooch.core, "choose_downloader", lambda *_, **__: offline)
    status, _, message = cli("evaluate", "cora")
    assert status == 2
    assert all(
        part in message
        for part in ("ind.cora.allx", planetoid.URL, str(here / "cache"), "--data-dir")
    )


def test_evaluate_says_how_many_labels_were_fitted(cli, planetoid_folder):
    _, text, _ = cli("evaluate", "pubmed", "--data-dir", "data", "--method", "gcn", "--seeds", 2)
    assert "30 fitted, and 500 used only to stop early" in text
    assert "over 2 seeds" in text
    result = json.loads(
        cli("evaluate", "pubmed", "--data-dir", "data", "--method", "ogc", "--curve", "--json")[1]
    )
    assert result["labels_fitted"] == 530
    assert result["runs"][0]["curve"][-1] == result["accuracy"] > 80


def test_evaluate_splits_and_settings(cli, npz_file):
    for split, fitted, scored in (("few", 60, 640), ("many", 349, 351), ("first:9", 9, 700)):
        result = json.loads(
            cli(
                "evaluate",
                npz_file,
                "--method",
                "mlp",
                "--split",
                split,
                "--set",
                "epochs=7",
                "--json",
            )[1]
        )
        assert (
            result["labels_fitted"],
            result["nodes_scored"],
            result["runs"][0]["iterations"],
        ) == (fitted, scored, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no data set or file called 'nowhere'"),
        (["toy.npz", "--split", "public"], "Choose from: few, many"),
        (["toy.npz", "--method", "gcn", "--set", "width=3"], "no setting 'width'"),
        (["toy.npz", "--method", "gcn", "--set", "hidden"], "NAME=VALUE"),
        (["toy.npz", "--seeds", "0"], "1 or more"),
        (["bad.npz"], "not a readable .npz"),
    ],
)
def test_mistakes_are_one_message_and_status_2(cli, write, npz_file, arguments, message):
    write("bad.npz", "text")
    status, _, found = cli("evaluate", *arguments)
    assert (status, found.count("\n")) == (2, 1)
    assert message in found
