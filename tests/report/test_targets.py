"""The report on several labels, on a number and on positives only, in a real browser."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import community_edges

from nodelabel import classify
from nodelabel.report import snapshots
from nodelabel.report.views import regression

pytestmark = pytest.mark.needs("browser")

SIZE = 240
ODD = "<b>&amp;$x$"
TAGS = np.array([ODD, "jazz", "rock", "folk"])
MEASURES = {"multilabel": "Micro-F1", "regression": "R²", "positive": "ROC AUC"}
CHARTS = {
    "multilabel": ["ranking", "calibration"],
    "regression": ["scatter", "intervals"],
    "positive": ["recall"],
}


def tables(task, labelled=SIZE // 2):
    """Four communities, which two features and the target follow."""
    random, community = np.random.default_rng(0), np.arange(SIZE) % 4
    x, z = np.array([community % 2, community // 2]) + 0.4 * random.normal(size=(2, SIZE))
    has = (community[:, None] == np.arange(4)) | (random.random((SIZE, 4)) < 0.15)
    truth = {
        "multilabel": ["->".join(TAGS[row]) for row in has],
        "regression": 50 + 10 * community + 3 * random.normal(size=SIZE),
        "positive": np.where(community == 0, ODD, None),
    }[task]
    ids = np.array([f"<i>{node}." for node in range(SIZE)])
    nodes = pd.DataFrame({"id": ids, "x": x, "z": z, "y": truth})
    nodes["y"] = nodes["y"].where(nodes.index < labelled)
    return nodes, community_edges(community, random).map(ids.__getitem__)


def run(task, nodes, edges, **options):
    if task == "multilabel":
        options["label_separator"] = "->"
    options = {"method": "linear", "report": "r.html", "show_progress": False} | options
    return classify(nodes, edges, "y", task=task, **options)


def card(page, node):
    page.fill("#search", node)
    assert page.inner_text("#node h3 >> nth=0") == node
    return page.inner_text("#node")


def traces(page, chart):
    return page.evaluate("id => document.getElementById(id).data", chart)


def charts_on(page):
    found = page.locator(".columns .js-plotly-plot").evaluate_all("all => all.map(one => one.id)")
    return [chart for chart in found if chart != "curves"]


def labelled_neighbours(nodes, edges, node):
    others = {*edges.target[edges.source == node], *edges.source[edges.target == node]} - {node}
    return nodes[nodes.id.isin(others)].dropna().set_index("id").y


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "mlp", "linear", "propagation"])
@pytest.mark.parametrize("task", MEASURES)
def test_every_method_reports_on_every_target(here, visit, quick_maps, task, method):
    settings = {"epochs": 20} if method in ("gcn", "mlp") else {}
    run(task, *tables(task), method=method, settings=settings)
    page = visit("r.html")
    text = page.inner_text("body")
    assert charts_on(page) == CHARTS[task]
    assert "accuracy" not in text.lower()
    assert page.locator("#play").count() == (task == "multilabel")
    assert page.locator("#classes").count() == (task == "multilabel")
    if method not in ("auto", "linear"):  # which may take a single step
        assert f"{MEASURES[task]} on " in text
        assert traces(page, "curves")[0]["y"][-1] > 0.3
    card(page, "<i>0.")
    assert not re.search("undefined|NaN|null", page.inner_text("body"))
    assert page.locator("body b, body i").count() == 0


@pytest.mark.parametrize("method", ["auto", "gcn"])
@pytest.mark.parametrize("task", MEASURES)
def test_too_few_labels_to_hide_leave_the_map_and_cards(here, visit, quick_maps, task, method):
    run(task, *tables(task, labelled=7), method=method)
    page = visit("r.html")
    assert "too few to hide any" in page.inner_text("body")
    assert page.locator(".columns .js-plotly-plot").count() == 0
    assert page.locator(".map .trace >> nth=0").locator(".point").count() == SIZE
    assert ("No interval" in card(page, "<i>100.")) == (task == "regression")


@pytest.mark.parametrize("task", MEASURES)
def test_the_command_repeats_the_run_and_the_page_fits_a_telephone(cli, visit, quick_maps, task):
    for name, table in zip(("n.csv", "e.csv"), tables(task), strict=True):
        table.to_csv(name, index=False)
    run(task, "n.csv", "e.csv", out="o.csv")
    page = visit("r.html")
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")

    words, before = shlex.split(page.inner_text("pre")), Path("o.csv").read_bytes()
    assert words[words.index("--task") + 1] == task
    assert ("--label-separator=->" in words) == (task == "multilabel")
    Path("o.csv").unlink()
    assert cli(*words[1:])[0] == 0
    assert Path("o.csv").read_bytes() == before


def test_several_labels(here, visit, quick_maps):
    nodes, edges = tables("multilabel")
    result = run("multilabel", nodes, edges, probabilities=True)
    page, figures = visit("r.html"), result.summary["held_out"]
    assert ODD in page.inner_text("#legend")
    assert page.locator("#classes th").all_inner_texts()[-2:] == ["precision", "F1"]

    _, curve, mark = traces(page, "ranking")
    assert (mark["x"][0], mark["y"][0]) == pytest.approx((figures["recall"], figures["precision"]))
    assert np.interp(mark["x"][0], curve["x"], curve["y"]) == pytest.approx(mark["y"][0], abs=0.03)
    assert f"threshold {figures['threshold']:.0%}" in page.inner_text("#ranking")

    given = re.search(r"Given \d labels?: (.*)\. The", card(page, nodes.id[0]))[1]
    assert set(given.split(" | ")) == set(nodes.y[0].split("->"))

    row = result.table.iloc[200]
    text = card(page, row.id)
    bold = page.locator(".chosen > :first-child").all_inner_texts()
    assert sorted(name[2:] for name in bold) == row.label.split(" | ")
    around = labelled_neighbours(nodes, edges, row.id).str.split("->").explode().value_counts()
    for tag in TAGS:
        assert f"{tag}\n{row[f'p_{tag}']:.1%}" in text
        assert (f"{tag} ({around.get(tag)})" in text) == (tag in around)


def test_a_thousand_labels_keep_the_report_small(here, visit, quick_maps, random):
    has = random.random((1500, 1000)) < 0.01
    tags = [[f"tag{label}" for label in np.flatnonzero(row)] for row in has[:1000]]
    nodes = pd.DataFrame(
        {"id": range(1500), "x": random.normal(size=1500), "y": tags + [None] * 500}
    )
    classify(nodes, label="y", method="linear", report="r.html", show_progress=False)
    assert Path("r.html").stat().st_size < 5_500_000
    page = visit("r.html")
    assert page.locator("#classes tr").count() == 1 + 1000
    assert page.locator("#legend button").count() == 24
    assert "another label" in page.inner_text("#legend")


def test_a_number(here, visit):
    nodes, edges = tables("regression")
    result = run("regression", nodes, edges, coverage=0.8)
    page, figures = visit("r.html"), result.summary["held_out"]

    points = traces(page, "scatter")[0]
    np.testing.assert_allclose(np.sort(points["x"]), np.sort(nodes.y.dropna()))
    assert np.abs(np.subtract(points["x"], points["y"])).mean() == pytest.approx(figures["mae"])
    asked, held = traces(page, "intervals")
    assert asked["y"] == [0.8, 0.8]
    assert np.average(held["y"], weights=held["text"]) == pytest.approx(figures["coverage"])

    names = page.locator("#legend button").all_inner_texts()
    ends = [float(end) for name in names for end in name[2:].split(" to ")]
    assert (len(ends), ends) == (10, sorted(ends))
    assert ends[::9] == pytest.approx([result.table.label.min(), result.table.label.max()], abs=0.1)

    (marks, _) = page.locator(".map").evaluate("map => map.data")
    places, colours = np.c_[marks["x"], marks["y"]], np.array(marks["marker"]["color"])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1]
    assert (colours[nearest] == colours).mean() > 0.35  # 0.2 by chance

    row = result.table.iloc[200]
    text = card(page, row.id)
    assert f"Predicted: {row.label:.3g}" in text
    assert f"80% interval: {row.low:.3g} to {row.high:.3g}" in text
    around = labelled_neighbours(nodes, edges, row.id)
    assert f"Labelled neighbours: {len(around)} of" in text
    assert all(f"{other}{number:.3g}" in text for other, number in around.items())


def test_a_long_tail_gets_logarithmic_axes_in_its_own_units(here, visit, monkeypatch):
    monkeypatch.setattr(regression, "_MOST_POINTS", 50)
    nodes, _ = tables("regression")
    nodes["y"] = np.exp(nodes.y / 5 - 10).floordiv(1)  # with zeros, which have no logarithm
    result = run("regression", nodes.drop(columns="z"), None)
    page = visit("r.html")
    assert result.summary["held_out"]["compressed"]
    assert "A fixed sample of 50 is drawn" in page.inner_text("body")

    points, axis = traces(page, "scatter")[0], page.evaluate("scatter.layout.xaxis")
    truth = np.array([float(text.split(", ")[0]) for text in points["text"]])
    ticks = np.array([float(text) for text in axis["ticktext"]])
    assert (len(truth), set(truth) <= set(nodes.y)) == (50, True)
    assert ticks[-1] - ticks[-2] > 10 * (ticks[1] - ticks[0])
    between = np.searchsorted(axis["tickvals"], np.add(points["x"], 1e-9))
    np.testing.assert_array_equal(between, np.searchsorted(ticks, truth, "right"))


def test_positives(here, visit, quick_maps, monkeypatch):
    monkeypatch.setattr(snapshots, "MAP_NODES", 150)
    nodes, edges = tables("positive")
    result = run("positive", nodes, edges, top=12)
    page, ranked = visit("r.html"), result.table.dropna(subset="rank").sort_values("rank")
    claims = " ".join(page.locator("section").all_inner_texts())
    assert not re.search("probabilit|precision|confidence", claims, re.IGNORECASE)
    assert page.locator("#leaders .node").all_inner_texts() == ranked.id[:100].tolist()

    guessing, found = traces(page, "recall")
    assert page.evaluate("recall.layout.xaxis.type") == "log"
    assert found["y"] == [row["recall"] for row in result.summary["held_out"]["by_rank"]]
    np.testing.assert_allclose(guessing["y"], np.divide(guessing["x"], len(ranked)))

    hovers = page.locator(".map").evaluate("map => map.data[0].text")
    groups = pd.Series([text.split("<br>")[1] for text in hovers]).value_counts().to_dict()
    assert groups == {"known positives": 30, "the top 12": 12, "": 108}

    page.click("#leaders .node >> nth=2")
    text, row = page.inner_text("#node"), ranked.iloc[2]
    assert "Rank 3 of 210" in text
    assert f"Score {row.score:.3g}," in text
    around = labelled_neighbours(nodes, edges, row.id)
    assert set(page.locator("#node .node").all_inner_texts()) == set(around.index)
    assert "A known positive" in card(page, nodes.id[0])
