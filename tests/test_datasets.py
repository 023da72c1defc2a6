import json
import zipfile
from pathlib import Path

import numpy as np
import pooch
import pytest
from graphs import planted, write_planetoid

from nodelabel import InputError
from nodelabel.datasets import load_dataset, planetoid

FEATURES, GRAPH, _, TRUTH = planted(700)


@pytest.fixture
def planetoid_folder(here):
    folder = here / "data" / "planetoid"
    folder.mkdir(parents=True)
    write_planetoid(folder, "pubmed")
    return folder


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


def test_planetoid(planetoid_folder):
    data, present = load_dataset("PubMed", "data"), np.arange(700) != 650
    np.testing.assert_array_equal(data.features.toarray(), FEATURES.toarray() * present[:, None])
    np.testing.assert_array_equal(data.labels, np.where(present, TRUTH, -1))
    assert (data.adjacency != GRAPH).nnz == 0
    assert [mask.sum() for mask in data.split("public")] == [30, 500, 99]


def test_a_pickle_cannot_run_code(planetoid_folder):
    (planetoid_folder / "ind.pubmed.y").write_bytes(b"cos\nmkdir\n(Vmade\ntR.")
    with pytest.raises(InputError, match="not allowed"):
        load_dataset("pubmed", "data")
    assert not Path("made").exists()


def test_downloads_are_cached_and_checked(planetoid_folder, here, monkeypatch):
    asked = []

    def fetch(url, output, *_, **__):
        asked.append(url)
        name = url.removeprefix(planetoid.URL).replace("cora", "pubmed")
        Path(output).write_bytes((planetoid_folder / name).read_bytes())

    monkeypatch.setenv("NODELABEL_DATA", str(here / "cache"))
    monkeypatch.setattr(pooch.core, "choose_downloader", lambda *_, **__: fetch)
    assert len(load_dataset("pubmed").labels) == len(load_dataset("pubmed").labels) == 700
    assert len(asked) == 7
    with pytest.raises(InputError, match="checksum"):
        load_dataset("cora")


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


def test_linqs_zip_and_folder(here):
    with zipfile.ZipFile("toy.zip", "w") as archive:
        archive.writestr("toy/toy.content", "007\t0\t1\tAI\nsmith99\t1\t1\tDB\n")
        archive.writestr("toy/toy.cites", "007\tsmith99\nghost\t007\n")
        archive.extractall()
    for path in ("toy.zip", "toy", "toy/toy.content"):
        data = load_dataset(path)
        assert data.ids.tolist() == ["007", "smith99", "ghost"]
        assert data.labels.tolist() == [0, 1, -1]
        assert data.features.toarray().tolist() == [[0, 1], [1, 1], [0, 0]]
        assert data.adjacency.toarray().tolist() == [[0, 1, 0], [0, 0, 0], [1, 0, 0]]
    Path("toy/toy.content").write_text("a\t0\t1\tAI\nb\t1\tDB\n")
    with pytest.raises(InputError, match="line 2: 3 fields, not 4"):
        load_dataset("toy")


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


def test_demo_runs_twice_and_overwrites_nothing(cli):
    for folder in ("nodelabel-demo", "nodelabel-demo-2"):
        status, text, _ = cli("demo")
        assert (status, "synthetic" in text) == (0, True)
        assert len(Path(folder, "labels.csv").read_text().splitlines()) == 2001
    assert cli("demo", "--out", "nodelabel-demo")[0] == 2
