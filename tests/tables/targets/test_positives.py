"""Targets of which only the positives are known."""

import pandas as pd
import pytest
from reading import column_of, labels_of, read, read_again

from nodelabel import InputError
from nodelabel.tables.reader import Given


@pytest.mark.parametrize("cells", [["ill", None, None], ["ill", "?", "?"], [["ill"], None]])
def test_one_class_is_the_positives(cells):
    known = read(column_of(cells)).labels
    assert (known.task, known.names) == ("positive", ["ill"])
    assert (known.rows.tolist(), known.values.tolist()) == ([0], [0])


@pytest.mark.parametrize("ids", [["3", "5", "8", "13"], ["ann", "bo", "cy", "di"]])
@pytest.mark.parametrize("header", ["", "id\n", "symbol\n"])
def test_a_list_of_ids(write, ids, header):
    write("l.txt", header + "\n".join(ids[:3]) + "\n")
    edges = {"source": ids[:-1], "target": ids[1:]}
    for nodes in {"id": ids}, None:
        data = read(nodes, edges, "l.txt", label=None)
        assert (data.size, labels_of(data)) == (4, dict.fromkeys(ids[:3], "positive"))
        assert read(nodes, edges, "l.txt", label="ill").labels.names == ["ill"]


def test_a_frame_of_ids():
    data = read({"id": range(9)}, None, pd.DataFrame({"gene_id": [7, 4]}), label=None)
    assert labels_of(data) == {"4": "positive", "7": "positive"}


def test_lists_of_ids_that_may_mean_something_else(write):
    nodes, files = {"id": range(9)}, [write("a.txt", "1\n2\n"), write("b.txt", "4\n5\n")]
    with pytest.raises(InputError, match="--task positive"):
        read(nodes, None, files)
    assert len(read(nodes, None, files, task="positive").labels.rows) == 4
    with pytest.raises(InputError, match="suits only --task positive"):
        read(nodes, None, files[0], task="regression")
    with pytest.raises(InputError, match="cannot be combined"):
        read(column_of(["a", None, None, "b"]), None, files[0])
    with pytest.raises(InputError, match="whose values repeat"):
        read(nodes, None, write("c.txt", "0\n1\n" * 4))


@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), ("Yes", "No")])
def test_the_option_takes_no_as_not_known(yes, no):
    for cells in [no, yes, no], [yes, no, no]:
        data = read(column_of(cells), task="positive")
        assert labels_of(data) == {str(cells.index(yes)): str(yes)}
        assert data.labels.values.tolist() == [0]
    trained = read(column_of([yes, None]))
    assert labels_of(read_again(trained, Given(column_of([no, yes])))) == {"1": str(yes)}


@pytest.mark.parametrize(
    ("cells", "task", "message"),
    [
        (["ill"] * 3, None, "every node has it"),
        (["ill", "well", None], "positive", "--unknown"),
        ([None, None], "positive", "no labels"),
        (["ill", None], "multiclass", "only one class"),
        (["ill", None], "ranking", "--task must be one of"),
    ],
)
def test_what_cannot_be_positives(cells, task, message):
    with pytest.raises(InputError, match=message):
        read(column_of(cells), task=task)


def test_a_model_takes_a_list_of_ids_as_its_class(write):
    trained = read(column_of(["ill", None]))
    later = read_again(trained, Given({"id": range(5)}, None, write("l.txt", "2\n3\n")))
    assert (later.labels.task, labels_of(later)) == ("positive", {"2": "ill", "3": "ill"})
    assert read_again(trained, Given({"id": range(5)})).labels.values.shape == (0,)
    with pytest.raises(InputError, match=r"'well'.*--unknown"):
        read_again(trained, Given(column_of(["well", None])))


@pytest.mark.parametrize("header", ["", "id,found\n"])
@pytest.mark.parametrize("day", ["2024-01-{:02}", "{}/1/2024"])
def test_ids_with_the_day_each_was_found(write, header, day):
    write("l.csv", header + "".join(f"{node},{day.format(node)}\n" for node in range(1, 9)))
    edges = {"source": range(19), "target": range(1, 20)}
    for nodes in {"id": range(20)}, None:
        with pytest.raises(InputError, match=r"only dates.*--task positive"):
            read(nodes, edges, "l.csv", label=None)
        data = read(nodes, edges, "l.csv", label=None, task="positive")
        assert labels_of(data) == dict.fromkeys("12345678", "positive")
        assert labels_of(read_again(data, Given(nodes, edges, "l.csv"))) == labels_of(data)
        assert len(read(nodes, edges, "l.csv", label=None, task="multiclass").labels.names) == 8


def test_an_id_without_its_date_may_be_no_positive():
    found = pd.DataFrame(
        {"id": range(3), "day": pd.to_datetime(["2024-01-01", None, "2024-01-03"])}
    )
    with pytest.raises(InputError, match=r"row 2 .* has no date"):
        read({"id": range(9)}, None, found, label=None, task="positive")
    assert len(read({"id": range(9)}, None, found, label="day").labels.names) == 2
