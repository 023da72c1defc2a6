"""Training and applying on Spark, for the estimators and for the command line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from nodelabel.core.targets import Multiclass
from nodelabel.engines import SPARK
from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.sessions import explaining_errors
from nodelabel.errors import InputError
from nodelabel.models.fit import Callback, Step
from nodelabel.models.registry import METHODS, check_method
from nodelabel.spark.output import Extras, block_table
from nodelabel.spark.plan import make_plan
from nodelabel.spark.reading import Reading, read
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.workflows.labeller import Labeller
from nodelabel.workflows.stages import Recipe
from nodelabel.workflows.summary import Counts, Summary


class Outcome(NamedTuple):
    labeller: Labeller
    tables: Spread
    summary: Summary


@dataclass(frozen=True)
class Job:
    """What training and applying both need."""

    spark: SparkSession
    cluster: Cluster
    inputs: Sequence[Any]  # the nodes, edges and labels
    options: ReadOptions
    extras: Extras
    clock: Stopwatch
    partitions: int | None

    def train(
        self, recipe: Recipe, distributed: bool | None = None, callback: Callback | None = None
    ) -> Outcome:
        self._check_checkpoints(recipe.method)
        plan = make_plan(self.spark, self.inputs, self.options, self.partitions, None)
        data = read(self.cluster, plan, self.options)
        self.clock.lap("read")

        model = recipe.model(plan.encoder.scales_features)
        nodes = replace(data.nodes, distributed=distributed)
        if callback:
            callback = _by_id(callback, data.rolls)
        fit = model.fit_nodes(nodes, data.given, callback)
        if nodes.gathered is not None:
            where = "on one executor" if nodes.gathered else "across all partitions"
            data.notes.append(f"Trained {where}, on the labelled nodes' neighbourhood.")
        data.notes.append("On Spark no labels are hidden, so there is no estimate of accuracy.")
        labeller = Labeller.of(
            recipe.method,
            model,
            plan.encoder,
            Multiclass(data.names),
            data.options,
            nodes.graph.has_edges,
        )
        return self._finish(labeller, data, fit.scores, "fit")

    def apply(self, labeller: Labeller) -> Outcome:
        check_method(labeller.method, on_spark=True)
        labeller.check_edges(self.inputs[1] is not None)
        self._check_checkpoints(labeller.method)
        with labeller.blaming_file(), explaining_errors():
            encoder, target = labeller.encoder, labeller.target
            plan = make_plan(self.spark, self.inputs, self.options, self.partitions, encoder)
            data = read(self.cluster, plan, self.options, labeller.classes)
            self.clock.lap("read")

            data.notes.extend(labeller.unlearned(data.names))
            learned = data.given.subset(self.cluster.map(np.less, data.given.values, target.width))
            model = labeller.model.on(SPARK)
            prediction = model.predict_nodes(data.nodes, replace(learned, target=target))
            return self._finish(labeller, data, prediction.scores, "apply")

    def _check_checkpoints(self, method: str) -> None:
        title, model_class = METHODS[method].title, METHODS[method].model_class
        if model_class.carries_state and not self.cluster.checkpoints.possible:
            raise InputError(
                f"On a cluster, {title} needs a folder for checkpoints that every executor can "
                "reach. Set spark.checkpoint.dir, or call SparkContext.setCheckpointDir."
            )

    def _finish(self, labeller: Labeller, data: Reading, scores: Spread, stage: str) -> Outcome:
        cluster, given, model = self.cluster, data.given, labeller.model
        shared = model, labeller.target, self.extras, data.names
        by_block = data.rolls, given.nodes, given.values, scores
        tables_and_counts = cluster.map(block_table, *shared, *by_block)
        known, predicted = given.counts, cluster.sum(getitem, tables_and_counts, 1)
        nodes = int(known.sum() + predicted.sum())
        counts = Counts(data.names, known, predicted, nodes, given.size, data.edges)
        self.clock.lap(stage)
        columns = labeller.encoder.describe()
        summary = Summary.of(
            labeller.method, model, columns, counts, data.facts, data.notes, self.clock
        )
        summary.update(engine=SPARK, device=cluster.context.master, partitions=scores.blocks)
        return Outcome(labeller, cluster.part(tables_and_counts, getitem, 0), summary)


def _by_id(callback: Callback, rolls: Spread) -> Callback:
    """Blocks order the nodes in their own way, so a snapshot comes with the ids."""

    def labelled(scores: Callable[[], np.ndarray]) -> Any:
        ids = np.concatenate(rolls.cluster.gather(lambda roll: np.asarray(roll.ids), rolls))
        return pd.DataFrame(scores(), pd.Index(ids, name="id"))

    def forward(step: Step) -> bool | None:
        return callback(replace(step, scores=lambda: labelled(step.scores)))

    return forward
