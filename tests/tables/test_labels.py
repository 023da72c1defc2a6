"""Label columns."""

import numpy as np
import pytest
from reading import labels_of, quickly, read

from nodelabel import InputError, classify, load


@pytest.mark.parametrize(
    "names", [("0", "1", "2"), ("40", "0", "5"), ("1", "-1", "1"), ("True", "False", "True")]
)
def test_spelling_does_not_change_predictions(write, people, names):
    nodes, edges, _ = people
    nodes = nodes.drop(columns="city")
    spelled = dict(zip(("red", "green", "blue"), names, strict=True))
    write("n.csv", nodes.assign(team=nodes["team"].map(spelled)).to_csv(index=False))
    words = quickly(nodes.assign(team="class " + nodes["team"].map(spelled)), edges, "team").table
    assert (
        quickly("n.csv", edges, "team").table["label"].tolist() == words["label"].str[6:].tolist()
    )


def test_typed_labels_keep_their_spelling():
    for given, spelled in (
        ([True, None, False], {"True", "False"}),
        ([-1, np.nan, 1], {"-1", "1"}),
    ):
        assert (
            set(quickly({"id": list("abc"), "team": given}, None, "team").table["label"]) == spelled
        )


def classes(labels, **options):
    return set(labels_of(read({"id": range(len(labels)), "team": labels}, **options)).values())


@pytest.mark.parametrize("mark", ["NA", "NaN", "null", "?", "unknown", "Unlabelled", "-", "-1"])
def test_a_mark_is_unknown_where_no_cell_is_empty(write, mark):
    text = f"id,team\na,x\nb,y\nc,x\nd,{mark}\ne,y\n"
    result = classify(write("n.csv", text), None, "team", method="linear")
    assert not result.table["known"][3]
    assert f"{mark!r} was read as unknown" in str(result.summary)


@pytest.mark.parametrize(
    "labels",
    [
        ["red", "blue", None, "NA"],
        ["red", "blue", None, "unknown"],
        ["EU", "AS", "NA"],
        ["mild", "severe", "none"],
        ["0", "1", "-1"],
        ["1", "2", "-999"],
    ],
)
def test_a_mark_that_could_be_a_class_asks(labels):
    mark, others = labels[-1], set(labels[:2])
    with pytest.raises(InputError, match=f"--unknown='{mark}'.*--unknown=''"):
        classes(labels * 2)
    assert classes(labels * 2, unknown=mark) == others
    assert classes(labels * 2, unknown="") == {*others, mark}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["-1", "1"], {"-1", "1"}),
        (["-1", "0", "1", None], {"-1", "0", "1"}),
        (["-2", "-1", "0", "1"], {"-2", "-1", "0", "1"}),
        (["+", "-"], {"+", "-"}),
        (["none", "mild", None], {"none", "mild"}),
        (["0", "1", "NA", None], {"0", "1"}),
        (["red", "blue", "?", None], {"red", "blue"}),
        (["red", "blue", None, *["NA"] * 9], {"red", "blue"}),
    ],
)
def test_the_file_shows_what_a_mark_is(labels, expected):
    assert classes(labels * 2) == expected


def test_nodes_that_a_label_file_omits_make_a_mark_doubtful():
    labels = {"id": range(6), "team": ["red", "blue", "NA"] * 2}
    with pytest.raises(InputError, match="--unknown"):
        read({"id": range(20)}, None, labels)


def test_naming_the_unknown_replaces_the_rule():
    assert classes(["x", "NA", "todo"] * 2, unknown="todo") == {"x", "NA"}


def test_a_whole_number_is_one_class_however_it_is_written():
    assert classes(["1", "1.0", "1.0", "2.00", "2", "-1.0"], unknown=-1) == {"1", "2"}


def test_exact_labels_keep_spellings_apart_and_are_saved(cli, write):
    write("n.csv", "id,team\na,Co\nb,CO\nc,Co\nd,CO\ne,\nf,\n")
    write("e.csv", "a,e\nb,f\n")
    files = "--nodes", "n.csv", "--edges", "e.csv", "--out", "o.csv"
    assert cli("predict", *files, "--exact-labels", "--method=propagation", "--save=model")[0] == 0
    assert load("model").apply("n.csv", "e.csv").table["label"].tolist() == ["Co", "CO"] * 3


@pytest.mark.parametrize("ids", ["{}", "user{}", "{}\u00e9"])
@pytest.mark.parametrize("kinds", ["012", ("red", "green", "blue")])
def test_the_first_row_of_a_label_file_is_kept(write, ids, kinds):
    names = [ids.format(number) for number in range(9)]
    expected = dict(zip(names, [kinds[1], *kinds, *kinds], strict=False))
    write("l.txt", "".join(f"{node} {label}\n" for node, label in expected.items()))
    write("back.csv", "".join(f"{label},{node}\n" for node, label in expected.items()))
    edges = {"from": names[:-1], "to": names[1:]}
    for nodes in (None, {"id": names}, {"id": names[1:]}):
        assert labels_of(read(nodes, edges, "l.txt", label=None)) == expected
    assert labels_of(read("l.txt", edges, label=None)) == expected
    assert labels_of(read(None, edges, "back.csv", label=None)) == expected


def test_a_first_row_of_words_is_told_by_the_edges(write):
    rows, edges = "ann,chair\nbo,x\ncy,x\ndi,y\ned,y\n", {"from": ["bo"], "to": ["ann"]}
    assert labels_of(read(None, edges, write("l.csv", rows), label=None))["ann"] == "chair"
    for header in ("who,what\n", "name,x\n", "0,1\n"):
        assert len(read(None, edges, write("l.csv", header + rows), label=None).ids) == 5


def test_spellings_of_one_class_merge():
    result = quickly(
        {"id": range(6), "team": ["spam", "Spam", "spam ", "ham", "ham", None]}, None, "team"
    )
    assert result.table["label"].tolist()[:5] == ["spam"] * 3 + ["ham"] * 2
    assert "Merged the labels 'spam', 'Spam'" in str(result.summary)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None] * 6, "no labels"),
        (["x", "X"] * 3, "only one class"),
        ([*"abcde", None], "most labels are unique"),
    ],
)
def test_labels_that_cannot_be_learned(labels, message):
    with pytest.raises(InputError, match=message):
        classify({"id": range(6), "team": labels}, None, "team")


@pytest.mark.parametrize(
    "mark",
    ["#NV", "#REF!", "#DIV/0!", "#¡VALOR!", "#NOM?", "#Н/Д", "Err:502", "[NULL]", "<null>"],  # noqa: RUF001
)
def test_error_values_and_printed_nulls_are_never_classes(mark):
    assert classes(["red", "blue", None, mark] * 2) == {"red", "blue"}


@pytest.mark.parametrize("mark", ["Unassigned", "not_yet_assigned", "TBD", "pending", "(not set)"])
def test_words_for_a_label_to_come(mark):
    assert classes(["red", "blue", mark] * 2) == {"red", "blue"}
    with pytest.raises(InputError, match="--unknown"):
        classes(["red", "blue", None, mark] * 2)


@pytest.mark.parametrize("names", [("#NBA", "#win!", "#FF0000"), ("pending", "done")])
def test_classes_that_resemble_marks(names):
    assert classes([*names] * 2) == set(names)


def test_pending_asks_beside_a_commoner_mark():
    with pytest.raises(InputError, match=r"'pending'.*could be a class"):
        classes(["granted", "refused", "pending", "?", "?"] * 2)


def test_a_model_knows_error_values_that_its_training_file_lacked():
    def nodes(last):
        return {"id": range(6), "x": [0, 1] * 3, "team": ["a", "b", "a", "b", "a", last]}

    model = classify(nodes(None), None, "team", method="linear", estimate=False).labeller
    assert model.apply(nodes("#BEZUG!")).table["label"][5] == "b"


def test_a_label_that_leaves_nothing_to_predict_is_named():
    nodes = {"id": range(10), "team": ["a", "b"] * 2 + ["ask Jo"] * 6}
    notes = classify(nodes, None, "team", method="linear", estimate=False).summary["notes"]
    assert any("nothing was left" in note and "--unknown='ask Jo'" in note for note in notes)


def test_a_saved_model_keeps_its_own_classes_apart():
    """Models from before spellings of a number were merged have such classes."""
    nodes = {"id": range(4), "x": [0, 1, 0.1, 0.9], "team": ["1", "1.0", None, None]}
    labeller = quickly(nodes, label="team", exact_labels=True).labeller
    assert labeller.apply(nodes, exact_labels=False).table["label"].tolist() == ["1", "1.0"] * 2


def test_nan_with_one_capital_may_be_a_name():
    with pytest.raises(InputError, match=r"'Nan'.* could be a class"):
        classes(["Nan", "Lampang", "Phrae", None])
