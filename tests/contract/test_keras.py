"""What only the Keras engines offer: the estimators, the automatic choice, and compiled steps."""

import json

import numpy as np
import pytest
from graphs import planted
from processes import python

import nodelabel
from nodelabel import GCN, OGC, AutoClassifier, InputError, ResNet
from nodelabel.core.graph import Graph

FEATURES, GRAPH, Y, TRUTH = planted(400, columns=90, known=0.5, purity=0.7)


@pytest.mark.parametrize("kind", [GCN, OGC, ResNet])
def test_full_runs_are_accurate(engine_name, kind):
    model = kind(engine=engine_name).fit(FEATURES, Y, GRAPH)
    assert (model.transduction_ == TRUTH)[Y < 0].mean() > 0.9


def test_the_automatic_choice_fits_the_same_blend(engine_name, monkeypatch):
    # Each fold has shapes of its own to compile, so only one is run.
    monkeypatch.setattr("nodelabel.core.folds.ENOUGH_HELD_OUT", 1)
    expected, found = (
        AutoClassifier(engine=name).fit(FEATURES, Y, GRAPH) for name in ("numba", engine_name)
    )
    weights, same = ([row["weight"] for row in fit.candidates_] for fit in (expected, found))
    assert len(set(weights)) > 2, "the weights were fitted, and are not even"
    np.testing.assert_allclose(same, weights, atol=0.05)
    assert {member.model.engine for member in found.members_} == {engine_name}
    assert (found.transduction_ == expected.transduction_).mean() > 0.98


def test_saved_models_apply_with_the_base_install(engine, engine_name, cli, people):
    people[0].to_csv("nodes.csv", index=False)
    people[1].to_csv("edges.csv", index=False)
    files = "--nodes", "nodes.csv", "--edges", "edges.csv"
    for method in ("gcn", "ogc"):
        status, out, err = cli(
            "predict",
            *files,
            "--label",
            "team",
            "--method",
            method,
            "--no-estimate",
            "--json",
            "--engine",
            engine_name,
            "--out",
            "out.csv",
            "--save",
            method,
        )
        assert status == 0
        assert json.loads(out)["device"] == engine.device
        assert f"with {engine_name} on {engine.device}" in err
    labels = python("""
import sys
sys.modules.update(dict.fromkeys(["keras", "torch", "jax", "tensorflow", "pyspark"]))
import nodelabel
for method in ("gcn", "ogc"):
    print(*nodelabel.load(method).apply("nodes.csv", "edges.csv").table["label"])
""")
    here = [
        nodelabel.load(method).apply(*people[:2], engine=engine_name) for method in ("gcn", "ogc")
    ]
    assert labels == [label for result in here for label in result.table["label"]]


def test_a_full_device_gets_a_clear_error(engine, engine_name, monkeypatch):
    from nodelabel.engines.keras.sparse import backend

    def fail(array):
        if engine_name == "torch":
            raise backend.torch.cuda.OutOfMemoryError("CUDA out of memory")
        if engine_name == "jax":
            raise backend.jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        raise backend.tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")

    monkeypatch.setattr(backend, "tensor", fail)
    with pytest.raises(InputError, match="does not fit in the memory of the device"):
        GCN(engine=engine_name).fit(FEATURES, Y, GRAPH)


def test_indices_are_held_as_a_gpu_needs_them(engine, engine_name):
    """PyTorch wants each row's columns to rise, and TensorFlow would keep int32 on the host."""
    matrix = engine.operator(Graph.of(GRAPH, len(Y)).normalised)
    if engine_name == "torch":
        import torch

        parts = matrix.bounds, matrix.columns, matrix.values
        assert torch.sparse_csr_tensor(*parts, matrix.shape, check_invariants=True).shape[0] == 400
    else:
        held = matrix.rows, matrix.columns, engine.vector(Y), engine.argmax(engine.rows(np.eye(3)))
        wanted = "uint32" if engine_name == "tensorflow" else "int32"
        assert {tensor.dtype.name for tensor in held} == {wanted}


def test_more_epochs_compile_nothing_more(engine_name):
    few_columns = FEATURES.toarray()[:, :9] - 0.5  # so that the first layer has no dropout
    short = GCN(epochs=2, engine=engine_name).fit(few_columns, Y, GRAPH)
    from nodelabel.engines.keras.engine import _compiled  # once the back end is fixed

    compiled = _compiled.cache_info().misses
    assert short.set_params(epochs=9, random_state=5).fit(few_columns, Y, GRAPH).n_iter_ == 9
    assert _compiled.cache_info().misses == compiled
