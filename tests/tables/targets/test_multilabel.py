"""Several labels a node: lists, joined cells and rows."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from reading import column_of, labels_of, read, read_again, read_with_notes

from nodelabel import InputError
from nodelabel.tables.reader import Given

GENRES = ["Drama", "Comedy", "Sci-Fi", "Film Noir", "Children's", "Comédie"]
RANDOM = np.random.default_rng(0)
SETS = [sorted(RANDOM.choice(GENRES, size, False).tolist()) for size in RANDOM.integers(1, 4, 60)]
EXPECTED = {str(node): set(own) for node, own in enumerate(SETS)}
NODES = {"id": range(80)}
ROWS = pd.DataFrame({"id": range(60), "team": SETS}).explode("team", ignore_index=True)
FORMS = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "array": np.array,
    "objects": lambda own: np.array(own, object),
    "printed list": str,
    "printed tuple": lambda own: str(tuple(own)),
    "printed array": lambda own: str(np.array(own)),
    "repr of array": lambda own: repr(np.array(own)),
    "json": json.dumps,
    "unquoted": lambda own: f"[{', '.join(own)}]",
    "r": lambda own: f"c({json.dumps(own)[1:-1]})" if len(own) > 1 else own[0],
    "bars": "|".join,
    "output": " | ".join,
    "semicolons": lambda own: ";".join(own[::-1]) + ";",
    "commas": ", ".join,
    "lines": "\r\n".join,
    "wide commas": "\uff0c".join,
    "wide semicolons": "\uff1b".join,
    "enumeration commas": "\u3001".join,
}


def cells_in(form, sets=SETS):
    return column_of([*map(FORMS[form], sets), *[None] * 20])


def assert_same(data, other):
    assert (data.labels.task, data.labels.names) == ("multilabel", other.labels.names)
    assert data.labels.values.dtype == bool
    np.testing.assert_array_equal(data.labels.rows, other.labels.rows)
    np.testing.assert_array_equal(data.labels.values, other.labels.values)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(form):
    data = read(cells_in(form))
    assert labels_of(data) == EXPECTED
    assert_same(data, read(NODES, None, ROWS.sample(frac=1, random_state=0)))
    separators = {"bars": "|", "output": "|", "semicolons": ";", "commas": ",", "lines": "\n"}
    separators |= {"wide commas": "\uff0c", "wide semicolons": "\uff1b"}
    separators |= {"enumeration commas": "\u3001"}
    assert data.labels.separator == separators.get(form)


def test_lists_in_files_and_arrow(here):
    frame = pd.DataFrame(cells_in("list"))
    frame.to_parquet("n.parquet")
    frame.to_csv("n.csv", index=False)
    frame.to_json("n.jsonl", orient="records", lines=True)
    for source in "n.parquet", "n.csv", "n.jsonl", pa.Table.from_pandas(frame):
        assert labels_of(read(source)) == EXPECTED


@pytest.mark.parametrize("form", ["list", "printed list", "json", "set"])
def test_items_may_hold_marks(form):
    sets = [["Arts, Crafts", 'say "hi"'], ["it's", "a|b", "back\\slash"], ["[x]", "(y)", "it's"]]
    assert list(labels_of(read(cells_in(form, sets))).values()) == list(map(set, sets))


def test_rows_in_files_with_and_without_nodes(here):
    edges = {"source": range(79), "target": range(1, 80)}
    ROWS.rename(columns={"id": "protein"}).to_csv("l.csv", index=False)
    ROWS.to_csv("bare.csv", index=False, header=False)
    ROWS[::2].to_csv("even.csv", index=False)
    ROWS[1::2].to_csv("odd.csv", index=False)
    for nodes in NODES, None:
        for labels in "l.csv", "bare.csv":
            assert labels_of(read(nodes, edges, labels, label=None)) == EXPECTED
    assert labels_of(read(NODES, edges, ["even.csv", "odd.csv"])) == EXPECTED


def test_a_surrogate_key_does_not_pass_for_the_ids():
    rows = ROWS.rename(columns={"id": "movie_id"}).rename_axis("id").reset_index()
    nodes = {"id": range(200)}
    with pytest.raises(InputError, match="--id 'movie_id'"):
        read(nodes, None, rows)
    assert labels_of(read(nodes, None, rows, id="movie_id")) == EXPECTED


def test_rows_with_types_of_nodes():
    nodes = {"id": range(90), "type": ["movie"] * 80 + ["actor"] * 10}
    edges = {"source": range(80), "target": np.arange(80) % 10 + 80}
    assert labels_of(read(nodes, edges, ROWS, node_type="type")) == EXPECTED


def movies(rows):
    return Given(tables={"movies": pd.DataFrame(NODES), "movie_genres": rows})


@pytest.mark.parametrize("surrogate", [False, True])
def test_a_table_of_labels_among_tables(surrogate):
    rows = ROWS.set_axis(["movie_id", "genre"], axis=1)
    given = movies(rows.rename_axis("id").reset_index() if surrogate else rows)
    data, _ = read_with_notes(given, label="movie_genres.genre")
    assert (data.name, data.size, data.columns, labels_of(data)) == ("movies", 80, [], EXPECTED)
    assert_same(read_again(data, given), data)
    alone = read_again(data, Given(tables={"movies": pd.DataFrame(NODES)}))
    assert alone.labels.values.shape == (0, len(GENRES))


def test_a_table_whose_own_rows_are_labelled_stays_so():
    rows = ROWS.set_axis(["movie_id", "genre"], axis=1).rename_axis("id").reset_index()
    some_unknown = rows.assign(genre=rows["genre"].where(rows["id"] % 4 > 0))
    for table in some_unknown, rows.assign(genre=rows["id"] % 7 == 0):
        data, _ = read_with_notes(movies(table), label="movie_genres.genre")
        assert (data.name, data.labels.task) == ("movie_genres", "multiclass")


def test_further_columns_of_a_table_of_labels_need_the_option():
    rows = ROWS.set_axis(["movie_id", "genre"], axis=1).assign(votes=np.arange(len(ROWS)) % 9 / 2)
    data, _ = read_with_notes(movies(rows), label="movie_genres.genre", task="multilabel")
    assert (data.columns, labels_of(data)) == ([], EXPECTED)


@pytest.mark.parametrize(
    ("ids", "labels", "cause"),
    [
        ([*range(60), 7, 8], ["a", "b"] * 30 + ["a", "b"], "only 2 of 60"),
        ([*range(20)] * 3, ["a"] * 30 + ["b"] * 28 + ["a"] * 2, "votes"),
        ([*range(30)] * 2, np.arange(60) + 0.5, "measurements"),
    ],
)
def test_rows_that_may_be_mistakes_ask(ids, labels, cause):
    rows = pd.DataFrame({"id": ids, "team": labels})
    with pytest.raises(InputError, match=f"{cause}.*--task multilabel"):
        read(NODES, None, rows)
    with pytest.raises(InputError, match="--task multilabel"):
        read_with_notes(movies(rows.rename(columns={"id": "movie_id"})), label="team")
    with pytest.raises(InputError, match="several rows that differ"):
        read(NODES, None, rows, task="multiclass")
    assert read(NODES, None, rows, task="multilabel").labels.task == "multilabel"


@pytest.mark.parametrize(
    "names",
    [
        ["Springfield, IL", "Springfield, MA", "Chicago, IL", "Boston, MA", "Austin, TX"],
        ["Arts, Crafts & Sewing", "Books", "Toys", "Clothing, Shoes & Jewelry"],
        ["Electronics|Phones", "Electronics|Laptops", "Electronics", "Books|Crime", "Books|Poetry"],
        ["A|B|Other", "A|Other", "A|B|C", "A|D", "E|F", "E|G", "E|F|H", "E|I", "A|B|J"],
        ["(0, 10]", "(10, 20]", "(20, 30]"],
        ["[0, 10]", "[10, 20]", "[20, 30]"],
        ["[deleted]", "kept", "flagged (twice)"],
        ["1,000", "2,500", "5,000"],
        ["yes, often", "yes, rarely", "no"],
    ],
)
def test_names_that_hold_marks_stay_classes(names):
    known = read(column_of(names * 3)).labels
    assert (known.task, set(known.names)) == ("multiclass", set(names))


@pytest.mark.parametrize(
    "cells",
    [
        ["red|large", "red|small", "blue|large", "blue|small"] * 3,
        ["a", "b", "c"] * 50 + ["a|b"],
        ["Sports", "Outdoors", "Sports, Outdoors"] * 3,
        ["1,5", "2", "5", "2,5", "1,2", "1"] * 3,
    ],
)
def test_cells_that_could_be_either_ask(cells):
    with pytest.raises(InputError, match=r"two ways.*--task multilabel.*--task multiclass"):
        read(column_of(cells))
    assert set(read(column_of(cells), task="multiclass").labels.names) == set(cells)
    assert read(column_of(cells), task="multilabel").labels.values.sum(1).max() == 2


def test_numbered_labels_and_a_named_separator():
    data = read(column_of(["1,5", "2", "5", "1,2,5"]))
    assert labels_of(data)["3"] == {"1", "2", "5"}
    data = read(column_of(["a, b/c", "c"]), label_separator="/")
    assert (labels_of(data)["0"], data.labels.separator) == ({"a, b", "c"}, "/")
    with pytest.raises(InputError, match="the task is regression"):
        read(NODES, label_separator="/", task="regression")


def test_lists_of_one_item_are_classes():
    data = read(column_of([["a"], ["b, c"], ["a"], []]))
    assert (data.labels.task, labels_of(data)) == ("multiclass", {"0": "a", "1": "b, c", "2": "a"})
    assert labels_of(read_again(data, Given(column_of([["a"], None])))) == {"0": "a"}


def test_an_empty_list_is_unknown_unless_other_cells_are():
    cells = [["a", "b"], ["b"], []]
    assert "2" not in labels_of(read(column_of(cells)))
    assert labels_of(read(column_of([*cells, None])))["2"] == set()
    assert labels_of(read(column_of([["a"], ["b"], [], None])))["2"] == set()


def test_parts_are_merged_and_marked_as_classes_are():
    data, notes = read_with_notes(Given(column_of(["a|b", "B|A", "b", "?", "a|?"])), label="team")
    assert labels_of(data) == {"0": {"a", "b"}, "1": {"a", "b"}, "2": {"b"}, "4": {"a"}}
    assert "Merged the labels 'b', 'B'" in notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([["a | b", "c"], ["c"]], "the label 'a | b'.*Rename"),
        ([["a"], [], None], "only one label"),
        ([[f"a{n}", f"b{n}"] for n in range(501)], "1,002 different labels"),
        ([[f"a{n}", f"b{n}"] for n in range(6000)], "over 10,000 different labels"),
        ([[0, 1, 0], [1, 1, 0]], "vectors"),
        (["0|1|0", "1|1|0", "0|0|1"], "vectors"),
        ([[0.25, 1.5], [0.5, 3.0]], "vectors"),
        ([[{"id": 1, "name": "a"}], [{"id": 2, "name": "b"}]], "records"),
    ],
)
def test_what_cannot_be_labels_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read(column_of(cells))


@pytest.mark.parametrize("form", ["list", "commas"])
def test_a_model_reads_every_form(form):
    trained = read(cells_in(form))
    for other in "list", "json", "bars", "output", "semicolons", "commas":
        assert_same(read_again(trained, Given(cells_in(other))), trained)
    assert_same(read_again(trained, Given(NODES, None, ROWS)), trained)
    later = read_again(trained, Given(column_of(["Western | drama", None])))
    assert later.labels.names == [*trained.labels.names, "Western"]
    assert labels_of(later) == {"0": {"Western", "Drama"}}
    nothing = read_again(trained, Given(NODES)).labels
    assert (nothing.task, nothing.values.shape) == ("multilabel", (0, len(GENRES)))


def test_a_model_keeps_its_names_whole():
    trained = read(column_of([["Arts, Crafts", "Toys"], ["Arts"]]))
    later = read_again(trained, Given(column_of(["Arts, Crafts", "Arts, Crafts | Toys"])))
    assert list(labels_of(later).values()) == [{"Arts, Crafts"}, {"Arts, Crafts", "Toys"}]


EDGES = {"source": range(79), "target": range(1, 80)}
GRID = pd.DataFrame(
    [(node, genre, genre in own) for node, own in enumerate([*SETS, []]) for genre in GENRES],
    columns=["id", "team", "tick"],
)
WITH_NONE = EXPECTED | {"60": set()}
WIDE = pd.DataFrame(
    [[node, *own, None, None][:4] for node, own in enumerate(SETS)],
    columns=["id", "team", "team2", "Team 3"],
)


@pytest.mark.parametrize(("yes", "no"), [(True, False), (1, 0), (1.0, 0.0), ("Yes", "no")])
def test_a_column_that_says_which_rows_apply(write, yes, no):
    grid = GRID.assign(tick=GRID["tick"].map({True: yes, False: no}))
    for nodes in NODES, None:
        for labels in grid, write("l.csv", grid.to_csv(index=False)):
            assert labels_of(read(nodes, EDGES, labels)) == WITH_NONE


def test_marked_rows_in_every_layout():
    data = read(NODES, None, [GRID[:180], GRID[180:]])
    assert labels_of(data) == WITH_NONE
    assert_same(read_again(data, Given(NODES, None, GRID)), data)
    nodes = {"id": range(80), "type": ["movie"] * 70 + ["actor"] * 10}
    for labels in GRID, GRID.assign(type="movie"):
        assert labels_of(read(nodes, EDGES, labels, node_type="type")) == WITH_NONE
    given = movies(GRID.rename(columns={"id": "movie_id"}))
    assert labels_of(read_with_notes(given, label="team", task="multilabel")[0]) == WITH_NONE


def test_ids_whose_rows_are_all_unmarked_are_unknown():
    grid = GRID.assign(tick=GRID["tick"].map({True: "x", False: None}))
    assert labels_of(read(NODES, None, grid)) == EXPECTED


def test_one_marked_row_for_each_id_is_a_class():
    grid = GRID.assign(tick=GRID["team"] == [GENRES[node % 6] for node in GRID["id"]])
    for nodes in NODES, None:
        data = read(nodes, EDGES, grid)
        assert (data.labels.task, labels_of(data)["7"]) == ("multiclass", GENRES[1])


def test_a_flag_marks_rows_only_in_a_grid_or_by_its_name():
    assert labels_of(read(NODES, None, ROWS.assign(checked=ROWS.index % 2))) == EXPECTED
    some = GRID[GRID["tick"] | (GRID.index % 5 == 0)]
    assert labels_of(read(NODES, None, some.rename(columns={"tick": "applies"}))) == WITH_NONE
    for unclear in (
        GRID[1:],
        GRID.assign(checked=GRID.index % 2),
        GRID.assign(tick=GRID.index % 7 / 7),
        GRID.rename(columns={"tick": "not_present"}),
    ):
        with pytest.raises(InputError, match="may say which of their labels apply"):
            read(NODES, None, unclear)


@pytest.mark.parametrize("padding", [np.nan, "None"])
def test_numbered_columns_of_labels(padding):
    wide = WIDE.fillna(padding)
    nodes = pd.DataFrame(NODES).merge(wide, how="left")
    for sources in (NODES, None, wide), (None, EDGES, wide), (nodes,):
        with pytest.raises(InputError, match=r"'team2', 'Team 3'.*--task multilabel"):
            read(*sources)
        data = read(*sources, task="multilabel")
        assert (labels_of(data), data.columns) == (EXPECTED, [])
        assert_same(read_again(data, Given(*sources)), data)
        assert labels_of(read(*sources, task="multiclass"))["0"] == SETS[0][0]
    assert read(nodes, ignore=["team2", "Team 3"]).labels.task == "multiclass"


def test_numbered_columns_of_other_things_stay_features():
    first = WIDE[["id", "team"]]
    for other in first["team"], first["id"] % 3, first["team"].str[:2]:
        assert len(read(first.assign(team2=other)).columns) == 1


@pytest.mark.parametrize("mark", ["/", " / ", " "])
def test_marks_that_separate_only_if_asked(mark):
    sets = [[genre.replace(" ", "") for genre in own] for own in SETS]
    nodes = column_of([*map(mark.join, sets), *[None] * 70])
    assert read(nodes).labels.task == "multiclass"
    data = read(nodes, task="multilabel")
    assert list(labels_of(data).values()) == list(map(set, sets))
    assert_same(read_again(data, Given(column_of(list(map(" | ".join, sets))))), data)


def test_a_name_with_a_space_among_labels_joined_by_spaces():
    cells = list(map(" ".join, SETS))
    with pytest.raises(InputError, match=r"always come together.*in quotes"):
        read(column_of(cells), task="multilabel")
    quoted = [cell.replace("Film Noir", '"Film Noir"') for cell in cells]
    assert labels_of(read(column_of(quoted), task="multilabel")) == EXPECTED


def test_one_label_on_every_node_is_not_several():
    nodes = column_of(list(map("+".join, SETS)))
    with pytest.raises(InputError, match=r"exactly one label.*--label-separator"):
        read(nodes, task="multilabel")
    assert labels_of(read(nodes, label_separator="+")) == EXPECTED


@pytest.mark.parametrize(("usual", "rare"), [("; ", ", "), (", ", ";"), ("|", "/"), (",\n", ", ")])
def test_mixed_separators(usual, rare):
    nodes = column_of([(usual if n % 4 else rare).join(own) for n, own in enumerate(SETS)])
    data = read(nodes)
    assert labels_of(data) == EXPECTED
    assert_same(read_again(data, Given(nodes)), data)


def test_a_second_mark_that_may_be_part_of_a_name():
    cells = [*map("|".join, SETS), "Arts, Crafts"]
    assert labels_of(read(column_of(cells)))["60"] == {"Arts, Crafts"}
    nodes = column_of([*cells, "Drama, Comedy"])
    with pytest.raises(InputError, match=r"'Drama, Comedy' may be one.*--label-separator '\|'"):
        read(nodes)
    data = read(nodes, label_separator="|")
    assert labels_of(data)["61"] == {"Drama, Comedy"}
    assert_same(read_again(data, Given(nodes)), data)


@pytest.mark.parametrize("quoted", ['"{}"', "'{}'", "\u201c{}\u201d"])
def test_a_part_in_quotes_stays_whole(quoted):
    cells = [", ".join(own).replace("Sci-Fi", quoted.format("Food, drink")) for own in SETS]
    sets = [{genre.replace("Sci-Fi", "Food, drink") for genre in own} for own in SETS]
    assert list(labels_of(read(column_of(cells))).values()) == sets


def test_quotes_round_whole_cells_ask():
    with pytest.raises(InputError, match="two ways"):
        read(column_of([f'"{", ".join(own)}"' for own in SETS]))


def test_a_list_of_label_columns_is_told_what_to_do():
    frame = GRID.pivot(index="id", columns="team", values="tick").reset_index()
    with pytest.raises(InputError, match=r"one column.*frame.melt\('id', columns, 'label'\)"):
        read(NODES, None, frame, label=GENRES)
    assert labels_of(read(NODES, None, frame.melt("id", GENRES, "label"), label=None)) == WITH_NONE
