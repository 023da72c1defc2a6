import lightgbm
import numpy as np
import pytest

from nodelabel.core.boosting import boost
from nodelabel.core.labels import Labels
from nodelabel.core.targets import Multilabel, of_classes

SETTINGS = {"num_iterations": 8, "num_leaves": 7, "min_data_in_leaf": 3, "verbosity": -1}


@pytest.mark.parametrize("classes", [2, 4])
def test_the_arrays_predict_as_lightgbm_does(random, classes):
    matrix, others = random.normal(size=(2, 200, 5)).astype(np.float32).round(1)
    codes = (matrix[:, 0] > 0) + 2 * (matrix[:, 1] > 0.5) * (classes > 2)
    objective = (
        {"objective": "multiclass", "num_class": 4} if classes > 2 else {"objective": "binary"}
    )
    booster = lightgbm.train(SETTINGS | objective, lightgbm.Dataset(matrix, codes))
    expected = booster.predict(others, raw_score=True).reshape(200, -1)
    found = boost(matrix, labels_of(codes), None, SETTINGS).predict(others, classes)
    np.testing.assert_allclose(found[:, classes - expected.shape[1] :], expected, atol=1e-5)


def labels_of(codes):
    return Labels(np.arange(len(codes)), codes, of_classes(np.unique(codes)))


def test_each_of_several_labels_gets_its_own_trees():
    matrix = np.random.default_rng(0).random((400, 3), np.float32)
    values = matrix > [0.5, 0.8, 0.2]
    target = Multilabel.of(list("abc"), values)
    scores = boost(matrix, Labels(np.arange(400), values, target), None, SETTINGS).predict(
        matrix, 3
    )
    for column, offset in enumerate(target.offsets):
        data = lightgbm.Dataset(matrix, values[:, column], init_score=np.full(400, offset))
        booster = lightgbm.train(SETTINGS | {"objective": "binary"}, data)
        expected = booster.predict(matrix, raw_score=True)
        np.testing.assert_allclose(scores[:, column], expected, atol=1e-5)


def test_with_nothing_to_split_on_it_gives_the_prior():
    matrix, codes = np.zeros((40, 1), np.float32), np.arange(40) // 30
    scores = boost(matrix, labels_of(codes), None, SETTINGS).predict(matrix, 2)
    np.testing.assert_allclose(scores, [[0, np.log(1 / 3)]] * 40, atol=1e-5)
