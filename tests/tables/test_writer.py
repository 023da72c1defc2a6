"""The output table, and what happens when writing it goes wrong."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from processes import python
from reading import quickly

from nodelabel import InputError
from nodelabel.tables.writer import write_table


@pytest.mark.parametrize("out", ["o.csv", "o.xlsx", "o.parquet"])
def test_formulas_stay_text_and_read_back(here, out):
    ids = ["=1+1", "+SUM(A1)", "-cmd|x!A1", "@f(x)", "'=quoted", "@alice", "-1", "'tis"]
    labels = ['=HYPERLINK("x")', "-1"] * 4
    quickly({"id": ids, "team": labels}, None, "team", out=out, probabilities=True)
    if out == "o.csv":
        found = pd.read_csv(out, dtype=str)
        assert found["id"].tolist() == ["'" + node for node in ids[:5]] + ids[5:]
        assert found["label"].tolist()[:2] == ["'" + labels[0], "-1"]
    elif out == "o.xlsx":
        cells = [row[0] for row in openpyxl.load_workbook(out).active.iter_rows(min_row=2)]
        assert [(cell.value, cell.data_type) for cell in cells] == [(node, "s") for node in ids]
    else:
        assert pd.read_parquet(out)["id"].tolist() == ids
    again = quickly(out, None, "label").table
    assert (again["id"].tolist(), again["label"].tolist()) == (ids, labels)


def test_a_full_disk_is_one_message(here, write):
    """A limit on the size of files fails writes as a full disk does."""
    Path("temporary").mkdir()
    outputs = [write(name, "earlier") for name in ("o.csv", "o.parquet", "o.xlsx")]
    said = python(
        f"""
import gc, os, resource, sys
from pathlib import Path
import numpy as np, pandas as pd
from nodelabel.tables.writer import InputError, write_table
sys.stderr, sys.dont_write_bytecode = sys.stdout, True
for most_bytes in (12_000, 100):
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    frame = pd.DataFrame({{"x": np.random.default_rng(0).random(most_bytes // 4)}})
    for out in {outputs}:
        try:
            write_table(frame, Path(out))
        except InputError as error:
            print("could not be written" in str(error))
        gc.collect()
        print(os.listdir("temporary"))
""",
        TMPDIR=str(here / "temporary"),
    )
    assert said == ["True", "[]"] * 6
    assert [Path(out).read_text() for out in outputs] == ["earlier"] * 3
    assert sorted(path.name for path in here.iterdir()) == [*outputs, "temporary"]


@pytest.mark.parametrize("text", ["bell\a", "\uffff", "x" * 40_000], ids=["bell", "U+FFFF", "long"])
def test_text_that_a_sheet_cannot_hold_is_refused(here, text):
    for frame in (pd.DataFrame({"id": [text]}), pd.DataFrame({text: [1]})):
        with pytest.raises(InputError, match="a sheet cannot hold"):
            write_table(frame, Path("o.xlsx"))
    assert not list(here.iterdir())
