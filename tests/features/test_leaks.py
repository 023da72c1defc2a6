"""Columns that were made from the label, and true ones that resemble them."""

import numpy as np
import pandas as pd
import pytest
from graphs import community_edges, node_frame
from outcomes import noisy_columns, outcome
from reading import quickly


class TestColumnsMadeFromTheLabel:
    truth = np.arange(1500) % 3
    known = np.random.default_rng(0).random(1500) < 0.15
    edges = community_edges(truth, np.random.default_rng(1), purity=0.5)
    nodes = node_frame(truth, known, **noisy_columns(truth, np.random.default_rng(2), 3))
    shuffled = np.random.default_rng(3).permutation(truth)
    words = np.array(["red", "green", "blue"], object)
    stale = np.where(known, truth, shuffled)
    groups = np.random.default_rng(5).integers(1000, size=1500)

    def run(self, edges=edges, **columns):
        return outcome(self.nodes.assign(**columns), edges, self.truth, method="linear")

    @pytest.fixture(scope="class")
    @classmethod
    def clean(cls):
        return cls().run()

    @pytest.mark.parametrize(
        "columns",
        [
            {"is_0": known & (truth == 0), "is_1": known & (truth == 1)},
            {"code": np.where(known, truth, -1)},
            {"code": np.where(known, truth + 0.01 * shuffled, np.nan)},
            {"status": np.where(known, words[truth], "open")},
            {"remark": np.where(known, "closed as " + words[truth] + " by staff", None)},
            {"one_hot": list(np.eye(3)[truth] * known[:, None])},
            {"earlier": np.where(known, words[truth], words[shuffled])},
            {"first": stale == 0, "second": stale == 1},
            {"remark": "routed to the team " + words[stale] + " by staff"},
        ],
        ids=lambda columns: next(iter(columns)),
    )
    def test_they_are_named_and_not_learned_from(self, clean, columns):
        found = self.run(**columns)
        assert found.labels.equals(clean.labels)
        assert found.estimate == clean.estimate
        (note,) = (note for note in found.summary["notes"] if "made from the label" in note)
        assert all(repr(name) in note for name in columns)

    def test_rare_classes_are_judged_together(self):
        truth = np.arange(1500) % 100
        nodes = node_frame(truth, self.known, x=self.nodes["x0"])
        nodes = nodes.join(pd.get_dummies(nodes["team"], prefix="is"))
        found = outcome(nodes, self.edges, truth, method="linear")
        assert [column["name"] for column in found.summary["columns"]] == ["x"]

    def test_a_true_column_is_kept_and_trusted_where_the_edges_confirm_it(self):
        found = self.run(shirt=self.words[self.truth])
        assert min(found.accuracy, found.estimate["accuracy"]) > 0.97
        found = self.run(edges=None, shirt=self.words[self.truth])
        assert (found.accuracy, found.estimate) == (1, None)
        assert "'shirt'" in found.summary["estimate_withheld"]

    def test_a_feature_of_a_rare_class_is_no_leak(self):
        flag = (self.known & (self.truth == 0)) | (np.arange(1500) % 150 == 0)
        assert "flag" in [column["name"] for column in self.run(flag=flag).summary["columns"]]

    def test_true_words_and_halves_of_the_label_are_kept(self):
        remark = "routed to the team " + self.words[self.truth] + " by staff"
        for columns in {"remark": remark}, {"first": self.truth == 0, "second": self.truth == 1}:
            found = self.run(**columns)
            assert min(found.accuracy, found.estimate["accuracy"]) > 0.95

    def test_a_mean_of_the_labels_by_group(self):
        known = np.random.default_rng(6).random(1500) < 0.4
        rate = pd.Series(self.truth).where(known).groupby(self.groups).transform("mean")
        nodes = node_frame(self.truth, known, x=self.nodes["x0"], rate=rate)
        found = outcome(nodes, self.edges, self.truth, method="linear")
        assert [column["name"] for column in found.summary["columns"]] == ["x"]
        found = outcome(nodes, None, self.truth, method="linear")
        assert "'rate'" in found.summary["estimate_withheld"]

    def test_a_blurred_leak_shows_in_the_neighbours(self, clean):
        blur = 0.3 * np.random.default_rng(4).standard_normal(1500)
        assert self.run(score=self.stale + blur).labels.equals(clean.labels)

    def test_a_leak_within_an_embedding_shows_in_the_predictions(self):
        blur = 0.3 * np.random.default_rng(4).standard_normal((1500, 2))
        nodes = self.nodes.assign(vector=list(self.stale[:, None] + blur))
        found = outcome(nodes, self.edges, self.truth)
        assert found.accuracy < found.summary["held_out"]["accuracy"] - 0.3
        assert "agree with their labelled neighbours" in found.summary["estimate_withheld"]


def test_a_column_that_gives_the_label_away(people):
    nodes, edges, truth = people
    codes = pd.factorize(pd.Series(truth))[0]
    leaky = nodes.assign(
        shirt=[f"{team} shirt" for team in truth], score=codes + np.linspace(0, 0.9, 120)
    )
    notes = quickly(leaky, edges, "team").summary["notes"]
    assert [note.split("'")[1] for note in notes if "gives the label away" in note] == [
        "shirt",
        "score",
    ]
