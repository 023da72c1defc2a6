"""Every model by its name, for the commands, the automatic choice and saved files."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from nodelabel.errors import InputError

if TYPE_CHECKING:
    from nodelabel.models.base import Model


class Method(NamedTuple):
    title: str
    location: str  # of its class, which is imported on use so that `--help` stays light
    offered: bool = True  # as a `--method`, and not only as a member of the automatic choice
    on_spark: bool = False  # whether Spark's commands and estimators offer it
    takes_all: bool = False  # whether it is given the edges' columns and the ids' words unasked
    phrase: str = ""  # its name within a sentence, if that is not its title

    @property
    def in_words(self) -> str:
        return self.phrase or self.title

    @property
    def model_class(self) -> type["Model"]:
        module, _, name = self.location.rpartition(".")
        found: type[Model] = getattr(import_module(f"nodelabel.{module}"), name)
        return found


METHODS = {
    "auto": Method("Auto", "auto.model.AutoModel", takes_all=True, phrase="the automatic choice"),
    "ogc": Method("OGC", "models.ogc.model.OGCModel", on_spark=True),
    "gcn": Method("GCN", "models.gcn.GCNModel", on_spark=True),
    "mlp": Method("MLP", "models.gcn.MLPModel", on_spark=True),
    "resnet": Method("ResNet", "models.resnet.model.ResNetModel", phrase="the residual network"),
    "linear": Method("Smoothed linear", "models.linear.LinearModel"),
    "propagation": Method("Label propagation", "models.propagation.PropagationModel"),
    "context trees": Method("Trees", "models.aggregates.trees.AggregateTreesModel", offered=False),
    "context mlp": Method("Perceptron", "models.aggregates.mlp.AggregateMLPModel", offered=False),
    "context linear": Method(
        "Ridge", "models.aggregates.linear.AggregateLinearModel", offered=False
    ),
    "context linear, no labels": Method(
        "Ridge", "models.aggregates.linear.LabelFreeAggregateLinearModel", offered=False
    ),
    "context boosting": Method(
        "Boosted trees", "models.aggregates.boosting.AggregateBoostingModel", offered=False
    ),
    "feedback": Method("Feedback", "models.feedback.model.FeedbackModel", offered=False),
    "walks": Method("Walks", "models.walks.WalksModel", offered=False),
    "residuals": Method("Residuals", "models.residuals.ResidualModel", offered=False),
    "embedding linear": Method("Ridge", "models.embedding.EmbeddingLinearModel", offered=False),
    "embedding mlp": Method("Perceptron", "models.embedding.EmbeddingMLPModel", offered=False),
    "path trees": Method("Trees", "models.paths.trees.PathTreesModel", offered=False),
    "path trees, no labels": Method(
        "Trees", "models.paths.trees.LabelFreePathTreesModel", offered=False
    ),
    "path linear": Method("Logistic", "models.paths.linear.PathLinearModel", offered=False),
    "nearest mlp": Method("Smoothed MLP", "models.nearest.NearestMLPModel", offered=False),
    "nearest propagation": Method(
        "Nearest neighbours", "models.nearest.NearestPropagationModel", offered=False
    ),
}
OFFERED = [name for name, method in METHODS.items() if method.offered]
DEFAULT_METHOD = "auto"


def check_method(name: str, on_spark: bool = False) -> None:
    """Refuse a name that a user cannot choose."""
    if on_spark:
        available = sorted(name for name in OFFERED if METHODS[name].on_spark)
        if name not in available:
            raise InputError(
                f"The method {name!r} does not run on Spark. These do: {', '.join(available)}."
            )
    elif name not in OFFERED:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(OFFERED)}.")


def setting_names(name: str) -> list[str]:
    return list(METHODS[name].model_class().settings)


def create_model(name: str, settings: Mapping[str, Any]) -> "Model":
    """An unfitted model, with its settings checked."""
    known = setting_names(name)
    if strange := [setting for setting in settings if setting not in known]:
        raise InputError(f"{name} has no setting {strange[0]!r}. It has: {', '.join(known)}.")
    model = METHODS[name].model_class(**settings)
    model.check_settings()
    return model
