"""`compare`, and its pictures."""

import sys

import numpy as np
import pandas as pd
import pytest
from graphs import planted
from PIL import Image
from sklearn.manifold import trustworthiness

import nodelabel
from nodelabel import GCN, InputError, classify
from nodelabel.datasets import Dataset
from nodelabel.models.base import Model


def test_compare_on_a_data_set(here):
    features, graph, _, truth = planted(200)
    result = nodelabel.compare(
        Dataset("toy", features, graph, truth),
        epochs=100,
        frames=4,
        split="first:30",
        out="pictures",
    )
    alone = GCN(epochs=100).fit(features, np.where(np.arange(200) < 30, truth, -1), graph)
    assert (
        result.accuracies["GCN"] == (alone.transduction_ == truth).mean() > result.accuracies["MLP"]
    )
    assert "with 30 labels fitted" in str(result)
    assert "data:image/gif;base64,R0lGOD" in result._repr_html_()

    table = pd.read_csv("pictures/coordinates.csv")
    steps = table.groupby("method")["step"].unique()
    assert (steps["GCN"].tolist(), len(steps["OGC"]), len(table)) == ([25, 50, 75, 100], 4, 2400)
    last = table.query("method == 'GCN' and step == 100")[["x", "y"]]
    assert trustworthiness(alone.decision_function(features, graph), last) > 0.97
    with Image.open("pictures/animation.gif") as animation, Image.open("pictures/grid.png") as grid:
        assert animation.n_frames > 5
        assert grid.width > grid.height > 700


def test_mistakes_are_refused_before_training(here, people, monkeypatch):
    monkeypatch.delattr(Model, "fit_nodes")
    with pytest.raises(InputError, match="either a data set or your own files"):
        nodelabel.compare()
    with pytest.raises(InputError, match="None of mlp, ogc has a setting 'hops'"):
        nodelabel.compare("cora", methods="mlp,ogc", settings={"hops": 2})
    monkeypatch.setitem(sys.modules, "plotly", None)
    with pytest.raises(InputError, match=r"pip install '\.\[plot\]'"):
        classify(*people[:2], "team", report="r.html")
