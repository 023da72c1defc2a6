"""Two classes, of which one is rare."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import nodelabel
from nodelabel import InputError, classify

RANDOM = np.random.default_rng(0)
BANNED = RANDOM.random(8000) < 0.05
USERS = pd.DataFrame({"id": range(8000), "x": 1.3 * BANNED + RANDOM.normal(size=8000)})
USERS["status"] = pd.Series(np.where(BANNED, "banned", "ok")).where(USERS["id"] < 4000)
REST = BANNED[4000:]


def run(**options):
    settings = {"self_training": 0}
    return classify(USERS, label="status", method="linear", settings=settings, **options)


def flagged(result):
    return (result.table["label"][4000:] == "banned").to_numpy()


@pytest.fixture(scope="module")
def result():
    return run(coverage=0.9)


def test_the_rarer_class_is_ranked_and_the_summary_says_what_to_expect(result):
    known, rest = result.table[:4000], result.table[4000:]
    assert list(rest) == ["id", "label", "confidence", "known", "score", "rank", "plausible"]
    assert known["rank"].isna().all()
    assert known["score"].tolist() == BANNED[:4000].tolist()
    assert rest.sort_values("rank")["score"].is_monotonic_decreasing
    assert sorted(rest["rank"]) == list(range(1, 4001))

    estimate = result.summary["estimate"]
    low, high = estimate["average_precision_interval"]
    assert low < average_precision_score(REST, rest["score"]) < high
    (top,) = (row for row in estimate["by_rank"] if row["rank"] == 100)
    assert top["precision"] == pytest.approx(REST[rest["rank"] <= 100].mean(), abs=0.12)
    assert f"of the top 100, about {100 * top['precision']:.0f} are 'banned'" in str(result.summary)


def test_coverage_holds_for_the_rare_class_and_few_of_its_labels_are_doubted(result):
    assert result.table["plausible"][4000:][REST].str.contains("banned").mean() > 0.85
    doubted = classify(USERS, label="status", method="mlp").review.query(
        "action == 'check' and given == 'banned'"
    )
    assert 0 < len(doubted) <= BANNED[:4000].sum() / 4
    assert USERS["x"][doubted["id"].astype(int)].max() < 1  # those that look most like the others


def test_top_precision_and_recall_set_who_is_flagged(result):
    apply = result.labeller.apply
    assert flagged(apply(USERS, top=70)).tolist() == (result.table["rank"][4000:] <= 70).tolist()
    assert flagged(apply(USERS, recall=0.5))[REST].mean() == pytest.approx(0.5, abs=0.1)
    assert REST[flagged(apply(USERS, precision=0.2))].mean() == pytest.approx(0.2, abs=0.05)
    nobody = apply(USERS, precision=0.99)
    assert (flagged(nobody).any(), "Nobody was flagged" in str(nobody.summary)) == (False, True)


def test_the_choice_is_saved_and_the_estimate_follows_it(here):
    first = run(recall=0.7, save="m.model", out="labels.xlsx")
    pd.testing.assert_frame_equal(nodelabel.load("m.model").apply(USERS).table, first.table)
    (row,) = (row for row in first.summary["classes"] if row["label"] == "banned")
    assert (row["predicted"], row["recall"]) == (flagged(first).sum(), pytest.approx(0.7, abs=0.02))
    assert pd.read_excel("labels.xlsx")["rank"].max() == 4000


def test_the_other_class_may_be_the_positive_one(result):
    other = result.labeller.apply(USERS, positive="OK").table
    np.testing.assert_allclose(other["score"], 1 - result.table["score"], atol=2e-6)
    assert other["rank"].idxmin() == result.table["rank"].idxmax()


@pytest.mark.parametrize("estimate", [True, False])
def test_confidence_stays_calibrated_when_classes_are_balanced(estimate):
    balanced = run(balance=True, estimate=estimate)
    chosen = flagged(balanced)
    assert chosen[REST].mean() > 0.6
    assert balanced.table["confidence"][4000:][chosen].mean() == pytest.approx(
        REST[chosen].mean(), abs=0.03
    )


@pytest.mark.usefixtures("few_folds")
def test_the_automatic_choice_goes_by_the_ranking(random):
    users = USERS[3400:4200].assign(x=random.normal(size=800))
    among = [users["id"][BANNED[3400:4200]], users["id"]]
    pairs = [random.choice(ids, (count, 2)) for ids, count in zip(among, (30, 1600), strict=True)]
    summary = classify(users, np.vstack(pairs).tolist(), "status", seed=1).summary
    assert summary["metric"] == summary["graph_effect"]["metric"] == "average_precision"
    assert all(row["average_precision"] is not None for row in summary["candidates"])
    assert "average precision  weight" in str(summary)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "spam"}, "neither of the classes"),
        ({"top": 5, "recall": 0.5}, "--top and --recall each set who is flagged"),
        ({"precision": 80}, "must lie between 0 and 1"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_flagging_needs_two_classes_and_enough_of_each(people):
    with pytest.raises(InputError, match="--top is for two classes, but there are"):
        classify(*people[:2], "team", top=3)
    with pytest.raises(InputError, match="needs at least 10 labels of each class"):
        classify(USERS[3950:4100], label="status", recall=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_recall_is_reached_though_scores_tie(seed):
    users = USERS.assign(x=np.array(["low", "middle", "high"])[np.digitize(USERS["x"], [0, 1])])
    result = classify(users, label="status", method="linear", recall=0.3, seed=seed)
    assert flagged(result)[REST].mean() >= 0.3
