"""Data sets, from files in their published layouts."""

import zipfile
from pathlib import Path

import numpy as np
import pooch
import pytest
from graphs import planted

from nodelabel import InputError
from nodelabel.datasets import load_dataset, planetoid

FEATURES, GRAPH, _, TRUTH = planted(700)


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
