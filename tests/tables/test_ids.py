"""Which column holds the ids, and how they are matched across tables."""

import hashlib
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from reading import edges_of, labels_of, quickly, read

from nodelabel import InputError, classify, load
from nodelabel.tables import samples
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, read_input
from nodelabel.tables.workspace import workspace

IDS = [
    "3",
    "90000",
    "007",
    "7",
    "1e3",
    "1000",
    "NA",
    "null",
    "1234567890123456789",
    "1234567890123456788",
    "José María",
    "O'Neil",
]


def test_ids_are_text_and_returned_as_given(cli, write):
    write(
        "n.csv",
        "id,team\n"
        + "".join(f"{node},{'' if i % 2 else 'xy'[i // 2 % 2]}\n" for i, node in enumerate(IDS)),
    )
    write(
        "e.csv",
        "".join(f"{a},{b}\n" for a, b in zip(IDS[::2], IDS[1::2], strict=True)).replace(
            "é", "e\u0301"
        ),
    )
    assert (
        cli(
            "predict",
            "--nodes",
            "n.csv",
            "--edges",
            "e.csv",
            "--label",
            "team",
            "--method",
            "gcn",
            "--out",
            "o.csv",
        )[0]
        == 0
    )
    found = pd.read_csv("o.csv", dtype=str, keep_default_na=False)
    assert found.columns[:4].tolist() == ["id", "label", "confidence", "known"]
    assert (found["id"].tolist(), "".join(found["label"])) == (IDS, "xxyy" * 3)


def test_a_nodes_key_is_the_start_of_its_ids_md5():
    with workspace() as space:
        data = read_input(
            space, Given({"id": IDS, "team": ["x", "y"] * 6}), ReadOptions(label="team")
        )
    assert data.id_hashes.tolist() == [
        int.from_bytes(hashlib.md5(node.encode()).digest()[:4], "little") for node in IDS
    ]


@pytest.mark.parametrize("kind", [int, float])
def test_numeric_ids_in_parquet_match_a_csv(write, kind):
    pd.DataFrame(
        {"id": np.array([3, 10, 42, 90000], kind), "team": ["x", None, "y", None]}
    ).to_parquet("n.parquet")
    found = quickly("n.parquet", write("e.csv", "3,10\n42,90000\n"), "team").table
    assert (found["id"].tolist(), "".join(found["label"])) == (["3", "10", "42", "90000"], "xxyy")


def test_repeated_ids(people):
    nodes, edges, _ = people
    result = quickly(pd.concat([nodes[:50], nodes[10:]]), edges, "team")
    pd.testing.assert_frame_equal(result.table, quickly(nodes, edges, "team").table)
    assert "merged 40 rows" in str(result.summary)
    with pytest.raises(InputError, match="the id 'p7' is on several rows that differ"):
        quickly(pd.concat([nodes, nodes[7:8].assign(height=9)]), edges, "team")


def test_nodes_that_only_edges_name_follow_the_table(people):
    nodes, edges, truth = people
    listed = nodes.dropna()[["id", "team"]]
    result = quickly(listed, edges, "team")
    assert result.table["id"].tolist()[: len(listed)] == listed["id"].tolist()
    assert f"added {len(result.table) - len(listed)} nodes" in str(result.summary)
    assert (
        np.mean(
            [
                truth[int(node[1:])] == label
                for node, label in result.table[["id", "label"]].to_numpy()
            ]
        )
        > 0.8
    )


def test_many_nodes_that_only_edges_name():
    ids = np.arange(100_000)  # a join that compared every pair of them would take minutes
    data = read({"id": [0, 1], "team": ["x", "y"]}, {"from": ids, "to": ids + 1})
    assert (len(data.ids), data.graph.adjacency.nnz) == (100_001, 100_000)


def test_edges_that_match_nothing(people):
    nodes, edges, _ = people
    with pytest.raises(InputError, match=r"match almost no node.*'p0'.*pass --id 'handle'"):
        classify(nodes.rename(columns={"id": "handle"}).assign(id=range(120)), edges, "team")
    with pytest.raises(InputError, match=r"'P0'.*letter case"):
        classify(nodes, edges.map(str.upper), "team")


@pytest.mark.parametrize("kinds", [("int32", "int32"), ("uint64", "int8")])
def test_whole_number_ends_match_their_own_digits_only(kinds):
    nodes = {"id": ["7", "007", "7.0", "8", "1e1", "x"], "team": ["a", "b", "b", None, "b", None]}
    edges = pd.DataFrame({"src": [7, 10], "dst": [8, 8]}).astype(
        dict(zip(("src", "dst"), kinds, strict=True))
    )
    found, expected = (
        classify(nodes, form, "team", method="propagation") for form in (edges, edges.astype(str))
    )
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert found.table["id"].tolist() == [*nodes["id"], "10"]
    assert found.table["label"][3] == "a"


@pytest.mark.parametrize("floats_in", ["nodes", "edges", "labels"])
def test_whole_numbers_that_were_written_as_floats(floats_in):
    def ids(kind):
        return ["26.0", "1e+05", "1.2E7"] if kind == floats_in else ["26", "100000", "12000000"]

    edges = {"from": ids("edges")[:2], "to": ids("edges")[1:]}
    data = read({"id": ids("nodes")}, edges, {"id": ids("labels")[:2], "team": ["x", "y"]})
    first, second, third = ids("nodes")
    assert list(data.ids) == [first, second, third]
    assert edges_of(data) == {(first, second), (second, third)}
    assert labels_of(data) == {first: "x", second: "y"}
    plain = read({"id": ids(None), "team": ["x", "y", None]})
    assert data.id_hashes.tolist() == plain.id_hashes.tolist()


def test_a_new_node_in_two_spellings_is_one_node():
    data = read({"id": [1, 2], "team": ["x", "y"]}, {"from": ["1", "3"], "to": ["3.0", "2.0"]})
    assert (list(data.ids), edges_of(data)) == (["1", "2", "3"], {("1", "3"), ("3", "2")})


def test_a_node_table_keeps_its_spellings_apart():
    ids = ["7", "007", "7.0", "1e3", "1000", "1e+03", "1.10", "1.1"]
    data = read({"id": ids, "team": ["x", "y"] * 4}, {"from": ids[:-1], "to": ids[1:]})
    assert (list(data.ids), edges_of(data)) == (ids, set(pairwise(ids)))


def test_an_id_that_a_spreadsheet_rounded():
    nodes = {"id": ["1", "2", "123456789012"], "team": ["x", "y", None]}
    with pytest.raises(InputError, match=r"'1.23457E\+11'.*lost digits"):
        read(nodes, {"from": ["1", "2"], "to": ["2", "1.23457E+11"]})


NOTES = [f"these words are on {'cats' if number % 2 else 'dogs'}, {number}" for number in range(40)]
TEAMS = ["x", "y"] * 5 + [None] * 30


@pytest.mark.parametrize(
    "first",
    [
        {"a": NOTES},
        {"a": np.linspace(0, 1, 40)},
        {"a": ["north", "south", "east", "west"] * 10},
        {"a": np.arange(40) % 9},
        {"income": np.arange(40) * 7 + 1000},
        {"a": [[number, 1.0] for number in range(40)]},
    ],
)
def test_a_feature_in_first_place_is_not_the_id(first):
    data = read({**first, "team": TEAMS}, {"from": [0, 5], "to": [39, 6]})
    assert list(data.ids) == list(map(str, range(40)))
    assert [column.name for column in data.columns] == list(first)
    assert edges_of(data) == {("0", "39"), ("5", "6")}

    names = [f"u{number}" for number in range(40)]
    assert list(read({**first, "user_id": names, "team": TEAMS}).ids) == names
    edges = {"from": names[:20], "to": names[20:]}
    assert list(read({**first, "who": names, "team": TEAMS}, edges).ids) == names


def test_titles_are_ids_where_the_edges_use_them():
    data = read({"title": NOTES, "team": TEAMS}, {"from": NOTES[:3], "to": NOTES[3:6]})
    assert (list(data.ids), data.columns) == (NOTES, [])


def test_edges_must_keep_to_the_row_numbers():
    with pytest.raises(InputError, match=r"40 rows were numbered.*'40'.*--id"):
        read({"text": NOTES, "team": TEAMS}, {"from": [1, 2], "to": [2, 40]})


@pytest.mark.parametrize("ids", [{}, {"id": range(100, 140)}])
def test_a_saved_model_labels_a_table_without_ids(here, ids):
    classify({**ids, "text": NOTES, "team": TEAMS}, None, "team", method="linear", save="model")
    table = load("model").apply({"text": ["on cats", "on dogs"]}).table
    assert table[["id", "label"]].to_numpy().tolist() == [["0", "y"], ["1", "x"]]
    assert load("model").apply({"id": ["k"], "text": ["on cats"]}).table["id"].tolist() == ["k"]


def test_a_frames_index_serves_before_its_row_numbers():
    nodes = pd.DataFrame({"text": NOTES, "team": TEAMS})[::-1]
    assert labels_of(read(nodes)) == {str(row): TEAMS[row] for row in range(10)}


def test_row_numbers_on_request():
    data = read({"code": ["a", "b"], "team": ["x", "y"]}, id="none")
    assert (list(data.ids), data.columns[0].name) == (["0", "1"], "code")


def test_several_node_files_stack_or_join(write, people):
    nodes, edges, _ = people

    def table(given):
        return classify(given, edges, "team", method="mlp", estimate=False).table

    top = write("top.csv", nodes[:50].to_csv(index=False, sep=";", decimal=","))
    rest = write("rest.csv", nodes[50:].iloc[:, ::-1].to_csv(index=False, sep=";", decimal=","))
    sides = [nodes[["id", "height"]], nodes[["city", "team", "id"]][::-1]]
    unlabelled = nodes[nodes["team"].isna()].drop(columns="team")
    expected = table(nodes).set_index("id")
    for given in ([top, rest], [nodes[:9], nodes[9:]], sides, [nodes.dropna(), unlabelled]):
        found = table(given).set_index("id")
        pd.testing.assert_frame_equal(found, expected, check_like=True, atol=2e-4)
    with pytest.raises(InputError, match=r"'p3'.*differ in the column 'height'"):
        table([nodes, nodes[["id", "height"]][3:4].assign(height=9.0)])


MEMBERS = np.random.default_rng(3).permutation(60)
RING = pd.DataFrame({"source": range(60), "target": np.roll(range(60), 1)})
CLUB = pd.DataFrame({"member": MEMBERS, "team": np.where(MEMBERS < 30, "x", "y")})
SIDES = dict(zip(map(str, MEMBERS), CLUB["team"], strict=True))
ROSTER = pd.DataFrame({"id": range(60)})


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("counter", "ids"),
    [("", "member"), ("", "Mitglied"), ("index", "member"), ("No.", "paper"), ("id", "node_id")],
)
def test_row_numbers_give_way_to_the_ids(write, counter, ids, first):
    table = CLUB.rename(columns={"member": ids}).set_axis(range(first, first + 60))
    path = write("n.csv", table.to_csv(index_label=counter))
    assert labels_of(read(path, RING)) == SIDES
    path = write("l.csv", table[:20].to_csv(index_label=counter))
    assert labels_of(read(ROSTER, RING, path)) == dict(list(SIDES.items())[:20])


def test_row_numbers_beside_ids_that_the_first_rows_do_not_show(write, monkeypatch):
    monkeypatch.setattr(samples, "FIRST_ROWS", 100)
    members = np.random.default_rng(0).permutation(3000)
    nodes = pd.DataFrame({"member": members, "team": np.where(members % 2, "x", "y")})
    edges = {"source": range(2999), "target": range(1, 3000)}
    assert read(write("n.csv", nodes.to_csv()), edges).facts["nodes"]["id"] == "member"


def test_a_counter_called_id_beside_other_ids_is_a_question():
    table = CLUB.rename_axis("id").reset_index()
    for given in ((table, RING), (ROSTER, RING, table)):
        with pytest.raises(InputError, match="--id 'member' or --id 'id'"):
            read(*given)
        assert labels_of(read(*given, id="member")) == SIDES
        assert labels_of(read(*given, id="id"))["0"] == CLUB["team"][0]


@pytest.mark.parametrize("feature", ["rank", "order", "x0", "next_id"])
def test_a_feature_whose_values_all_differ_is_no_id(feature):
    table = CLUB.rename(columns={"member": feature}).rename_axis("id").reset_index()
    assert read(table, RING).facts["nodes"]["id"] == "id"


def test_labels_by_key_or_index():
    frame = CLUB.set_index("member").rename_axis(None)
    for labels in (SIDES, frame, frame.assign(sure=0.5), frame["team"].rename(None)):
        assert labels_of(read(ROSTER, RING, labels)) == SIDES


def test_an_index_of_labels_that_may_be_row_numbers():
    with pytest.raises(InputError, match="ids or row numbers"):
        read(CLUB[["member"]], RING, CLUB[["team"]][::2])


def test_leading_zeros_that_one_file_lost():
    padded = CLUB.assign(member=[f"{number:03}" for number in MEMBERS])
    edges = RING.map("{:03}".format)
    for given in ((padded, RING), (CLUB, edges), (padded[["member"]], edges, CLUB)):
        with pytest.raises(InputError, match="leading zeros"):
            read(*given)
    data = read(padded, {"source": ["007", "008"], "target": ["7", "009"]})
    assert edges_of(data) == {("007", "7"), ("008", "009")}


@pytest.mark.parametrize("counter", ["number", "no", "index"])
def test_ids_that_count_are_not_replaced_by_a_later_column(counter):
    nodes = pd.DataFrame({counter: range(60), "x": 0.5, "team": CLUB["team"], "seat": MEMBERS})
    with pytest.raises(InputError, match="not clear which column holds the ids"):
        read(nodes, RING)


@pytest.mark.parametrize("ids", [[5, 6, 7, 8], [0, 1, 2, 3], [5, 6, 8, 7], [-1, 0, 1, 2]])
def test_whole_ids_match_whether_or_not_they_count_the_rows(ids):
    nodes = pd.DataFrame({"id": ids, "team": ["x", "y", None, None]})
    pairs = [(ids[0], ids[2]), (ids[3], ids[1]), (ids[0] - 1, ids[1]), (ids[2], 9)]
    found = edges_of(read(nodes, pd.DataFrame(pairs, columns=["source", "target"])))
    assert found == {(str(source), str(target)) for source, target in pairs}
