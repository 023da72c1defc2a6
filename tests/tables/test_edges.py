"""Which graph a table of edges stands for: its ends, matrices, lists and several files."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reading import edges_of, read

from nodelabel import InputError
from nodelabel.tables import samples

SIZE = 80
RANDOM = np.random.default_rng(0)
PAIRS = np.unique(RANDOM.integers(SIZE, size=(330, 2)), axis=0)
PAIRS = PAIRS[PAIRS[:, 0] != PAIRS[:, 1]]
SOURCES, TARGETS, ROWS = PAIRS[:, 0], PAIRS[:, 1], len(PAIRS)
EXPECTED = {(str(a), str(b)) for a, b in PAIRS}
NODES = pd.DataFrame({"id": range(SIZE), "team": ["x", "y", None, None] * (SIZE // 4)})
MATRIX = sp.coo_array((np.ones(ROWS, int), (SOURCES, TARGETS)), (SIZE, SIZE)).toarray()
NAMES = [f"n{number}" for number in range(SIZE)]
NAMED = {(f"n{a}", f"n{b}") for a, b in PAIRS}
BYSTANDERS = {
    "row number": np.arange(ROWS),
    "row id": [f"e{number}" for number in range(ROWS)],
    "predicate": RANDOM.choice(["likes", "knows"], ROWS),
    "timestamp": 1_700_000_000 + RANDOM.integers(10**6, size=ROWS),
    "rating": RANDOM.integers(1, 6, ROWS),
    "half stars": RANDOM.integers(1, 11, ROWS) / 2,
    "count": RANDOM.geometric(0.15, ROWS),
    "amount": RANDOM.integers(1, 5 * SIZE, ROWS),
}


def found(edges, nodes=NODES, **options):
    return edges_of(read(nodes, edges, **options))


@pytest.mark.parametrize("kind", BYSTANDERS)
@pytest.mark.parametrize("place", [0, 1])
def test_the_ends_are_the_columns_of_node_ids(write, kind, place):
    edges = pd.DataFrame({"one": SOURCES, "two": TARGETS})
    edges.insert(place, "three", BYSTANDERS[kind])
    assert found(edges) == EXPECTED
    bare = write("e.csv", edges.to_csv(index=False, header=False))
    assert found(bare, NODES.dropna()) == EXPECTED


def test_first_rows_that_mislead(write, monkeypatch):
    """At the top, only the row number and the rating are ids that the node table lists."""
    monkeypatch.setattr(samples, "FIRST_ROWS", 100)
    late = np.argsort(np.minimum(SOURCES, TARGETS))[::-1]
    edges = pd.DataFrame({"a": range(ROWS), "b": 1, "c": SOURCES[late], "d": TARGETS[late]})
    edges.to_parquet("e.parquet")
    assert found("e.parquet", NODES[:20]) == EXPECTED


@pytest.mark.parametrize(
    "names", [("receiver", "sender"), ("to_account", "from_account"), ("cited", "citing")]
)
def test_names_give_the_direction_and_settle_a_tie(random, names):
    edges = {"broker": random.permutation(SOURCES), names[0]: TARGETS, names[1]: SOURCES}
    assert found(edges) == EXPECTED


@pytest.mark.parametrize("times", [("start", "end"), ("from", "to")])
def test_times_that_are_called_like_ends(times):
    days = {times[0]: "2024-01-01", times[1]: "2024-02-01"}
    assert found(pd.DataFrame({**days, "a": SOURCES, "b": TARGETS})) == EXPECTED


def test_three_columns_of_ids_ask_for_the_ends(random):
    edges = {"a": random.permutation(SOURCES), "b": SOURCES, "c": TARGETS}
    with pytest.raises(InputError, match=r"'a', 'b', 'c' could.*--source and --target"):
        found(edges)
    assert found(edges, source="b", target="c") == EXPECTED


def test_the_children_of_a_tree_are_not_row_numbers():
    children = np.arange(1, SIZE)
    edges = {"a": children, "b": children % 4 + 1, "c": children // 2}
    assert found(edges) == {(str(child), str(child // 2)) for child in children}


def test_a_second_kind_of_node_outranks_a_rating():
    films = [f"film{target}" for target in TARGETS]
    edges = {"who": SOURCES, "n": BYSTANDERS["rating"], "what": films}
    assert found(edges) == set(zip(map(str, SOURCES), films, strict=True))


@pytest.mark.parametrize(
    ("third", "weighted"), [("rating", True), ("timestamp", False), ("row number", False)]
)
def test_what_a_nameless_third_column_is(write, third, weighted):
    text = "".join(f"{a} {b} {c}\n" for (a, b), c in zip(PAIRS, BYSTANDERS[third], strict=True))
    data = read(NODES, write("e.txt", text))
    assert (edges_of(data), bool(data.facts["edges"]["weight"])) == (EXPECTED, weighted)


def test_other_columns_may_be_negative_or_empty(write):
    assert found(write("e.txt", "0 1 -1\n2 3 1\n")) == {("0", "1"), ("2", "3")}
    assert found(write("e.csv", "from,to,sum\n0,1,-4\n2,3,\n")) == {("0", "1"), ("2", "3")}


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("names", [None, NAMES])
def test_matrices_in_files(write, names, header, index):
    text = pd.DataFrame(MATRIX, names, names).to_csv(index=index, header=header)
    assert found(write("e.csv", text), NODES.assign(id=NAMES)) == NAMED
    if not names:
        assert found("e.csv") == EXPECTED


def test_matrices_in_memory_and_in_sheets(here):
    named = pd.DataFrame(MATRIX, NAMES, NAMES)
    named.replace(0, None).to_excel("e.xlsx")
    arrays = MATRIX, MATRIX > 0, sp.csr_array(MATRIX), pd.DataFrame(MATRIX)
    for edges in (*arrays, named, named[::-1], named[named.any(axis=1)][NAMES[::-1]], "e.xlsx"):
        assert found(edges, NODES.assign(id=NAMES)) == NAMED


def test_a_matrix_keeps_its_weights_and_its_isolated_nodes(write):
    text = ";a;b;c;d\na;0;0,5;0;0\nb;0;0;2,0;0\nc;1;0;0;0\nd;0;0;0;0\n"
    data = read({"id": ["a", "b"], "team": ["x", "y"]}, write("e.csv", text))
    assert list(data.ids) == list("abcd")
    assert data.graph.adjacency.data.tolist() == [0.5, 2, 1]


def test_default_names_of_a_matrix_do_not_shift_the_nodes():
    shifted = {(str(a + 1), str(b + 1)) for a, b in PAIRS}
    assert found(pd.DataFrame(MATRIX), NODES.assign(id=NODES["id"] + 1)) == shifted


def test_a_matrix_without_names_must_fit_the_nodes():
    assert found(MATRIX, NODES[::-1]) == found(MATRIX, NODES[:9]) == EXPECTED
    assert found(pd.DataFrame(MATRIX)[::-1]) == EXPECTED
    with pytest.raises(InputError, match=r"80 rows, but .* 9 ids"):
        found(MATRIX, NODES.assign(id=NAMES)[:9])


@pytest.mark.parametrize("spelling", [(0, 1), (False, True), ("no", "yes"), (None, "x")])
def test_all_pairs_with_a_flag(spelling):
    a, b = np.nonzero(~np.eye(SIZE, dtype=bool))
    assert found({"i": a, "j": b, "met": [spelling[flag] for flag in MATRIX[a, b]]}) == EXPECTED


def test_all_pairs_with_a_number_ask_for_the_weights():
    a, b = np.triu_indices(SIZE, 1)
    edges = {"source": a, "target": b, "similarity": MATRIX[a, b] / 2}
    with pytest.raises(InputError, match=r"every pair.*'similarity'.*--weight"):
        found(edges)
    assert len(found(edges, weight="similarity")) == MATRIX[a, b].sum()
    assert len(found(edges, weight="none")) == len(a)


def test_a_flag_beside_ordinary_edges_drops_none():
    assert found({"from": SOURCES, "to": TARGETS, "paid": np.arange(ROWS) % 2}) == EXPECTED


def test_edges_as_two_long_rows(write):
    rows = pd.DataFrame(PAIRS.T, ["source", "target"])
    for number, (header, index) in enumerate([(False, False), (True, False), (False, True)]):
        assert found(write(f"{number}.csv", rows.to_csv(header=header, index=index))) == EXPECTED
    assert found(PAIRS.T) == found(PAIRS.T.tolist()) == found(rows) == EXPECTED


@pytest.mark.parametrize(
    "spell", [list, str, *(separator.join for separator in (";", ", ", " ", "|"))]
)
def test_neighbours_in_one_cell(random, spell):
    lists = [spell([f"n{node}" for node in np.flatnonzero(row)]) for row in MATRIX]
    edges = {"who": NAMES, "age": random.integers(60, size=SIZE), "friends": lists}
    assert found(edges, NODES.assign(id=NAMES)) == NAMED


def test_neighbours_that_are_numbers():
    lists = [" ".join(map(str, np.flatnonzero(row))) for row in MATRIX]
    assert found({"node": range(SIZE), "knows": lists}, NODES.dropna()) == EXPECTED


def test_a_late_list_is_not_a_new_node(monkeypatch):
    monkeypatch.setattr(samples, "FIRST_ROWS", 100)
    with pytest.raises(InputError, match="several ids in one cell, as in '4;5'"):
        found({"from": [*SOURCES, 3], "to": [*map(str, TARGETS), "4;5"]})


def test_names_with_commas_and_spaces_are_not_lists():
    nodes = {"id": ["Lee", "Ann", "Lee, Ann"], "team": ["x", "y", None]}
    edges = {"from": ["Lee", "Ann"], "to": ["Lee, Ann", "Bo Li"]}
    assert found(edges, nodes) == {("Lee", "Lee, Ann"), ("Ann", "Bo Li")}


@pytest.mark.parametrize(
    "names", [("user_id", "item_id"), ("authorId", "paperId"), ("customer", "product")]
)
def test_two_kinds_of_ids_that_collide(names):
    edges = dict(zip(names, PAIRS.T, strict=True))
    with pytest.raises(InputError, match=f"collide.*--source '{names[0]}' --target '{names[1]}'"):
        found(edges)
    assert found(edges, source=names[0], target=names[1]) == EXPECTED
    assert len(found({names[0]: SOURCES, names[1]: TARGETS + SIZE})) == ROWS


def test_unfamiliar_kinds_show_in_their_self_loops():
    with pytest.raises(InputError, match="collide"):
        found({"pilot_id": [*SOURCES, 7], "ship_id": [*TARGETS, 7]})
    assert found({"sensei_id": SOURCES, "pupil_id": TARGETS}) == EXPECTED


@pytest.mark.parametrize(
    "names",
    [
        ("follower_id", "followee_id"),
        ("user_id", "friend_id"),
        ("employee_id", "manager_id"),
        ("paper_id", "cited_paper_id"),
        ("item_id", "related_id"),
        ("id_1", "id_2"),
    ],
)
def test_roles_within_one_kind(names):
    assert found({names[0]: [*SOURCES, 7], names[1]: [*TARGETS, 7]}) == EXPECTED


def test_several_edge_files_are_matched_by_name(write):
    first = write("a.csv", pd.DataFrame({"p": SOURCES, "q": TARGETS})[:99].to_csv(index=False))
    second = pd.DataFrame({"Q": TARGETS, "P": SOURCES})[99:200]
    third = write("c.txt", "".join(f"{a} {b}\n" for a, b in PAIRS[200:]))
    data = read(NODES.dropna(), [first, second, third])
    assert (edges_of(data), data.facts["edges"]["rows"]) == (EXPECTED, ROWS)
    assert list(data.ids[SIZE // 2 :]) == sorted(data.ids[SIZE // 2 :])
    assert found(PAIRS.tolist()) == EXPECTED  # a list of rows is still one table


def test_edges_without_weights_beside_others_weigh_one():
    data = read(NODES, [{"from": [0, 1], "to": [1, 2], "weight": [2, 4]}, {"from": [2], "to": [3]}])
    assert data.graph.adjacency.data.tolist() == [1, 2, 0.5]


@pytest.mark.parametrize("counter", ["", "index", "Unnamed: 0"])
def test_an_array_that_pandas_saved_with_its_index(write, counter):
    assert found(write("e.csv", pd.DataFrame(PAIRS).to_csv(index_label=counter))) == EXPECTED
    weighted = pd.DataFrame(np.c_[PAIRS, BYSTANDERS["rating"]])
    data = read(NODES, write("w.csv", weighted.to_csv(index_label=counter)))
    assert (edges_of(data), data.facts["edges"]["weight"]) == (EXPECTED, "2")


def test_values_outweigh_the_usual_names():
    flags, weeks = np.arange(ROWS) % 2, np.arange(ROWS) % 20
    assert found({"source": SOURCES, "destination": TARGETS, "target": flags}) == EXPECTED
    spells = {"person1": SOURCES, "person2": TARGETS, "from": weeks, "to": weeks + 9}
    assert found(spells) == found(spells, source="person1") == EXPECTED
    named = {"source": np.take(NAMES, SOURCES), "dest": np.take(NAMES, TARGETS), "target": flags}
    for edges, nodes in (
        (named, NODES.assign(id=NAMES)),
        ({"source": SOURCES, "friend": TARGETS, "target": flags}, NODES),
    ):
        with pytest.raises(InputError, match="--source and --target"):
            found(edges, nodes)


@pytest.mark.parametrize("kind", BYSTANDERS)
def test_few_targets_without_a_rival(kind):
    edges = {"source": SOURCES, "target": SOURCES % 2, kind: BYSTANDERS[kind]}
    assert found(edges) == {(str(a), str(a % 2)) for a in SOURCES if a > 1}


def as_r_prints(ids):
    if len(ids) > 1 and (np.diff(ids) == 1).all():
        return f"{ids[0]}:{ids[-1]}"
    return {0: "integer(0)", 1: "{}"}.get(len(ids), "c({})").format(", ".join(map(str, ids)))


@pytest.mark.parametrize(
    "printed",
    [
        as_r_prints,
        lambda ids: str([f"np.int64({node})" for node in ids]).replace("'", ""),
        lambda ids: repr(ids.astype(np.int32)),
        lambda ids: str(set(ids.tolist())),
        lambda ids: ";".join(map(str, ids)) or "NULL",
        str,
    ],
)
def test_lists_as_programs_print_them(printed):
    lists = [
        np.array([4, 5, 6]),
        np.array([], int),
        *(TARGETS[at == SOURCES] for at in range(2, SIZE)),
    ]
    data = read(NODES, {"id": range(SIZE), "friends": list(map(printed, lists))})
    assert edges_of(data) == {(str(a), str(b)) for a, ids in enumerate(lists) for b in ids}
    assert len(data.ids) == SIZE


@pytest.mark.parametrize("total", ["All", "Gesamt"])
def test_the_totals_of_a_crosstab_are_no_nodes(write, total):
    table = pd.crosstab(SOURCES, TARGETS, margins=True, margins_name=total)
    for edges in (table, write("e.csv", table.to_csv()), table[:-1]):
        data = read(NODES, edges)
        assert (edges_of(data), len(data.ids)) == (EXPECTED, SIZE)


@pytest.mark.parametrize("mark", ["NULL", "NA", r"\N"])
def test_a_mark_for_an_empty_end(mark):
    edges = {"source": ["0", "1"], "target": ["1", mark]}
    with pytest.raises(InputError, match="is empty"):
        found(edges)
    nodes = {"id": ["0", "1", mark], "team": ["x", "y", None]}
    assert found(edges, nodes) == {("0", "1"), ("1", mark)}


def test_the_levels_of_an_index_are_columns():
    edges, ends = pd.DataFrame({"from": SOURCES, "to": TARGETS, "weight": 2}), ["from", "to"]
    for form in (
        edges.groupby(ends).size(),
        edges.groupby(ends).agg({"weight": ["min", "max"]}),
        edges.set_index(ends),
        edges.set_index(ends, drop=False),
        edges.set_index(ends).rename_axis([None, None]),
    ):
        assert found(form) == EXPECTED


def test_a_dictionary_of_neighbours():
    assert found({node: list(TARGETS[node == SOURCES]) for node in range(SIZE)}) == EXPECTED
    assert found({0: [1], 1: {2}, 2: (0,)}) == {("0", "1"), ("1", "2"), ("2", "0")}
    assert found({0: [0, 1], 1: [1, 2]}) == {("0", "1"), ("1", "2")}  # two columns


def test_named_ends_stand_although_many_targets_have_no_row(random):
    cited = np.where(random.random(ROWS) < 0.3, TARGETS + 5000, TARGETS)
    edges = {"citing": SOURCES, "cited": cited, "page": random.integers(70, size=ROWS)}
    assert found(edges) == set(zip(map(str, SOURCES), map(str, cited), strict=True))


@pytest.mark.parametrize("names", [("product_id", "also_bought_id"), ("user_id", "referrer_id")])
def test_ends_named_for_their_part_are_one_set_of_nodes(names):
    with_a_loop = dict(zip(names, np.r_[PAIRS, [[3, 3]]].T, strict=True))
    assert found(with_a_loop) == EXPECTED
