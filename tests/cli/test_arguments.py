"""How the command line's words are read."""

import json

import pytest

from nodelabel import GCN, InputError
from nodelabel.report.command import as_command


def test_repeated_files_on_the_command_line(cli, write):
    files = {
        "--nodes": ["id,x\na,1\nb,2\n", "x,id\n3,c\n4,d\n"],
        "--edges": ["from,to\na,b\n", "to,from\nd,c\n"],
        "--labels": ["id,team\na,red\n", "c,blue\nd,blue\n"],
    }
    words = [
        f"{flag}={write(f'{flag[2:]}{number}.csv', text)}"
        for flag, texts in files.items()
        for number, text in enumerate(texts)
    ]
    command = "predict", *words, "--method", "propagation", "--json", "--out"
    summary = json.loads(cli(*command, "out.csv")[1])
    assert (summary["nodes"], summary["edges"], summary["known"]) == (4, 2, 3)
    assert "is an input" in cli(*command, "edges0.csv")[2]
    assert as_command("predict", {"edges": ["a", "b"]}) == "nodelabel predict --edges a --edges b"


@pytest.mark.parametrize(
    "words",
    [
        ["--label", "a", "--label", "b"],
        ["--graph", "a.gml", "--graph", "b.gml"],
        ["--seed", "1", "--seed", "2"],
        ["--set", "hidden=8", "--set", "hidden=9"],
        ["--id-as-text", "--no-id-as-text"],
    ],
)
def test_an_option_with_two_values_is_refused(cli, words):
    status, _, message = cli("predict", "--out", "o.csv", "--out", "o.csv", *words)
    assert (status, message.startswith(f"nodelabel: {words[0]} ")) == (2, True)


def test_an_unknown_engine_is_refused_before_files_are_read(cli):
    status, _, err = cli("predict", "--nodes", "none.csv", "--out", "out.csv", "--engine", "cuda")
    assert status == 2
    assert "numba, torch, jax, tensorflow, keras" in err
    with pytest.raises(InputError, match=r"nodelabel\.spark for DataFrames"):
        GCN(engine="spark").fit([[0], [1]], [0, 1])
