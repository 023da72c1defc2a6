"""One class for each node: its encoding, its loss and its metrics."""

import numpy as np
import pytest
from graphs import softmax
from sklearn.metrics import accuracy_score, f1_score, log_loss, precision_recall_fscore_support

from nodelabel import InputError
from nodelabel.core.targets import Multiclass
from nodelabel.engines import create_engine

TARGET = Multiclass(np.arange(4))


@pytest.fixture
def sample(random):
    """Scores that are often right, the true classes, and weights that sum to 1."""
    values, weights = random.choice(4, 200, p=[0.5, 0.3, 0.15, 0.05]), random.uniform(0.2, 5, 200)
    scores = random.standard_normal((200, 4)) + np.eye(4)[values]
    return scores, values, weights / weights.sum()


@pytest.mark.parametrize("classes", [["red", "blue", "green"], np.array([40, -3, 5])])
def test_decoding_undoes_encoding_for_classes_in_any_order(classes):
    target, positions = Multiclass(classes), [2, 0, 0, 1, 2]
    labels = target.classes[positions]
    assert target.encode(labels).tolist() == positions
    assert target.decode(target.matrix(target.encode(labels))).tolist() == labels.tolist()


@pytest.mark.parametrize("label", ["amber", "pink", "yellow", 7])
def test_a_label_that_is_no_class_is_refused(label):
    with pytest.raises(InputError, match=f"y holds {label}, which is not a class"):
        Multiclass(["red", "blue"]).encode(np.array([label], object))


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_scikit_learn(sample, weighted):
    scores, values, weights = sample
    weights = weights if weighted else None
    found, pair = TARGET.metrics(softmax(scores), values, weights), (values, scores.argmax(1))
    precision, recall, _, sizes = precision_recall_fscore_support(*pair, sample_weight=weights)
    macro_f1 = f1_score(*pair, average="macro", sample_weight=weights)
    assert found["accuracy"] == pytest.approx(accuracy_score(*pair, sample_weight=weights))
    assert found["macro_f1"] == pytest.approx(macro_f1)
    assert found["commonest_class"] == pytest.approx(sizes.max() / sizes.sum())
    assert [figures["precision"] for figures in found["classes"]] == pytest.approx(precision)
    assert [figures["recall"] for figures in found["classes"]] == pytest.approx(recall)


def test_the_loss_matches_scikit_learn(sample):
    scores, values, weights = sample
    expected = log_loss(values, softmax(scores), sample_weight=weights)
    assert TARGET.loss(softmax(scores), values, weights) == pytest.approx(expected)


def test_the_gradient_matches_finite_differences(sample):
    scores, values, weights = (array[:20] for array in sample)
    engine, step = create_engine("numba"), 1e-5
    found = TARGET.loss_gradient(
        engine, engine.rows(scores), engine.vector(values), engine.vector(weights)
    )

    def loss(change):
        return TARGET.loss(softmax(scores + change), values, weights)

    changes = step * np.eye(scores.size).reshape(-1, *scores.shape)
    expected = [(loss(change) - loss(-change)) / (2 * step) for change in changes]
    np.testing.assert_allclose(engine.collect(found).ravel(), expected, atol=1e-7)
