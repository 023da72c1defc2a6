"""Every operation of the seam against a dense formula, over widths that take different kernels."""

import numpy as np
import pytest
import scipy.sparse as sp
from graphs import kept, softmax
from scipy.special import expit

from nodelabel.engines.numba import engine as cpu
from nodelabel.support.hashing import Dropout, scramble

SHAPES = [(1, 2), (5, 7), (333, 16), (2500, 3), (1200, 50), (700, 20)]


def pytest_generate_tests(metafunc):
    """Only Numba has kernels by width. The others would just compile the same code again."""
    if "width" in metafunc.fixturenames:
        some = {"numba": SHAPES, "spark": SHAPES[-1:]}
        shapes = some.get(metafunc.config.option.engine, [SHAPES[0], SHAPES[-1]])
        metafunc.parametrize(("count", "width"), shapes)
    if "far" in metafunc.fixturenames:  # and another kernel for operands that leave the cache
        metafunc.parametrize("far", {False, metafunc.config.option.engine == "numba"})


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def sparse(rows, columns):
    values = normal(rows, columns, seed=9)
    values[1::7] = 0
    return sp.csr_array(values * (np.random.default_rng(8).random(values.shape) < 28 / columns))


def same(engine, handle, expected):
    np.testing.assert_allclose(engine.collect(handle), expected, atol=2e-5 * np.abs(expected).max())


def test_propagate(engine, count, width, far, monkeypatch):
    if far:
        monkeypatch.setattr(cpu, "_CACHE_BYTES", 0)
    matrix, rows, plus = sparse(count, count), normal(count, width), normal(count, width, seed=1)
    operator = engine.operator(matrix)
    same(engine, engine.propagate(operator, engine.rows(rows)), matrix @ rows)
    both = engine.propagate(operator, engine.rows(rows), 0.3, engine.rows(plus), -2)
    same(engine, both, 0.3 * (matrix @ rows) - 2 * plus)


@pytest.mark.parametrize("rate", [0, 0.3])
@pytest.mark.parametrize("dense", [False, True])
def test_products_with_dropout(engine, count, width, dense, rate):
    matrix, weights, rows = sparse(count, 131), normal(131, width), normal(count, width, seed=1)
    keys, features = (
        scramble(np.arange(count)),
        engine.features(matrix.toarray() if dense else matrix),
    )
    same(engine, engine.densify(features), matrix.toarray())
    for salt in (5, 2**32 - 1):
        dropout = Dropout.at(rate, salt)
        expected = matrix.toarray() * kept(keys, 131, dropout) / (1 - rate)
        dropped = engine.drop(features, engine.vector(keys), dropout)
        same(engine, engine.project(dropped, engine.weights(weights)), expected @ weights)
        same(engine, engine.inner(dropped, engine.rows(rows)), expected.T @ rows)


def test_mixing(engine, count, width):
    history, others = normal(5, count, width), normal(3, count, width)
    one, two, held = normal(5, 3), normal(5, 4), list(map(engine.rows, history))
    factors = history.transpose(0, 2, 1) @ np.einsum("jm,mnc->jnc", one, others)
    found = engine.mix(held, engine.unmix(held, list(map(engine.rows, others)), one), two)
    for term, wanted in zip(found, np.einsum("jm,jnc->mnc", two, history @ factors), strict=True):
        same(engine, term, wanted)


@pytest.mark.parametrize("seed", range(8))
def test_sparse_products_on_any_pattern(engine, seed):
    """No entries, empty rows, rows of every length, a full row, and repeated unsorted columns."""
    random = np.random.default_rng(seed)
    lengths = random.integers(3 * seed + 1, size=40) * (random.random(40) < 0.8)
    lengths[-1] = 300 * (seed % 2)
    parts = (
        normal(lengths.sum()),
        random.integers(40, size=lengths.sum()),
        np.r_[0, lengths.cumsum()],
    )
    matrix, rows, back = sp.csr_array(parts, (40, 40)), normal(40, 5), normal(40, 5, seed=1)
    features = engine.features(matrix)
    same(engine, engine.propagate(engine.operator(matrix), engine.rows(rows)), matrix @ rows)
    same(engine, engine.inner(features, engine.rows(back)), matrix.T @ back)
    same(engine, engine.densify(features), matrix.toarray())


def test_an_empty_index(engine):
    rows, nothing = normal(9, 3), engine.index(np.arange(0), 9)
    none = engine.take(engine.rows(rows), nothing)
    assert engine.collect(none).shape == (0, 3)
    same(engine, engine.add_at(engine.rows(rows), nothing, none), rows)


def test_row_operations(engine, count, width):
    x, y, index = normal(count, width) - 3, normal(count, width, seed=1), np.arange(count)[::-2]
    index = index[np.argsort(index >= count // 2, kind="stable")]  # unsorted within each half
    rows, other, chosen = engine.rows(x), engine.rows(y), engine.index(index, count)
    same(engine, engine.combine(2, rows, -1, other), 2 * x - y)
    same(engine, engine.take(rows, chosen), x[index])
    same(engine, engine.inner(rows, other), x.T @ y)
    same(engine, engine.softmax(rows, 30), softmax(30 * x.astype(float)))
    chances = engine.sigmoid(engine.rows(40 * x))
    np.testing.assert_allclose(engine.collect(chances), expit(40 * x), atol=1e-5)
    assert engine.squared_norm(chances) == pytest.approx((expit(40 * x) ** 2).sum(), 1e-4, 1e-6)
    assert engine.squared_norm(rows) == pytest.approx((x.astype(float) ** 2).sum(), rel=1e-5)
    assert engine.agreement(engine.argmax(rows), engine.vector(x.argmax(1))) == 1

    truth, weights = y.argmax(1), np.abs(y[:, 0])
    gradient = engine.loss_gradient(rows, engine.vector(truth), engine.vector(weights))
    same(engine, gradient, weights[:, None] * (softmax(x) - np.eye(width)[truth]))

    keys, dropout = scramble(np.arange(count)), Dropout.at(0.5, 77)
    active = 2 * np.maximum(y, 0) * kept(keys, width, dropout)
    handle = engine.activate(engine.rows(y), engine.vector(keys), dropout)
    same(engine, handle, active)
    same(engine, engine.gate(engine.rows(x), handle, 2.0), 2 * x * (active > 0))

    x[index] += y[index]
    same(engine, engine.add_at(rows, chosen, engine.take(other, chosen)), x)


def test_layer_normalisation(engine, count, width):
    x, gradient, plus = normal(count, width) - 3, *normal(2, count, width)

    def normalised(rows):
        return (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + 1e-5)

    found = engine.normalise(engine.rows(x), 0.5)
    same(engine, found, normalised(x) + 0.5)
    assert engine.squared_norm(found) == pytest.approx(((normalised(x) + 0.5) ** 2).sum(), 1e-4)
    steps = 1e-6 * np.eye(width)
    slopes = [((normalised(x + step) - normalised(x - step)) * gradient).sum(1) for step in steps]
    found = engine.normalise_gradient(*map(engine.rows, (x, gradient, plus)))
    same(engine, found, plus + np.transpose(slopes) / 2e-6)


def test_adam(engine):
    w, m, v, g = normal(4, 900, 7)
    v = v * v
    state = engine.adam(list(map(engine.weights, (w, m, v))), engine.weights(g), 0.1, 1e-3, 0.5)
    g = g + 0.5 * w
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    for found, expected in zip(state, (w - 0.1 * m / (np.sqrt(v) + 1e-3), m, v), strict=True):
        same(engine, found, expected)


def test_dropout_is_even_and_independent():
    keys = scramble(np.arange(20_000))
    first, second = (kept(keys, 64, Dropout.at(0.5, int(salt))) for salt in scramble([1, 2]))
    assert np.abs(first.mean(0) - 0.5).max() < 0.02
    assert np.abs(np.corrcoef(np.hstack([first, second]).T) - np.eye(128)).max() < 0.05
