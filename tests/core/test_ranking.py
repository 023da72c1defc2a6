import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from nodelabel.core.assurance import Assurance
from nodelabel.core.ranking import Ranking
from nodelabel.core.targets import Binary


@pytest.mark.parametrize("seed", range(4))
def test_figures_match_scikit_learn_with_ties_and_weights(seed):
    random = np.random.default_rng(seed)
    positive, weights = random.random(200) < 0.2, random.random(200)
    scores = (positive + random.normal(size=200)).round(seed % 2)
    ranking, keywords = Ranking(scores, positive), {"sample_weight": weights}
    expected = average_precision_score(positive, scores, **keywords)
    assert ranking.average_precision(weights) == pytest.approx(expected)
    assert ranking.roc_auc(weights) == pytest.approx(roc_auc_score(positive, scores, **keywords))


def test_a_better_ranking_wins_though_it_flags_nobody(random):
    target, values = Binary(["ok", "bad"]), (random.random(2000) < 0.05) * 1
    noise = random.normal(size=2000)
    good, blind = (np.c_[np.full(2000, 9.0), own] for own in (noise + values, noise))
    assert target.merit_name(values) == "average_precision"
    assert target.merit_name(np.arange(9) % 2) == "accuracy"
    assert target.beats(good, blind, values)
    assert not target.beats(blind, good, values)


def test_a_class_with_enough_labels_has_its_own_threshold():
    common, rare, tiny = np.linspace(0.5, 1, 399), np.linspace(0.01, 0.39, 39), np.array([0.3])
    assurance = Assurance(np.sort(np.r_[common, rare, tiny]), [common, rare, tiny])
    thresholds = assurance.thresholds(0.9, 3)
    assert thresholds[:2].tolist() == [common[39], rare[3]]
    assert thresholds[2] == assurance.conformity[43]
