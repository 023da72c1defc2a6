"""The Keras layers, and the example that uses them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from graphs import planted, renormalised

from nodelabel import InputError

FEATURES, GRAPH, Y, TRUTH = planted(60, columns=12)
GRAPH = GRAPH * np.random.default_rng(0).uniform(0.5, 2, GRAPH.shape)
N, X = renormalised(GRAPH), np.stack([FEATURES.toarray(), 1 - FEATURES.toarray()])
P = np.linalg.matrix_power(0.3 * N + 0.7 * np.eye(60), 2)


@pytest.fixture
def keras(engine):
    import keras

    keras.utils.set_random_seed(0)
    return keras


@pytest.fixture
def model(keras):
    from nodelabel.layers import GraphConvolution, LazyGraphConvolution

    return keras.Sequential(
        [
            keras.Input((60, 12)),
            GraphConvolution(GRAPH, 5, "tanh"),
            LazyGraphConvolution(GRAPH, 0.3, steps=2),
            GraphConvolution(GRAPH, 7, use_bias=False),
        ]
    )


def formula(first, bias, second):
    return N @ P @ np.tanh(N @ X @ first + bias) @ second


def test_output_and_gradient_match_dense_formulas(keras, model):
    before = [array.astype(float) for array in model.get_weights()]
    np.testing.assert_allclose(model.predict(X, verbose=0), formula(*before), atol=1e-5)
    model.compile(keras.optimizers.SGD(1.0), "mse")
    model.fit(X, np.ones((2, 60, 7)), verbose=0)
    for place, after in enumerate(model.get_weights()):
        direction = 1e-6 * np.random.default_rng(place).standard_normal(after.shape)
        moved = [it + direction if index == place else it for index, it in enumerate(before)]
        change = ((formula(*moved) - 1) ** 2).mean() - ((formula(*before) - 1) ** 2).mean()
        assert ((before[place] - after) * direction).sum() == pytest.approx(change, rel=2e-3)


def test_the_graph_is_saved_and_cloned(keras, model, here):
    model.save("model.keras")
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    for other in (keras.saving.load_model("model.keras"), clone):
        np.testing.assert_allclose(other.predict(X, verbose=0), model.predict(X, verbose=0))


def test_mixed_precision(keras):
    from nodelabel.layers import LazyGraphConvolution

    found = LazyGraphConvolution(GRAPH, 0.3, 2, dtype="mixed_float16")(X)
    np.testing.assert_allclose(keras.ops.convert_to_numpy(found), P @ X, atol=1e-2)


def test_nodes_cannot_be_the_batch(keras):
    from nodelabel.layers import GraphConvolution

    with pytest.raises(InputError, match=r"pass X\[None\]"):
        GraphConvolution(GRAPH, 3)(X[0])
    with pytest.raises(InputError, match="SciPy sparse matrix or a NetworkX graph"):
        GraphConvolution([(0, 1)], 3)


def test_the_example(keras, here):
    example = Path(__file__).parents[2] / "examples" / "keras_layers.py"
    assert runpy.run_path(str(example))["accuracy"] > 0.85
