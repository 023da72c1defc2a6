"""Every model by its name."""

import pytest

from nodelabel import InputError
from nodelabel.models.base import Model
from nodelabel.models.registry import METHODS, OFFERED, check_method, create_model


@pytest.mark.parametrize("method", METHODS)
def test_each_name_makes_a_model_with_the_settings_given(method):
    model = create_model(method, {"random_state": 5})
    assert isinstance(model, Model)
    assert model.settings["random_state"] == 5


def test_users_choose_among_the_offered_methods():
    for method in OFFERED:
        check_method(method)
    for method in ("context trees", "GCN", ""):
        with pytest.raises(
            InputError, match=r"from: auto, ogc, gcn, mlp, resnet, linear, propagation\."
        ):
            check_method(method)


def test_spark_offers_fewer():
    check_method("gcn", on_spark=True)
    with pytest.raises(InputError, match=r"'auto' does not run on Spark. These do: gcn, mlp, ogc"):
        check_method("auto", on_spark=True)


def test_settings_are_checked_by_name_and_value():
    with pytest.raises(InputError, match=r"gcn has no setting 'width'\. It has: hidden, layers"):
        create_model("gcn", {"width": 3})
    with pytest.raises(InputError, match="hidden=0"):
        create_model("gcn", {"hidden": 0})
