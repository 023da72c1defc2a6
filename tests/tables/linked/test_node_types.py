import pandas as pd
import pytest
from schemas import described

from nodelabel import InputError
from nodelabel.tables.inputs import open_inputs
from nodelabel.tables.linked.discovery import split_by_type
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.workspace import workspace


def split(nodes, edges, labels=None, saved=None, **options):
    options = ReadOptions(**{"label": "y", "node_type": "type"} | options)
    with workspace(threads=1) as space:
        inputs = open_inputs(space, nodes, edges, labels, options)
        return described(space, split_by_type(space, inputs, options, saved))


def stacked(*ids):
    return pd.DataFrame(
        {
            "id": ids,
            "type": ["user", "user", "film", "film"],
            "age": [30, 40, None, None],
            "year": [None, None, 1999, 2001],
            "y": ["a", "b", None, None],
        }
    )


NODES = stacked("u1", "u2", "f1", "f2")
EDGES = pd.DataFrame(
    {"source": ["u1", "u2", "u1"], "target": ["f1", "f2", "u2"], "stars": [5, 3, 1]}
)


def test_each_type_has_its_own_columns_and_each_pair_its_edges(write):
    found = split(
        write("n.csv", NODES.to_csv(index=False)), write("e.csv", EDGES.to_csv(index=False))
    )
    assert {name: list(columns) for name, columns in found.rows.items()} == {
        "user": ["id", "age", "y"],
        "film": ["id", "year"],
        "user_film": ["source", "target", "stars"],
        "user_user": ["source", "target", "stars"],
    }
    assert found.rows["user_film"]["stars"] == ["5", "3"]
    assert (found.label, found.links["user_film.target"], found.notes) == ("y", "film", "")


def test_types_with_labels_stay_together():
    found = split(NODES.assign(type=["user", "bot", "film", "film"]), EDGES)
    assert found.rows["bot+user"]["type"] == ["user", "bot"]


def test_labels_in_a_table_of_their_own():
    found = split(NODES.drop(columns="y"), EDGES, labels={"id": ["f2"], "y": ["good"]})
    assert (next(iter(found.keys)), found.rows["film"]["y"]) == ("film", [None, "good"])


def test_an_end_without_a_row():
    edges = EDGES.assign(source=["u1", "u9", "u1"])
    assert split(NODES, edges).rows["user_film"]["source"] == ["u1", "u9"]
    with pytest.raises(InputError, match=r"'f9'.*nothing tells its type"):
        split(NODES, EDGES.assign(target=["f1", "f9", "u2"]))


@pytest.mark.parametrize(
    ("edges", "options"),
    [
        ({"source": [1, 2], "target": [2, 2], "source_type": "User", "target_type": "film"}, {}),
        ({"user_id": [1, 2], "film_id": [2, 2]}, {}),
        ({"source": [1, 2], "target": [2, 2], "how": "user_rates_film"}, {"edge_type": "how"}),
    ],
)
def test_ids_that_repeat_across_types(edges, options):
    found = split(stacked(1, 2, 1, 2), pd.DataFrame(edges), **options)
    assert list(found.links.values()) == ["user", "film"]
    assert list(found.rows["user_film"].values())[:2] == [["1", "2"], ["2", "2"]]


def test_ids_whose_type_nothing_tells():
    with pytest.raises(InputError, match="source_type and target_type"):
        split(stacked(1, 2, 1, 2), {"source": [1, 2], "target": [2, 2]})


def test_too_many_types():
    with pytest.raises(InputError, match="limit is 64"):
        split({"id": range(70), "type": range(70), "y": ["a", "b"] * 35}, None)


def test_saved_kinds():
    first = split(NODES, EDGES)
    found = split(NODES.drop(columns="y").assign(age=None), EDGES[:1], saved=first.state)
    assert (found.keys, found.links, found.label) == (first.keys, first.links, None)
    assert list(found.rows["user"]) == ["id", "age"]
    assert found.rows["user_user"]["source"] == []


def test_a_type_with_marks_in_place_of_labels():
    assert split(NODES.fillna({"y": "NA"}), EDGES).keys == split(NODES, EDGES).keys
