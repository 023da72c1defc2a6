"""The comparison, its pictures, and the report in a real browser."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from graphs import planted
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from sklearn.manifold import trustworthiness

import nodelabel
from nodelabel import GCN, InputError, classify
from nodelabel.core.nodes import Nodes
from nodelabel.datasets import Dataset
from nodelabel.report import payload, snapshots
from nodelabel.report.maps import embed

ODD_LABELS = {"red": "</script><b>$x^$</b>", "green": '"it\'s" {{ 1 }} &amp;', "blue": "分類 Класс"}
ODD_ID, ODD_COLUMN = "<img src=//x.invalid onerror=alert(1)>$é", "</script>'$列"


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    with sync_playwright() as playwright:
        if not (path or Path(playwright.chromium.executable_path).exists()):
            pytest.skip("needs Chromium, which .ci/run installs")
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards, it must have caused no error and no request."""
    page, troubles = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on(
        "request", lambda request: request.is_navigation_request() or troubles.append(request.url)
    )

    def open_report(path):
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert not troubles


@pytest.fixture
def odd_files(here, people):
    nodes, edges, _ = people
    nodes = nodes.assign(team=nodes["team"].map(ODD_LABELS)).rename(columns={"city": ODD_COLUMN})
    nodes.replace("p5", ODD_ID).to_csv("n.csv", index=False)
    edges.replace("p5", ODD_ID).to_csv("e.csv", index=False)
    return ["--nodes", "n.csv", "--edges", "e.csv", "--label", "team"]


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "--out", "o.csv"],
        ["predict", "--out", "o.csv", "--method", "gcn", "--set", "hidden=8"],
        ["compare", "--out", "pictures", "--frames", "3"],
    ],
    ids=["auto", "gcn", "compare"],
)
def test_the_report_plays_searches_and_keeps_text_as_text(cli, odd_files, visit, command):
    assert cli(*command, *odd_files, "--report", "r.html")[0] == 0
    page = visit("r.html")
    expect(page.locator("h1")).to_contain_text("Labelled")
    for label in ODD_LABELS.values():
        expect(page.locator("#legend")).to_contain_text(label)
        expect(page.locator("#confusion")).to_contain_text(label[:12])
    expect(page.locator("body")).to_contain_text(repr(ODD_COLUMN))
    assert page.locator("body img, body b").count() == 0

    point, last = page.locator(".map .point").first, page.get_attribute("#frame", "max")
    final = point.get_attribute("transform")
    page.click("#play")
    expect(page.locator("#frame")).not_to_have_value(last)
    assert point.get_attribute("transform") != final
    expect(page.locator("#play")).to_have_text("Play", timeout=30_000)
    expect(page.locator("#frame")).to_have_value(last)
    expect(point).to_have_attribute("transform", final)

    page.fill("#search", "onerror")
    expect(page.locator("#node h3").first).to_have_text(ODD_ID)
    shares = [float(text[:-1]) for text in page.locator(".chance > :last-child").all_inner_texts()]
    assert sum(shares) == pytest.approx(100, abs=0.2)
    expect(page.locator("#node")).to_contain_text("Labelled neighbours")
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(page.locator("#node h3").first).not_to_have_text(ODD_ID)

    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_timeout(700)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    output = Path("o.csv" if command[0] == "predict" else "pictures/coordinates.csv")
    before = output.read_bytes()
    output.unlink()
    assert cli(*shlex.split(page.inner_text("pre"))[1:])[0] == 0
    assert output.read_bytes() == before


def test_a_large_graph_is_sampled_and_says_so(here, visit, monkeypatch):
    monkeypatch.setattr(snapshots, "MAP_NODES", 150)
    monkeypatch.setattr(payload, "_MOST_NODES", 200)
    _, graph, y, _ = planted(1500, classes=30)
    nodes = {"id": range(1500), "team": np.where(y < 0, np.nan, y)}
    classify(nodes, np.transpose(graph.nonzero()), "team", method="propagation", report="r.html")
    page = visit("r.html")
    expect(page.locator("body")).to_contain_text("A fixed sample of 150 of 1,500 nodes")
    expect(page.locator("aside")).to_contain_text("The search knows a sample")
    expect(page.locator("#legend")).to_contain_text("6 other classes")
    (first := page.locator("ol .node").first).click()
    expect(page.locator("#node h3").first).to_have_text(first.inner_text())


def test_a_report_with_one_label_a_class(here, visit):
    classify(
        {"id": list("abcd"), "team": ["x", None, None, "y"]},
        {"from": list("ac"), "to": list("bd")},
        "team",
        report="r.html",
    )
    expect(visit("r.html").locator("body")).to_contain_text("accuracy cannot be estimated")


@pytest.mark.parametrize("method", ["auto", "gcn", "ogc"])
def test_a_report_does_not_change_the_predictions(here, people, method):
    tables = (
        classify(*people[:2], "team", method=method, report=path).table for path in (None, "r.html")
    )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_compare_on_a_data_set(here):
    features, graph, _, truth = planted(200)
    result = nodelabel.compare(
        Dataset("toy", features, graph, truth), epochs=100, split="first:30", out="pictures"
    )
    alone = GCN(epochs=100).fit(features, np.where(np.arange(200) < 30, truth, -1), graph)
    assert (
        result.accuracies["GCN"] == (alone.transduction_ == truth).mean() > result.accuracies["MLP"]
    )
    assert "with 30 labels fitted" in str(result)
    assert "data:image/gif;base64,R0lGOD" in result._repr_html_()

    table = pd.read_csv("pictures/coordinates.csv")
    steps = table.groupby("method")["step"].unique()
    assert (steps["GCN"].tolist(), len(steps["OGC"]), len(table)) == (
        [20, 40, 60, 80, 100],
        5,
        3000,
    )
    last = table.query("method == 'GCN' and step == 100")[["x", "y"]]
    assert trustworthiness(alone.decision_function(features, graph), last) > 0.97
    with Image.open("pictures/animation.gif") as animation, Image.open("pictures/grid.png") as grid:
        assert animation.n_frames > 5
        assert grid.width > grid.height > 700


def test_clusters_stay_put_from_frame_to_frame():
    random = np.random.default_rng(0)
    points = 6 * np.eye(5)[np.arange(300) % 5] + random.standard_normal((300, 5))
    first, second = embed(
        [points, points[:, ::-1] + 0.2 * random.standard_normal((300, 5))], seed=0
    )
    assert np.median(np.linalg.norm(first - second, axis=1)) < 0.2


def test_the_sample_keeps_class_shares_and_rare_classes():
    classes = np.repeat([0, 1, 2], [7000, 2995, 5])
    chosen = snapshots.stratified(Nodes.of(None, None, 10_000), np.arange(10_000), classes)
    np.testing.assert_allclose(np.bincount(classes[chosen]), [2447, 1048, 5], atol=2)


def test_mistakes_are_refused_before_training(here, people, monkeypatch):
    with pytest.raises(InputError, match="either a data set or your own files"):
        nodelabel.compare()
    with pytest.raises(InputError, match="None of mlp, ogc has a setting 'hops'"):
        nodelabel.compare("cora", methods="mlp,ogc", settings={"hops": 2})
    monkeypatch.setattr("nodelabel.report._NEEDED", ["not_installed"])
    with pytest.raises(InputError, match=r"pip install '\.\[plot\]'"):
        classify(*people[:2], "team", report="r.html")
