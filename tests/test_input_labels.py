"""Label columns."""

import numpy as np
import pandas as pd
import pytest

from nodelabel import InputError, classify


@pytest.mark.parametrize(
    "names", [("0", "1", "2"), ("40", "0", "5"), ("1", "-1", "1"), ("True", "False", "True")]
)
def test_spelling_does_not_change_predictions(write, people, names):
    nodes, edges, _ = people
    spelled = dict(zip(("red", "green", "blue"), names, strict=True))
    write("n.csv", nodes.assign(team=nodes["team"].map(spelled)).to_csv(index=False))
    words = classify(nodes.assign(team="class " + nodes["team"].map(spelled)), edges, "team").table
    assert (
        classify("n.csv", edges, "team").table["label"].tolist() == words["label"].str[6:].tolist()
    )


def test_typed_labels_keep_their_spelling():
    for given, spelled in (
        ([True, None, False], {"True", "False"}),
        ([-1, np.nan, 1], {"-1", "1"}),
    ):
        assert (
            set(classify({"id": list("abc"), "team": given}, None, "team").table["label"])
            == spelled
        )


@pytest.mark.parametrize("mark", ["NA", "NaN", "null", "?"])
def test_marks_for_unknown(write, mark):
    def run(last, **options):
        result = classify(
            write("n.csv", f"id,team\na,x\nb,y\nc,x\nd,{mark}\ne,{last}\n"), None, "team", **options
        )
        return bool(result.table["known"][3]), str(result.summary)

    known, summary = run("y")
    assert (known, f"{mark!r} was read as unknown" in summary) == (False, True)
    known, summary = run("")
    assert (known, f"{mark!r} is a class" in summary) == (True, True)
    assert run("", unknown=mark)[0] is False
    assert run("todo", unknown="todo")[0] is True


def test_spellings_of_one_class_merge():
    result = classify(
        {"id": range(6), "team": ["spam", "Spam", "spam ", "ham", "ham", None]}, None, "team"
    )
    assert result.table["label"].tolist()[:5] == ["spam"] * 3 + ["ham"] * 2
    assert "Merged the labels 'spam', 'Spam'" in str(result.summary)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None] * 6, "no labels"),
        (["x", "X", *[None] * 4], "only one class"),
        ([*"abcde", None], "most labels are unique"),
    ],
)
def test_labels_that_cannot_be_learned(labels, message):
    with pytest.raises(InputError, match=message):
        classify({"id": range(6), "team": labels}, None, "team")


def test_a_column_that_gives_the_label_away(people):
    nodes, edges, truth = people
    codes = pd.factorize(pd.Series(truth))[0]
    leaky = nodes.assign(
        shirt=[f"{team} shirt" for team in truth], score=codes + np.linspace(0, 0.9, 120)
    )
    notes = classify(leaky, edges, "team").summary["notes"]
    assert [note.split("'")[1] for note in notes if "gives the label away" in note] == [
        "shirt",
        "score",
    ]


def test_every_node_labelled(people):
    nodes, edges, truth = people
    result = classify(nodes.assign(team=truth), edges, "team")
    assert result.table["label"].tolist() == truth
    assert "nothing was left to predict" in str(result.summary)
    assert result.summary["estimate"]["accuracy"] > 0.85


@pytest.mark.parametrize("method", ["auto", "gcn"])
def test_one_label_a_class(people, method):
    nodes, edges, truth = people
    result = classify(
        nodes.assign(team=truth[:3] + [None] * 117), edges, "team", method=method, coverage=0.9
    )
    assert (result.table["label"] == truth).mean() > 0.5
    assert "accuracy cannot be estimated" in str(result.summary)
    assert result.table["plausible"][3:].str.count(r"\|").eq(2).all()


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn"])
def test_balance_finds_a_rare_class(method):
    rare = np.arange(8020) % 401 == 0
    x = np.random.default_rng(0).standard_normal(8020) + 2 * rare
    nodes = {"id": range(8020), "x": x, "team": np.where(np.arange(8020) < 4010, rare, np.nan)}

    recalls = []
    for balance in (False, True):
        result = classify(nodes, None, "team", method=method, balance=balance)
        found = (result.table["label"] == "1")[4010:][rare[4010:]].mean()
        recalls.append((found, result.summary["classes"][1]["recall"]))
    assert max(recalls[0]) <= 0.2
    assert min(recalls[1]) >= 0.6
