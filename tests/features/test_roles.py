"""Feature columns."""

import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize("method", ["auto", "ogc", "gcn", "mlp"])
@pytest.mark.usefixtures("few_folds")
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


def test_rows_of_zeros_and_empty_cells(random):
    words = (
        random.poisson(np.where(np.arange(50) % 2 == TRUTH[:, None], 0.4, 0.02))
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


@pytest.mark.usefixtures("few_folds")
def test_wordy_ids_are_used_as_text():
    random, truth = np.random.default_rng(0), np.arange(400) % 2
    words = ["".join(random.choice(list("ghiklmnop"), 6)) for _ in range(40)]
    ids = [f"{words[2 * random.integers(20) + code]}-{i}" for i, code in enumerate(truth)]
    nodes = {
        "id": ids,
        "noise": random.random(400),
        "team": np.where(np.arange(400) < 200, truth, np.nan),
    }
    result = classify(nodes, None, "team")
    assert (result.table["label"].astype(int) == truth).mean() > 0.95
    pd.testing.assert_frame_equal(result.labeller.apply(nodes).table, result.table)
    assert classify(nodes, None, "team", id_as_text=False).summary["estimate"]["accuracy"] < 0.65


@pytest.mark.parametrize(
    ("cell", "roles"),
    [
        (lambda row, random: " ".join(map(str, random.choice(40, 5, replace=False))), {"text"}),
        (lambda row, random: " ".join(map(str, random.poisson(2, 5))), {"list"}),
        (lambda row, random: f"{row % 90}{'a' * (row % 20 == 0)}", {"category", "text"}),
        (lambda row, random: [*map(str, range(1, 23)), "X", "Y", "MT"][row % 25], {"category"}),
    ],
    ids=["keywords", "counts", "house numbers", "chromosomes"],
)
def test_whole_numbers_that_name_things(random, cell, roles):
    nodes = {"id": range(200), "team": np.where(np.arange(200) < 60, TRUTH, None)}
    nodes["column"] = [cell(row, random) for row in range(200)]
    summary = classify(nodes, label="team", method="linear", estimate=False).summary
    assert summary["columns"][0]["role"] in roles
