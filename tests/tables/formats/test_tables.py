"""Each format of tables gives the cells that the file holds, however late something first shows."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nodelabel import InputError, classify
from nodelabel.tables.graphs import open_sources
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import open_table
from nodelabel.tables.workspace import workspace

MANY = 300  # more rows than are looked at to find a file's layout


def read(source, kind="nodes", notes=None, **options):
    """The header and the rows, as text."""
    with workspace() as space:
        table = open_table(space, source, kind, ReadOptions(**options))
        cells = ", ".join(f"{table.text(i)} as c{i}" for i in range(len(table.columns)))
        rows = space.rows(f"from {table.load(space, f'select {cells} from {table.sql}')}")
        if notes is not None:
            notes += space.notes
        return [table.columns, *([cell or "" for cell in row] for row in rows)]


@pytest.mark.parametrize("before", [3, MANY])
@pytest.mark.parametrize(
    ("mark", "end", "tail", "expected"),
    [
        (",", "\n", "# a, b\nc,d\n", [["c", "d"]]),
        (",", "\n", '# a,"b\nc,d\ne,"f"\n', [["c", "d"], ["e", "f"]]),
        (",", "\n", "a,b\r\nc,d\re,f", [["a", "b"], ["c", "d"], ["e", "f"]]),
        (",", "\r\n", "a,b\nc,d\r\n", [["a", "b"], ["c", "d"]]),
        (",", "\r", "a,b\r", [["a", "b"]]),
        (",", "\n", "id,team\nc,d\n", [["c", "d"]]),
        (",", "\n", '"# a",b\n"c\n# d\n",e\n', [["# a", "b"], ["c\n# d", "e"]]),
        (",", "\n", '"a" , "b,c" \n# end\n', [["a", "b,c"]]),
        (",", "\n", 'a,"12\\" disc"\nb,"C:\\"\n', [["a", '12" disc'], ["b", "C:\\"]]),
        (" ", "\n", "a   b\n c\td \ne\n", [["a", "b"], ["c", "d"], ["e", ""]]),
        ("\t", "\n", 'a\t"open\nb\tc\nd\t12"\n', [["a", '"open'], ["b", "c"], ["d", '12"']]),
        ("\t", "\n", 'a\t"Hi" he said\nb\t"open\n', [["a", '"Hi" he said'], ["b", '"open']]),
        ("\t", "\n", 'a\t"two\nlines"\n', [["a", "two\nlines"]]),
    ],
)
def test_a_habit_is_read_alike_early_and_late(write, before, mark, end, tail, expected):
    top = [["id", "team"], *([f"n{i}", "x"] for i in range(before))]
    text = "".join(mark.join(row) + end for row in top) + tail
    assert read(write("n.txt", text), label="team") == top + expected


def test_a_late_ragged_row_is_named_by_its_line(write):
    write("n.tsv", "A title\nid\tteam\n" + "a\tx\n" * MANY + "# remark\nNew York\n")
    with pytest.raises(InputError, match=f"line {MANY + 4}: too few cells in 'New York'"):
        read("n.tsv")


def test_a_table_below_many_comments(write):
    text = "# a, b, c\n" * MANY + "id;team\na;x\n"
    assert read(write("n.csv", text)) == [["id", "team"], ["a", "x"]]


@pytest.mark.parametrize("mark", ",\t")
def test_cells_of_more_lines_than_are_looked_at(here, mark):
    rows = [["id", "long\ntext"], ["a", "x"], ["b", "one, two, three\n# four\n" * MANY + "end"]]
    pd.DataFrame(rows).to_csv("n.txt", sep=mark, header=False, index=False)
    assert read("n.txt") == rows


def test_a_header_within_a_comment(write):
    np.savetxt("n.txt", [[1, 5], [2, 6]], "%d", header="id team")
    assert read("n.txt", label="team") == [["id", "team"], ["1", "5"], ["2", "6"]]


def test_free_text_may_start_with_a_hash(write):
    rows = [["note", "id"], ["on tea", "a"], ["# Title", "b"], ["on jam", "c"], ["on ham", "d"]]
    assert read(write("n.csv", "".join(",".join(row) + "\n" for row in rows))) == rows


@pytest.mark.parametrize(
    "text",
    [
        '"id" "team"\n"1" "a" "x y"\n"2" "b" NA\n',
        '"id"\t"team"\n"1"\t"a"\t"x y"\n"2"\t"b"\tNA\n',
        "id\tteam\n1\ta\tx y\n2\tb\tNA\n",
        '"","id","team"\n"1","a","x y"\n"2","b",NA\n',
        '"";"id";"team"\r\n"1";"a";"x y"\r\n"2";"b";NA\r\n',
    ],
)
def test_row_names_from_r(write, text):
    expected = [["", "id", "team"], ["1", "a", "x y"], ["2", "b", "NA"]]
    assert read(write("n.txt", text), label="team") == expected


def test_row_names_may_be_the_ids(write):
    expected = [["", "team"], ["ann", "x"], ["bo", "y"]]
    for text in '"team"\n"ann" "x"\n"bo" "y"\n', "team\nann x\nbo y\n":
        assert read(write("n.txt", text), label="team") == expected


def test_a_short_header_is_not_always_over_row_names(write):
    assert read(write("n.csv", "id,team\n1,x,\n2,y,\n"), label="team")[1] == ["1", "x"]
    with pytest.raises(InputError, match="too many cells"):
        read(write("n.csv", "id,team\n1,x,5\n2,x,6\n"), label="team")


def test_a_wide_matrix_passes_whole(here):
    matrix = np.eye(4, 1500, dtype=int)
    pd.DataFrame(matrix).to_csv("m.csv")
    with workspace() as space:
        table = open_table(space, "m.csv", "edges", ReadOptions())
        rows = space.rows(f"from {table.sql}")
    assert table.columns == ["", *map(str, range(1500))]
    np.testing.assert_array_equal(np.array(rows, int)[:, 1:], matrix)


@pytest.mark.parametrize("layout", ["{}\n", "\ufeff{}", "[{}]", '{{"data": [{}]}}'])
def test_json_records(write, layout):
    uuid = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
    records = [f'{{"id": {2**63 + i}, "code": "{uuid}"}}' for i in range(MANY)]
    records.append('{"id": "007", "late": {"a/b": 1.5}, "vector": [1, 2.5], "ok": true}')
    text = layout.format(("," if "[" in layout else "\r\n").join(records))
    header, first, *_, last = read(write("n.json", text))
    assert header == ["id", "code", "late.a/b", "ok", "vector"]
    assert first == [str(2**63), uuid, "", "", ""]
    assert last == ["007", "", "1.5", "True", "[1.0, 2.5]"]


@pytest.mark.parametrize("orient", ["records", "columns", "split"])
def test_json_from_pandas(here, orient):
    pd.DataFrame({"id": ["a", "b"], "team": [None, "x"]}).to_json("n.json", orient=orient)
    assert read("n.json") == [["id", "team"], ["a", ""], ["b", "x"]]


def test_parquet_parts_are_joined_by_name(here):
    Path("run=1/parts/more").mkdir(parents=True)
    Path("run=1/parts/_temporary").mkdir()
    parts = {
        "2.parquet": {"id": ["a"], "x": [1], "team": [None]},
        "10.parquet": {"team": ["red"], "x": [0.5], "id": ["b"]},
        "more/part": {"id": [7], "team": ["blue"]},
        "_temporary/3.parquet": {"id": ["z"]},
    }
    for name, columns in parts.items():
        pd.DataFrame(columns).to_parquet(f"run=1/parts/{name}")
    notes = []
    expected = [["id", "x", "team"], ["a", "1", ""], ["b", "0.5", "red"], ["7", "", "blue"]]
    assert read("run=1/parts", notes=notes) == expected
    assert "some parts lack 'x'" in notes[0]


def test_hive_partitions_are_a_column(here):
    frame = pd.DataFrame({"id": list("abc"), "team": ["007", "a b/c", None]})
    frame.to_parquet("parts", partition_cols=["team"])
    assert sorted(read("parts")[1:]) == [["a", "007"], ["b", "a b/c"], ["c", ""]]


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(5, 11, 3, name="who"), pd.Index([9, 4], name="who"), pd.Index(["p", "q"])],
)
def test_the_index_of_pandas_comes_first(here, index):
    frame = pd.DataFrame({"team": ["x", "y"]}, index)
    expected = [[index.name or "", "team"], [str(index[0]), "x"], [str(index[1]), "y"]]
    frame.to_parquet("n.parquet")
    assert read("n.parquet") == read(pa.Table.from_pandas(frame)) == expected


def test_parts_may_store_their_index_in_different_ways(here):
    Path("parts").mkdir()
    for number, index in enumerate([pd.RangeIndex(2), pd.Index([9, 4]), pd.RangeIndex(5, 7)]):
        pd.DataFrame({"x": [0, 1]}, index.rename("id")).to_parquet(f"parts/{number}.parquet")
    assert [row[0] for row in read("parts")] == ["id", "0", "1", "9", "4", "5", "6"]


@pytest.mark.parametrize("width", [4, 1000])
def test_spark_vectors(here, width):
    expected = np.zeros((4, width))
    expected[[0, 1, 2, 3], [0, 0, width - 1, width - 1]] = 2
    vectors = [
        {"type": 0, "size": width, "indices": [row.argmax()], "values": [2.0]} for row in expected
    ]
    vectors[1] = {"type": 1, "size": None, "indices": None, "values": list(expected[1])}
    columns = {"id": list("abcd"), "team": ["x", None, "y", None], "vector": vectors}
    pq.write_table(pa.table(columns), "n.parquet")
    with workspace() as space:
        nodes, _, matrix, *_ = open_sources(space, "n.parquet", None, ReadOptions())
        found = space.rows(f"select c2 from {nodes.sql}") if matrix is None else matrix.toarray()
    np.testing.assert_array_equal(np.squeeze(found), expected)
    assert (matrix is None) == (width == 4)
    result = classify("n.parquet", label="team", method="mlp", estimate=False)
    assert "".join(result.table["label"]) == "xxyy"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_hidden_sheets_and_covers_are_passed_over(here):
    rows = [["id", "late"], *([f"n{i}", ""] for i in range(MANY)), ["z", "x"]]
    book = workbook(lists=[["a", "b"], [1, 2]], blank=[], cover=[["Members"]], people=rows)
    book["lists"].sheet_state, book.active = "hidden", 2
    book.save("n.xlsx")
    assert read("n.xlsx") == rows
    assert read("n.xlsx", sheet="lists") == [["a", "b"], ["1", "2"]]
    workbook(ties=[["source", "target"], ["a", "b"]], people=rows).save("n.xlsx")
    assert read("n.xlsx", label="late") == rows
    assert read("n.xlsx", "edges", label="late")[1] == ["a", "b"]


def test_a_line_break_within_a_sheets_header(here):
    rows = [["id", "full\nname"], ["a", "x"]]
    workbook(people=rows).save("n.xlsx")
    assert read("n.xlsx") == rows


def test_merged_cells_have_the_value_that_they_show(here):
    book = workbook(people=[["Members"], ["id", "team"], ["a", "x"], ["b"], ["c"], ["d", "y"]])
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B4")
    book.save("n.xlsx")
    assert read("n.xlsx") == [["id", "team"], ["a", "x"], ["b", "x"], ["c", ""], ["d", "y"]]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("><f>1+1</f><v>2</v>", "2"),
        (' t="str"><f>""</f><v></v>', ""),
        ("><f>1+1</f><v/>", None),
        ("><f>1+1</f><v>0</v>", None),
    ],
)
def test_formulas_need_their_values(here, stored, expected):
    workbook(people=[["id", "sum"], ["a", "=1+1"]]).save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as source, zipfile.ZipFile("n.xlsx", "w") as out:
        for member in source.namelist():
            xml = source.read(member).decode()
            out.writestr(member, re.sub(r'(?<=<c r="B2").*?(?=</c>)', stored, xml))
    if expected is None:
        with pytest.raises(InputError, match=r"cell B2.*'sum' has formulas without values"):
            read("n.xlsx")
        assert read("n.xlsx", ignore="sum")[1][0] == "a"
    else:
        assert read("n.xlsx")[1] == ["a", expected]


def test_a_workbook_of_nodexl(here):
    edges = [
        [None, None, "Visual Properties", "Do Not Edit"],
        ["Vertex 1", "Vertex 2", "Color", "ID"],
    ]
    edges += [["a", "b", None, 3], ["c", "d", None, 4]]
    vertices = [[None, "Visual Properties", "Do Not Edit", "Other Columns"]]
    vertices += [["Vertex", "Color", "ID", "team"], ["a", "red", 3, "x"], ["b", None, 4]]
    vertices += [["c", "blue", 5, "y"], ["d", None, 6]]
    workbook(Edges=edges, Vertices=vertices).save("g.xlsx")
    assert read("g.xlsx")[0] == ["Vertex", "team"]
    found = classify(graph="g.xlsx", label="team", method="propagation").table
    assert ("".join(found["id"]), "".join(found["label"])) == ("abcd", "xxyy")


def zipped(member):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(member, "id,team\n")
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "called"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1", ".xls"),
        (zipped("content.xml"), "OpenDocument"),
        (zipped("nodes.csv"), "zip archive"),
        (zipped("graph/data.pkl"), "PyTorch"),
        (gzip.compress(b"X\n\0\0\0\3", mtime=0), "R data"),
        (b"<stata_dta><header>", "Stata"),
        (b"$FL2@(#) SPSS", "SPSS"),
        (pickle.dumps([1]), "pickle"),
        (b"SQLite format 3\0", "SQLite"),
        (b"ARROW1\0\0", "Feather"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        (b"\x93NUMPY\1\0", ".npy"),
        (bz2.compress(b"id"), "bzip2"),
        (lzma.compress(b"id"), "xz"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
        (b"%PDF-1.7", "PDF"),
        (b"// made by hand\ndigraph G {\n a -> b;\n}", "DOT"),
        (b"DL n=3\nformat = edgelist1\n", "UCINET DL"),
        (b"\n<!DOCTYPE html>\n<html>", "HTML"),
        (b"<?xml version='1.0'?><rows/>", "XML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(write, content, called):
    with pytest.raises(InputError, match=re.escape(called)) as raised:
        classify(write("data", content), label="team")
    assert not re.search("delimiter|encoding", str(raised.value))


@pytest.mark.parametrize("first", ["PAR1", "graph", "dl", "ORC", "<id>", "{id}", "[id]"])
def test_text_that_only_starts_like_another_format(write, first):
    assert read(write("n.xls", f"{first}\tteam\na\t{{x}}\n")) == [[first, "team"], ["a", "{x}"]]
