"""Every named method gives the default engine's scores for the targets other than classes."""

import numpy as np
import pytest
from graphs import planted

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.number_scale import NumberScale
from nodelabel.core.targets import Multilabel, Regression
from nodelabel.engines import DEFAULT_ENGINE, SPARK
from nodelabel.models.registry import create_model

FEATURES, GRAPH, Y, TRUTH = planted(200)
KNOWN = np.flatnonzero(Y >= 0)
MASKS, NUMBERS = np.c_[TRUTH == 0, TRUTH > 0, TRUTH == 2][KNOWN], TRUTH[KNOWN] * 1.5
LABELS = {
    "multilabel": Labels(KNOWN, MASKS, Multilabel.of(list("abc"), MASKS)),
    "regression": Labels(KNOWN, NUMBERS, Regression(NumberScale.fit(NUMBERS))),
}
SETTINGS = {
    "gcn": {"epochs": 20},
    "resnet": {"epochs": 20, "layers": 2},
    "ogc": {"max_iter": 3},
    "linear": {"hops": 2},
    "propagation": {"steps": 3},
    "walks": {},
}


@pytest.mark.parametrize("method", SETTINGS)
@pytest.mark.parametrize("task", LABELS)
def test_scores_match_and_follow_the_labels(engine_name, task, method):
    labels, found = LABELS[task], []
    for engine in DEFAULT_ENGINE, DEFAULT_ENGINE if engine_name == SPARK else engine_name:
        model = create_model(method, SETTINGS[method] | {"engine": engine})
        found.append(model.fit_nodes(Nodes.of(FEATURES, GRAPH), labels).scores)
    np.testing.assert_allclose(*found, atol=2e-3 * np.abs(found[0]).max())
    ideal = labels.target.matrix(labels.values)
    assert np.corrcoef(found[1][KNOWN, 0], ideal[:, 0])[0, 1] > 0.3
