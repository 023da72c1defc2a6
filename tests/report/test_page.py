"""The report, in a real browser."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from graphs import planted
from playwright.sync_api import expect

from nodelabel import classify
from nodelabel.report import snapshots

ODD_LABELS = {"red": "</script><b>$x^$</b>", "green": '"it\'s" {{ 1 }} &amp;', "blue": "分類 Класс"}
ODD_ID, ODD_COLUMN = "<img src=//x.invalid onerror=alert(1)>$é", "</script>'$列"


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
    _, graph, y, _ = planted(120_000, classes=30, columns=1, known=0.02)
    nodes = {"id": range(len(y)), "team": np.where(y < 0, np.nan, y)}
    classify(nodes, np.transpose(graph.nonzero()), "team", method="propagation", report="r.html")
    page = visit("r.html")
    expect(page.locator("body")).to_contain_text("A fixed sample of 150 of 120,000 nodes")
    expect(page.locator("aside")).to_contain_text("The search knows a sample")
    expect(page.locator("#legend")).to_contain_text("6 other classes")
    (first := page.locator("ol .node").first).click()
    expect(page.locator("#node h3").first).to_have_text(first.inner_text())


def test_two_classes_get_a_curve_of_precision_and_recall(here, visit, random):
    rare = random.random(600) < 0.1
    nodes = {"id": range(600), "x": 2 * rare + random.normal(size=600)}
    nodes["team"] = np.where(random.random(600) < 0.6, np.where(rare, "<b>", "ok"), None)
    classify(nodes, label="team", method="mlp", recall=0.8, report="r.html")
    page = visit("r.html")
    expect(page.locator("header")).to_contain_text("go by the column 'rank'")
    expect(page.locator("#ranking")).to_contain_text("recall of <b>")


def test_a_report_with_one_label_a_class(here, visit):
    classify(
        {"id": list("abcd"), "team": ["x", None, None, "y"]},
        {"from": list("ac"), "to": list("bd")},
        "team",
        report="r.html",
    )
    expect(visit("r.html").locator("body")).to_contain_text("accuracy cannot be estimated")
