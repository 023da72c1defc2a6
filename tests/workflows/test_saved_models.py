"""Saved models give the same results, and damaged ones are refused."""

import io
import json
import pickle
import shutil
import subprocess
import sys
import zipfile
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from graphs import FIXTURES

import nodelabel
from nodelabel import InputError, classify
from nodelabel.models.registry import OFFERED

pytestmark = pytest.mark.usefixtures("few_folds")


@pytest.mark.parametrize("ignore", [[], ["height", "city"], ["city"]])
@pytest.mark.parametrize("method", OFFERED)
def test_apply_reproduces_predict_and_labels_a_grown_graph(here, people, method, ignore):
    nodes, edges, _ = people
    first = classify(nodes, edges, "team", method=method, ignore=ignore, probabilities=True)
    first.save("m.model")
    model = nodelabel.load("m.model")
    pd.testing.assert_frame_equal(
        model.apply(nodes, edges, probabilities=True).table, first.table, check_exact=True
    )

    new = pd.DataFrame(
        {"id": ["alone", "abroad"], "height": [1.7, None], "city": ["Oslo", "Atlantis"]}
    )
    grown = pd.concat([nodes, new])[::-1][["team", "city", "id", "height"]].rename(
        columns=str.upper
    )
    more = pd.concat([edges, pd.DataFrame({"source": ["abroad"], "target": ["p0"]})])[::-1]
    found = model.apply(grown, more).table
    assert found["id"].tolist() == grown["ID"].tolist()
    assert found["confidence"].between(0.33, 1).all()
    assert (found["label"][:1:-1].to_numpy() == first.table["label"].to_numpy()).mean() > 0.95


def test_apply_in_a_new_process(cli, people):
    people[0].to_csv("n.csv", index=False)
    people[1].to_csv("e.csv", index=False)
    files = ["--nodes", "n.csv", "--edges", "e.csv"]
    cli("predict", *files, "--label", "team", "--out", "a.csv", "--save", "m.model")
    subprocess.run(
        [sys.executable, "-m", "nodelabel", "apply", "m.model", *files, "--out", "b.csv"],
        check=True,
    )
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()

    people[0].drop(columns="city").to_csv("n.csv", index=False)
    status, _, message = cli("apply", "m.model", *files, "--out", "b.csv")
    assert (status, "n.csv has no column 'city' (the model was trained on it)" in message) == (
        2,
        True,
    )


def test_a_label_the_model_never_saw_is_kept(people):
    nodes, edges, _ = people
    model = classify(nodes, edges, "team", method="ogc").labeller
    result = model.apply(nodes.assign(team=["pink", *nodes["team"][1:]]), edges)
    assert result.table["label"][0] == "pink"
    assert "never saw" in str(result.summary)


@pytest.mark.parametrize(
    "path",
    sorted([*FIXTURES.glob("v1-*.nodelabel"), *FIXTURES.glob("v2-papers-*.nodelabel")]),
    ids=lambda path: path.stem,
)
def test_models_that_were_saved_earlier_still_apply(path):
    found = nodelabel.load(path).apply(FIXTURES / "nodes.csv", FIXTURES / "edges.csv").table
    pd.testing.assert_frame_equal(found, pd.read_csv(path.with_suffix(".csv")), atol=2e-3)


def rewritten(change):
    with zipfile.ZipFile("m.model") as old, zipfile.ZipFile("bad.model", "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        index = json.loads(members["model.json"])
        change(index, members)
        for name, data in (members | {"model.json": json.dumps(index)}).items():
            new.writestr(name, data)
    return "bad.model"


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_bad_files_are_refused(write, people):
    classify(*people[:2], "team", method="gcn", save="m.model")
    whole = Path("m.model").read_bytes()
    np.savez("foreign.npz", x=[1])
    np.save("trap.npy", np.array([Trap()]))
    trapped = rewritten(lambda _, members: members.update({"0.npy": Path("trap.npy").read_bytes()}))
    flipped = whole[:-400] + bytes([whole[-400] ^ 1]) + whole[-399:]
    for path in (
        write("cut", whole[:-30]),
        write("flipped", flipped),
        "foreign.npz",
        write("p", pickle.dumps(Trap())),
        trapped,
    ):
        with pytest.raises(InputError, match="not a nodelabel model, or is cut short or damaged"):
            nodelabel.load(path)
    assert not Path("sprung").exists()
    with pytest.raises(InputError, match="version 99, which is newer"):
        nodelabel.load(rewritten(lambda index, _: index.update(version=99)))
    with pytest.raises(InputError, match="weights do not match"):
        nodelabel.load(rewritten(lambda index, _: index["state"]["weights_"].reverse())).apply(
            *people[:2]
        )


def places(value, path=()):
    """The path to each value in the index. Of a list of plain values, the first stands for all."""
    if isinstance(value, list):
        value = dict(enumerate(value if value and isinstance(value[0], dict) else value[:1]))
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(item, (*path, key))


ARRAY_EDITS = [
    lambda array: array[:-1],
    lambda array: np.repeat(array, 9, axis=-1),
    lambda array: array[None],
    lambda array: array.astype(str),
    lambda array: array + np.nan,
]


def edit_at_random(random, index, members):
    paths = [path for path in places(index) if path != ("checksum",)]
    *parents, key = random.choice(paths)
    holder = reduce(getitem, parents, index)
    if key == "$array":
        array, edited = np.load(io.BytesIO(members[holder[key]])), io.BytesIO()
        np.save(edited, random.choice(ARRAY_EDITS)(array))
        members[holder[key]] = edited.getvalue()
    else:
        values = [None, "x", -1, 10**9, 1.5, float("nan"), [], {}, [holder[key]]]
        holder[key] = random.choice([value for value in values if value != holder[key]])


@pytest.mark.parametrize("method", OFFERED)
def test_any_edit_of_a_model_is_refused(here, people, method):
    classify(*people[:2], "team", method=method, roles={"city": "category"}, save="m.model")
    nodelabel.load(rewritten(lambda *_: None))  # unpacking it and packing it again is no edit
    for seed in range(40):
        with pytest.raises(InputError, match=r"damaged|newer"):
            nodelabel.load(rewritten(partial(edit_at_random, Random(seed))))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("v1-*.nodelabel")), ids=lambda path: path.stem
)
def test_edits_of_a_model_without_a_checksum_raise_no_other_error(here, path):
    shutil.copy(path, "m.model")
    refused = 0
    for seed in range(25):
        edited = rewritten(partial(edit_at_random, Random(seed)))
        try:
            result = nodelabel.load(edited).apply(FIXTURES / "nodes.csv", FIXTURES / "edges.csv")
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert result.table["confidence"].between(0, 1).all()
    assert refused > 12


def by_columns(index, members):
    trees = next(
        member["state"]["trees_"]
        for member in index["state"]["members"]
        if "trees_" in member["state"]
    )
    name, edited = trees["children"]["$array"], io.BytesIO()
    np.save(edited, np.asfortranarray(np.load(io.BytesIO(members[name]))))
    members[name] = edited.getvalue()


@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("gcn", lambda index, _: index["classes"].pop()),
        ("gcn", lambda index, _: index.update(classes=[1, 2, 3, 4, 5])),
        ("gcn", lambda index, _: index["encoder"]["terms"].pop()),
        ("gcn", lambda index, _: index["state"].update(sharpness_=float("inf"))),
        ("propagation", lambda index, _: index["state"].update(n_iter_=10**12)),
        ("auto", by_columns),
    ],
)
def test_parts_that_do_not_fit_together_are_damage(here, method, change):
    shutil.copy(FIXTURES / f"v1-{method}.nodelabel", "m.model")
    with pytest.raises(InputError, match="damaged"):
        nodelabel.load(rewritten(change)).apply(FIXTURES / "nodes.csv", FIXTURES / "edges.csv")


def test_apply_does_not_overwrite_its_model(here):
    shutil.copy(FIXTURES / "v1-mlp.nodelabel", "model.csv")
    with pytest.raises(InputError, match="is an input"):
        nodelabel.load("model.csv").apply(FIXTURES / "nodes.csv", out="model.csv")
