"""Estimators in the style of Spark ML, over a node DataFrame and an edge DataFrame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, IntegralType, LongType

from nodelabel.core.targets import Columns
from nodelabel.engines import SPARK
from nodelabel.engines.spark.sessions import working_on
from nodelabel.errors import InputError
from nodelabel.models.fit import Callback
from nodelabel.models.registry import check_method
from nodelabel.spark.jobs import Job, Outcome
from nodelabel.spark.output import Extras, as_data_frame
from nodelabel.support.files import check_outputs
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, shortlist
from nodelabel.workflows.labeller import Labeller
from nodelabel.workflows.stages import Recipe
from nodelabel.workflows.summary import Summary


class _Estimator:
    """Labels the nodes of a graph that is given as Spark DataFrames.

    Parameters
    ----------
    labelCol : str, default="label"
        The known labels; null is unknown.
    featuresCol : str, list of str or None, default=None
        Spark ML vectors, arrays or ordinary columns. None means all other columns.
    idCol, srcCol, dstCol, weightCol : str or None, default=None
        None finds them as `nodelabel.classify` does, which covers GraphFrames' names.
    seed : int, default=0
    numPartitions : int or None, default=None
        None means one for every 400 MB of input, and at least one for each core.
    distributed : bool or None, default=None
        Whether GCN and MLP train across all partitions. None means only if the labelled nodes'
        neighbourhood takes over 512 MB; otherwise one executor trains on it.
    **settings
        Those of the local estimator of the same name, such as `epochs` or `beta`.
    """

    method: ClassVar[str]

    def __init__(
        self,
        *,
        labelCol: str = "label",
        featuresCol: str | Sequence[str] | None = None,
        idCol: str | None = None,
        srcCol: str | None = None,
        dstCol: str | None = None,
        weightCol: str | None = None,
        seed: int = 0,
        numPartitions: int | None = None,
        distributed: bool | None = None,
        **settings: Any,
    ) -> None:
        self.options = ReadOptions(labelCol, idCol, source=srcCol, target=dstCol, weight=weightCol)
        self.featuresCol = [featuresCol] if isinstance(featuresCol, str) else featuresCol
        self.numPartitions = numPartitions
        self.distributed = distributed
        self.recipe = Recipe.of(self.method, settings, SPARK, seed)

    def fit(
        self,
        nodes: Any,
        edges: Any = None,
        *,
        probabilities: bool = False,
        scores: bool = False,
        callback: Callback | None = None,
    ) -> "FittedModel":
        """Train, and label this graph. A GraphFrame may stand for both tables.

        `probabilities` adds a column ``p_<class>`` for each class to the predictions, and `scores`
        an array of raw scores in the order of `classes`. In a `callback`, ``step.scores()``
        brings those of all nodes to the driver, as a pandas frame indexed by id.
        """
        nodes, edges = _frames(nodes, edges)
        options = self.options
        if self.featuresCol is not None:
            table = Table("the nodes table", nodes.columns, [], str)
            used = {table.require(name, "featuresCol") for name in self.featuresCol}
            others = [name for index, name in enumerate(nodes.columns) if index not in used]
            options = replace(options, ignore=others)
        extras = Extras(Columns(probabilities), scores)
        with _job(nodes, edges, options, extras, self.numPartitions) as job:
            outcome = job.train(self.recipe, self.distributed, callback)
            predictions = _predictions(outcome, nodes, edges)
        return FittedModel(outcome.labeller, self.numPartitions, outcome.summary, predictions)


class GCN(_Estimator):
    __doc__ = _Estimator.__doc__
    method = "gcn"


class OGC(_Estimator):
    __doc__ = _Estimator.__doc__
    method = "ogc"


class MLP(_Estimator):
    __doc__ = _Estimator.__doc__
    method = "mlp"


class FittedModel:
    """
    Attributes
    ----------
    predictions : DataFrame or None
        `id`, `label`, `confidence` and `known`, for the graph that it was fitted on.
    summary : dict or None
        What the last `fit` or `transform` read and did.
    classes : list of str
    """

    def __init__(
        self,
        trained: Labeller,
        numPartitions: int | None = None,
        summary: Summary | None = None,
        predictions: DataFrame | None = None,
    ) -> None:
        check_method(trained.method, on_spark=True)
        self.labeller = trained
        self.classes = trained.classes
        self.numPartitions = numPartitions
        self.summary = summary
        self.predictions = predictions

    def transform(
        self, nodes: Any, edges: Any = None, *, probabilities: bool = False, scores: bool = False
    ) -> DataFrame:
        """Label a graph without training. The work is done at once, and no cache is left behind."""
        nodes, edges = _frames(nodes, edges)
        extras = Extras(Columns(probabilities), scores)
        with _job(nodes, edges, self.labeller.options, extras, self.numPartitions) as job:
            outcome = job.apply(self.labeller)
            self.summary = outcome.summary
            return _predictions(outcome, nodes, edges)

    def save(self, path: Any) -> None:
        """Write one file on the driver, which `load`, `nodelabel.load` and ``apply`` all open."""
        check_outputs([path], [])
        self.labeller.save(path)


def load(path: Any, numPartitions: int | None = None) -> FittedModel:
    """Open an OGC, GCN or MLP that was saved on any engine."""
    return FittedModel(Labeller.load(path), numPartitions)


@contextmanager
def _job(
    nodes: DataFrame,
    edges: DataFrame | None,
    options: ReadOptions,
    extras: Extras,
    partitions: int | None,
) -> Iterator[Job]:
    spark = nodes.sparkSession
    with working_on(spark) as cluster:
        inputs = [nodes, edges, None]  # the labels are among the nodes' columns
        yield Job(spark, cluster, inputs, options, extras, clock=Stopwatch(), partitions=partitions)


def _frames(nodes: Any, edges: Any) -> tuple[DataFrame, DataFrame | None]:
    if edges is None and not isinstance(nodes, DataFrame) and hasattr(nodes, "vertices"):
        nodes, edges = nodes.vertices, nodes.edges
    if not isinstance(nodes, DataFrame) or not isinstance(edges, DataFrame | None):
        given = [table for table in (nodes, edges) if table is not None]
        kinds = shortlist(type(table).__module__.split(".")[0] for table in given)
        raise InputError(
            f"nodelabel.spark takes Spark DataFrames, and these come from {kinds}. For paths and "
            f"other tables, use nodelabel.classify."
        )
    return nodes, edges


def _predictions(outcome: Outcome, nodes: DataFrame, edges: DataFrame | None) -> DataFrame:
    """With whole-number ids as they came, so that it joins to the nodes."""
    table = as_data_frame(nodes.sparkSession, outcome.tables)
    read = outcome.summary["read"]
    kinds = _types_of(nodes, read["nodes"]["id"])
    if edges is not None:
        kinds += _types_of(edges, read["edges"]["source"])
        kinds += _types_of(edges, read["edges"]["target"])
    if not all(isinstance(kind, IntegralType) for kind in kinds):
        return table
    common = kinds[0] if len(set(kinds)) == 1 else LongType()
    return table.withColumn("id", table["id"].cast(common))


def _types_of(frame: DataFrame, name: str) -> list[DataType]:
    """Of the columns that were read under this name."""
    return [field.dataType for field in frame.schema if field.name.strip() == name]
