"""Weights, repeats, loops and gaps in a table of edges."""

import numpy as np
import pandas as pd
import pytest
from reading import quickly

from nodelabel import InputError, classify


@pytest.mark.parametrize("method", ["ogc", "gcn"])
def test_repeats_reversals_and_loops_change_nothing(people, method):
    nodes, edges = people[0].drop(columns="city"), people[1]
    back, loops = edges.set_axis(["target", "source"], axis=1), edges.assign(target=edges["source"])
    result = classify(
        nodes, pd.concat([edges, edges[:9], back[::2], loops[:5]]), "team", method=method
    )
    pd.testing.assert_frame_equal(result.table, classify(nodes, edges, "team", method=method).table)
    assert all(word in str(result.summary) for word in ("5 self-loops", "repeated edges"))


def test_the_greatest_weight_counts_whatever_its_unit(people):
    nodes, edges = people[0].drop(columns="city"), people[1]
    edges = edges.assign(weight=np.random.default_rng(0).integers(1, 9, len(edges)))
    expected = quickly(nodes, edges, "team").table
    again = pd.concat([edges.assign(weight=1), edges]).eval("weight = weight / 1024")
    pd.testing.assert_frame_equal(quickly(nodes, again, "team").table, expected)
    assert not quickly(nodes, edges, "team", weight="none").table.equals(expected)


@pytest.mark.parametrize("weight", ["-1", "NaN", "inf", "", "heavy"])
def test_bad_weights_name_their_row(write, weight):
    with pytest.raises(InputError, match=r"e.csv, data row 2 \('b', 'c'.*the weight"):
        classify(
            {"id": list("abc"), "team": ["x", None, "y"]},
            write("e.csv", f"from,to,weight\na,b,1\nb,c,{weight}\n"),
            "team",
        )


def test_an_edge_with_one_end(write):
    with pytest.raises(InputError, match=r"data row 2.*one end"):
        classify(
            {"id": list("abc"), "team": ["x", None, "y"]},
            write("e.csv", "from,to\na,b\nb,\n"),
            "team",
        )
