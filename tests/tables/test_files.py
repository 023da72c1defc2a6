"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from graphs import people_frames, planted
from reading import quickly

from nodelabel import InputError


def table(*sources, label="team", **options):
    return quickly(*sources, label=label, **options).table


@cache
def clean_table():
    return table(*people_frames()[:2])


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda frame, path: frame.to_csv(path, index=False)),
        ("t[1] 'x'.csv", lambda frame, path: frame.to_csv(path)),
        ("t.tsv.gz", lambda frame, path: frame.to_csv(path, index=False, sep="\t")),
        ("t.txt", lambda frame, path: frame.to_csv(path, index=False, sep=" ", na_rep="NA")),
        ("t.parquet", lambda frame, path: frame.to_parquet(path)),
        ("t.xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
    ],
)
def test_table_formats(here, people, name, save):
    nodes, edges, _ = people
    save(nodes, f"n{name}")
    save(edges, f"e{name}")
    same(table(f"n{name}", f"e{name}"), clean_table())


@pytest.mark.parametrize("text", ["id team\na x\nb \nc \nd y\n", "id  team\na   x\nb\nc\nd   y\n"])
def test_space_separated_labels_may_be_empty(write, text):
    assert "".join(table(write("n.txt", text), write("e.txt", "a b\nc d\n"))["label"]) == "xxyy"


def test_one_workbook_with_both_sheets(here, people):
    nodes, edges, _ = people
    with pd.ExcelWriter("book.xlsx") as book:
        edges.to_excel(book, sheet_name="Edges", index=False)
        nodes.to_excel(book, sheet_name="Nodes", index=False)
    same(table("book.xlsx", "book.xlsx"), clean_table())


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: frame.set_index(frame.columns[0]),
    ],
)
def test_frames(people, convert):
    nodes, edges, _ = people
    same(table(convert(nodes), convert(edges)), clean_table())


@pytest.mark.parametrize("save", [None, nx.write_graphml, nx.write_gml, nx.write_gexf])
def test_graph_formats(here, people, save):
    nodes, edges, _ = people
    graph = nx.Graph()
    graph.add_nodes_from(
        (row["id"], row.drop("id").dropna().to_dict()) for _, row in nodes.iterrows()
    )
    graph.add_edges_from(edges.to_numpy().tolist())
    if save:
        save(graph, path := f"g.{save.__name__.split('_')[1]}")
    same(table(graph=path if save else graph), clean_table())
    fewer = nodes.drop(columns="city")
    same(table(fewer, graph=path if save else graph), table(fewer, edges))


def test_matrix_formats(write):
    features, graph, y, _ = planted(120)
    dense, pairs = features.toarray().astype(int), np.transpose(graph.nonzero())
    labels = np.where(y < 0, "", y.astype(str))
    expected = table(pd.DataFrame(dense).add_prefix("w").assign(id=range(120), team=labels), pairs)
    same(table({"id": range(120), "words": list(dense), "team": labels}, pairs), expected)

    write(
        "toy.content",
        "".join("\t".join(map(str, [i, *dense[i], labels[i]])) + "\n" for i in range(120)),
    )
    write("toy.cites", "".join(f"{a}\t{b}\n" for a, b in pairs))
    same(table("toy.content", "toy.cites"), expected)
    same(table(graph="toy.content"), expected)

    parts = {
        f"{n}_{p}": getattr(m, p)
        for n, m in (("adj", graph), ("attr", features))
        for p in ("data", "indices", "indptr", "shape")
    }
    np.savez("toy.npz", labels=y, **parts)
    same(table(graph="toy.npz"), expected)
    data = SimpleNamespace(
        x=dense, edge_index=pairs.T, y=np.maximum(y, 0), train_mask=y >= 0, num_nodes=120
    )
    same(table(data), expected)


def insert(text, line, extra):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:line], extra, *lines[line:]])


HABITS = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "bom and crlf": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "mixed line ends": lambda t: t.replace("\n", "\r\n", 7),
    "blank rows": lambda t: "\n" + insert(t, 5, "\n  \n,\n,,,\n") + "\n\n",
    "comments": lambda t: "# made, by hand\n#v2\n" + insert(t, 9, "# a, b\n# a, b, c, d\n#note\n"),
    "late comment": lambda t: t + "# the end\n",
    "title": lambda t: "Our members\nExported on Monday\n\n" + t,
    "padded title": lambda t: "Our members" + "," * t.split("\n")[0].count(",") + "\n" + t,
    "spaces": lambda t: t.replace(",", " , ").replace("\n", " \n"),
    "upper-case names": lambda t: t.split("\n")[0].upper() + t[t.index("\n") :],
    "all quoted": lambda t: re.sub(r"[^,\n]+", r'"\g<0>"', t),
    "trailing separator": lambda t: t.replace("\n", ",\n"),
    "hint for Excel": lambda t: "sep=,\n" + t,
    "no-break spaces": lambda t: t.replace("New York", "New\u00a0York", 3),
    "wide letters and full stops": lambda t: t.replace("Oslo", "\uff2fslo.", 2),
    "columns reversed": lambda t: (
        t if "source" in t else "\n".join(",".join(line.split(",")[::-1]) for line in t.split("\n"))
    ),
    "total row": lambda t: t if "source" in t else t + "Total,300.5,,\n",
    "no final line end": str.rstrip,
}


@pytest.mark.parametrize("habit", HABITS)
def test_habits_of_saving(write, people, habit):
    nodes, edges, _ = people
    files = [
        write(name, HABITS[habit](frame.to_csv(index=False)))
        for name, frame in (("n.csv", nodes), ("e.csv", edges))
    ]
    assert Path("n.csv").read_bytes() != nodes.to_csv(index=False).encode()
    same(table(*files), clean_table())


def test_a_hash_within_a_row_is_data(write):
    nodes = write("n.csv", "# skills\nid,team\n#a,C#\n#b,\nc,F#\nd,\n")
    found = table(nodes, write("e.csv", "#a,#b\nc,d\n"))
    assert found[["id", "label"]].to_numpy().tolist() == [
        ["#a", "C#"],
        ["#b", "C#"],
        ["c", "F#"],
        ["d", "F#"],
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("padding", [0, 3000])
def test_other_encodings_need_their_name(write, encoding, padding):
    text = "id,team\n" + "".join(f"n{i},\n" for i in range(padding)) + "a,x\nZoë,y\n"
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        table(write("n.csv", text.encode(encoding)))
    assert table("n.csv", encoding=encoding)["id"].iloc[-1] == "Zoë"


def test_doubtful_numbers_and_dates_ask_for_an_option(write):
    write("n.csv", 'id,pay,team\na,"1,200",x\nb,"3,400",y\nc,900,\n')
    with pytest.raises(InputError, match=r"'pay'.*'1,200'.*--decimal"):
        table("n.csv")
    for mark, pay in ((".", [1200, 3400, 900]), (",", [1.2, 3.4, 900])):
        clean = {"id": list("abc"), "pay": pay, "team": ["x", "y", None]}
        same(table("n.csv", decimal=mark), table(clean))
    write("n.csv", "id,day,team\na,01/12/2024,x\nb,12/01/2024,y\nc,02/11/2024,\n")
    with pytest.raises(InputError, match=r"'day'.*--date-format"):
        table("n.csv")
    with pytest.raises(InputError, match="is not a format"):
        table("n.csv", date_format="%Q")
    assert table("n.csv", date_format="%d/%m/%Y")["label"][2] == "x"


@pytest.mark.parametrize("header", [True, False])
def test_labels_in_their_own_file(write, people, header):
    nodes, edges, _ = people
    write("l.csv", nodes[["id", "team"]].dropna()[::-1].to_csv(index=False, header=header))
    same(
        table(nodes.drop(columns="team"), edges, labels="l.csv", label="team" if header else None),
        clean_table(),
    )


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nc,d\n",
        "a\tb\nc\td\n",
        "  a   b\n c\td \n",
        ("# From To\n# Nodes: 4\na b\nc d\n"),
        "u,v\na,b\nc,d\n",
        "kind,To,From\nk,b,a\nk,d,c\n",
        "dst,when,src\nb,1,a\nd,2,c\n",
        "a b 2.5\nc d 1\n",
    ],
)
def test_edge_layouts(write, text):
    nodes = {"id": list("abcd"), "team": ["x", None, "y", None]}
    result = quickly(nodes, write("e.txt.gz", gzip.compress(text.encode())), "team")
    assert (result.summary["edges"], result.table["label"].tolist()) == (2, list("xxyy"))


def test_a_first_edge_between_unlisted_nodes_is_kept(write):
    nodes, filler = {"id": ["a", "b"], "team": ["x", "y"]}, "".join(f"b,k{i}\n" for i in range(300))
    assert quickly(nodes, write("e.csv", f"p,q\n{filler}a,p\n"), "team").summary["edges"] == 302


def test_edge_columns_can_be_named():
    nodes = {"id": list("abc"), "team": ["x", None, "y"]}
    edges = {
        "when": [1, 2],
        "payee": ["b", "b"],
        "payer": ["a", "c"],
        "sum": [1, 90],
        "other": [90, 1],
    }
    found = [
        table(nodes, edges, source="payer", target="payee", weight=name)["label"][1]
        for name in ("sum", "other")
    ]
    assert found == ["y", "x"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "n.csv does not exist"),
        ("", "n.csv is empty"),
        ("id,team\n", "n.csv has no rows"),
        ("id,club\na,x\n", "n.csv has no column 'team'.*'id', 'club'"),
        ("id,age,team\na,1,x\nb,y\nc,3,\n", "n.csv, line 3: too few cells.*'id', 'age', 'team'"),
        ("id,age,team\na,1,x\nb,2,y\nc,3,,4\n", "n.csv, line 4: too many cells"),
        ('id,age,team\na,1,x\nb,2,"y\nc,3,\n', "n.csv, line 3"),
        ("id,team\na,x\n,y\n", "n.csv, data row 2.*no id"),
        ("id,age,age,team\na,1,2,x\nb,1,3,y\n", "several columns called 'age'"),
        (
            "id,age,team\n" + "".join(f"n{i},{i},{i % 2}\n" for i in range(400)) + "z,4O,\n",
            "'age', id 'z': '4O' is not a usable number",
        ),
        (gzip.compress(b"id,team\n" * 50, mtime=0)[:-12], "n.csv cannot be read"),
        (b"PAR1 and nothing", "n.csv cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files(cli, write, text, message):
    if text is not None:
        write("n.csv", text)
    status, _, found = cli("predict", "--nodes", "n.csv", "--label", "team", "--out", "o.csv")
    assert status == 2
    assert re.search(message, found)
    assert not Path("o.csv").exists()


def test_names_that_look_like_sql_are_names(people):
    nodes, edges, _ = people
    odd = {"team": "x\"; drop table roster; --'", "city": "it's", "id": "select"}
    same(table(nodes.rename(columns=odd), edges, label=odd["team"]), clean_table())
