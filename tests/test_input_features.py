"""Feature columns."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from nodelabel import InputError, classify

TRUTH = np.arange(200) % 2
RANDOM = np.random.default_rng(0)
NOISE, OTHER = RANDOM.random((2, 200))
SIGNAL = TRUTH + 0.5 * NOISE
DAYS = pd.Timestamp("2020-01-13") + pd.to_timedelta((400 * SIGNAL).astype(int), "D")


def run(columns, **options):
    nodes = pd.DataFrame(
        {"id": range(200), **columns, "team": np.where(np.arange(200) < 60, TRUTH, np.nan)}
    )
    result = classify(nodes, None, "team", **{"method": "mlp", "estimate": False} | options)
    return (result.table["label"].astype(int) == TRUTH).mean(), result


def pick(*choices):
    return [choices[code].format(i) for i, code in enumerate(TRUTH)]


@pytest.mark.parametrize(
    ("role", "values"),
    [
        ("number", SIGNAL),
        ("number", [f"${1000 * x + 1000:,.2f}" for x in SIGNAL]),
        ("number", [f"{x:.1%}" for x in SIGNAL]),
        (
            "number",
            [
                f"{2000 * x - 1000:_.1f}".replace(".", ",").replace("_", ".").replace("-", "−")
                for x in SIGNAL
            ],
        ),
        ("boolean", TRUTH == 1),
        ("boolean", pick("No", "yes")),
        ("date", DAYS),
        ("date", DAYS.tz_localize("Asia/Tokyo")),
        *(
            ("date", DAYS.strftime(form))
            for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y")
        ),
        ("category", pick("New York", "Oslo")),
        ("text", pick("Cheap pills, offer {}", "Meeting notes no. {}")),
        ("text", pick("дешёвые таблетки {}", "заметки встречи {}")),
        ("text", pick("便宜的药品{}", "会议记录{}")),
        ("list", [[x, -x, y] for x, y in zip(SIGNAL, OTHER, strict=True)]),
        ("list", [str([float(x), float(y)]) for x, y in zip(SIGNAL, OTHER, strict=True)]),
        ("list", [str(np.array([x, y])) for x, y in zip(SIGNAL, OTHER, strict=True)]),
        ("tags", [[["jazz", "rock"][code], f"t{i % 7}"] for i, code in enumerate(TRUTH)]),
        ("tags", pick("['jazz', 't{}']", "['rock', 't{}']")),
    ],
    ids=lambda value: str(value[0]) if not isinstance(value, str) else value,
)
def test_each_role_is_found_and_carries_its_signal(role, values):
    accuracy, result = run({"x": values})
    assert [(column["name"], column["role"]) for column in result.summary["columns"]] == [
        ("x", role)
    ]
    assert f"{role}: 'x'" in str(result.summary)
    assert accuracy > 0.97


def test_roles_can_be_overridden():
    codes = np.array([10, 20, 30, 40, 50, 60])[np.arange(200) % 6]
    accuracy, result = run(
        {"zip": codes, "other": SIGNAL}, roles={"ZIP": "category"}, ignore="other"
    )
    assert (accuracy, result.summary["columns"]) == (
        1,
        [{"name": "zip", "role": "category", "features": 6}],
    )


def test_ids_as_text():
    assert run({"id": pick("python3-p{}", "libp{}-dev")}, id_as_text=True)[0] == 1


def test_edges_alone():
    nodes = {"id": range(12), "team": ["x", *[None] * 10, "y"]}
    for method in ("auto", "ogc", "gcn"):
        found = classify(
            nodes, nx.to_pandas_edgelist(nx.barbell_graph(6, 0)), "team", method=method
        )
        assert "".join(found.table["label"]) == "xxxxxxyyyyyy"


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "mlp"])
def test_scale_does_not_matter(method):
    awkward = {
        "big": 1e9 + 1e6 * OTHER,
        "small": SIGNAL / 1.5,
        "negative": -5 - OTHER[::-1],
        "constant": 7,
    }
    accuracy, result = run(awkward, method=method)
    assert (
        accuracy
        >= run({"big": OTHER, "small": SIGNAL, "negative": OTHER[::-1]}, method=method)[0] - 0.01
        > 0.95
    )
    assert "constant or different for every node: 'constant'" in str(result.summary)


def test_rows_of_zeros_and_empty_cells():
    words = (
        RANDOM.poisson(np.where(np.arange(50) % 2 == TRUTH[:, None], 0.4, 0.02))
        * (np.arange(200) < 195)[:, None]
    )
    accuracy, result = run({"words": list(words)}, probabilities=True)
    assert accuracy > 0.95
    assert np.isfinite(result.table[["p_0", "p_1"]]).all(axis=None)
    gaps = [["", "n/a", "NaN", "-"][i % 4] if i % 25 == 3 else str(x) for i, x in enumerate(SIGNAL)]
    accuracy, result = run({"x": gaps})
    assert accuracy > 0.95
    assert result.table["confidence"].notna().all()
    assert "Filled 8 empty cells" in str(result.summary)


def test_lists_of_unequal_length():
    with pytest.raises(InputError, match=r"'x', id '199'.*not a list of 2 numbers"):
        run({"x": [[1.0, x] for x in SIGNAL[:-1]] + [[1.0]]})


def test_wide_sparse_input_stays_within_2_gb(here):
    size, random = 200_000, np.random.default_rng(0)
    rows = np.repeat(np.arange(size), 10)
    matrices = {
        "attr": sp.csr_array((np.ones(len(rows)), (rows, random.integers(20_000, size=len(rows))))),
        "adj": sp.csr_array((np.ones(size), (np.arange(size), random.permutation(size)))),
    }
    parts = {
        f"{n}_{p}": getattr(m, p)
        for n, m in matrices.items()
        for p in ("data", "indices", "indptr", "shape")
    }
    np.savez("wide.npz", labels=np.where(np.arange(size) < 900, np.arange(size) % 3, -1), **parts)
    code = """
import re, nodelabel
print(len(nodelabel.classify("wide.npz").table))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    labelled, peak_kb = subprocess.check_output([sys.executable, "-c", code]).split()
    assert int(labelled) == size
    assert int(peak_kb) < 2_000_000
