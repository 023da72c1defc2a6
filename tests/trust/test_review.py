"""What a run says about its own result, and which labels it asks to check."""

import json

import numpy as np
import pandas as pd
import pytest
from graphs import planted

from nodelabel import classify


@pytest.mark.parametrize("method", ["auto", "gcn"])
def test_summary_sets_and_review_through_the_command_line(cli, method):
    features, graph, y, truth = planted(900, known=0.5)
    flipped = np.flatnonzero(y >= 0)[::25]
    y[flipped] = (y[flipped] + 1) % 3
    names = np.array(["red", "green", "blue", ""])
    pd.DataFrame(features.toarray()).add_prefix("w").assign(id=range(900), team=names[y]).to_csv(
        "n.csv", index=False
    )
    np.savetxt("e.txt", np.transpose(graph.nonzero()), "%d")
    files = ["--nodes", "n.csv", "--edges", "e.txt", "--coverage", 0.99]
    status, text, words = cli(
        "predict",
        *files,
        "--label",
        "team",
        "--method",
        method,
        "--out",
        "o.csv",
        "--review",
        "r.csv",
        "--save",
        "m",
        "--json",
    )
    assert status == 0
    for phrase in (
        "Estimated accuracy",
        "90% interval",
        "Macro-F1",
        "commonest class",
        "resemble the rest",
        "recall",
    ):
        assert phrase in words
    assert ("The graph helped" in words and "context trees" in words) == (method == "auto")
    assert json.loads(text)["estimate"]["labels_hidden"] == (y >= 0).sum()

    table = pd.read_csv("o.csv")
    sets = table["plausible"].str.split(" | ", regex=False)
    assert sets.str[0].tolist() == table["label"].tolist()
    assert (
        np.mean(
            [name in found for name, found in zip(names[truth], sets, strict=True)], where=y < 0
        )
        > 0.98
    )
    cli("apply", "m", *files, "--out", "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), table)

    review = pd.read_csv("r.csv")
    check, label = (
        review["id"][review["action"] == action].to_numpy() for action in ("check", "label")
    )
    assert np.isin(flipped, check[: len(flipped)]).mean() > 0.7
    assert len(set(label)) == 100
    assert (y[label] < 0).all()
    assert review["reason"].str.contains("%").all()


def test_a_review_covers_labels_that_the_estimate_left_out(people, hold_out):
    hold_out(30)
    nodes, edges, truth = people
    wrong = [
        {"red": "blue"}.get(team, "red") if i % 12 == 0 else team for i, team in enumerate(truth)
    ]
    result = classify(nodes.assign(team=wrong), edges, "team")
    before = result.labeller.apply(nodes, edges).table
    assert result.summary["estimate"]["labels_hidden"] < 60
    assert np.isin([f"p{i}" for i in range(0, 120, 12)], result.review["id"]).mean() >= 0.8
    pd.testing.assert_frame_equal(result.labeller.apply(nodes, edges).table, before)
