"""The command `demo`."""

import sys
from pathlib import Path

import pytest


@pytest.mark.usefixtures("few_folds", "quick_maps")
def test_demo_runs_twice_and_overwrites_nothing(cli, monkeypatch):
    for folder, can_plot in ("nodelabel-demo", True), ("nodelabel-demo-2", False):
        status, text, _ = cli("demo")
        assert (status, "synthetic" in text) == (0, True)
        assert len(Path(folder, "labels.csv").read_text().splitlines()) == 2001
        assert Path(folder, "report.html").exists() == can_plot
        monkeypatch.setitem(sys.modules, "plotly", None)
    assert cli("demo", "--out", "nodelabel-demo")[0] == 2


@pytest.mark.usefixtures("few_folds", "quick_maps")
def test_the_shop_is_labelled_from_its_folder(cli, monkeypatch):
    monkeypatch.setattr("nodelabel.demo.shop.synthetic_shop.__defaults__", (150, 0))
    status, _, message = cli("demo", "shop", "--out", "made")
    assert (status, "link: orders.customer_id -> customers" in message) == (0, True)
    assert len(Path("made/labels.csv").read_text().splitlines()) == 151
    assert "orders.customer_id" in Path("made/report.html").read_text("utf-8")
