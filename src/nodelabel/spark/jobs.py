"""Training and applying on Spark, for the estimators and for the command line."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.spark.blocks import Cluster, Spread
from nodelabel.engines.spark.nodes import spread
from nodelabel.engines.spark.sessions import explaining_errors, session, working_on
from nodelabel.errors import InputError
from nodelabel.models.base import Callback, Model, Step
from nodelabel.models.registry import create_model
from nodelabel.spark.output import Extras, block_table
from nodelabel.spark.plan import PARTITIONS, make_plan
from nodelabel.spark.reading import Reading, read
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import ID_TEXT
from nodelabel.workflows.labeller import Labeller, remembered, unlearned
from nodelabel.workflows.summary import Stopwatch, Summary

METHODS = ("gcn", "ogc", "mlp")


class Outcome(NamedTuple):
    labeller: Labeller
    tables: Spread
    summary: Summary


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(
            f"The method {method!r} does not run on Spark. These do: {', '.join(METHODS)}."
        )


def spark_model(method: str, settings: Mapping[str, Any]) -> Model:
    check_method(method)
    return create_model(method, {**settings, "engine": "spark"})


def _check_checkpoints(cluster: Cluster, method: str) -> None:
    if method == "ogc" and not cluster.checkpoints.possible:
        raise InputError(
            "On a cluster, OGC needs a folder for checkpoints that every executor can reach. Set "
            "spark.checkpoint.dir, or call SparkContext.setCheckpointDir."
        )


def train(
    spark: SparkSession,
    cluster: Cluster,
    inputs: Sequence[Any],
    options: ReadOptions,
    method: str,
    settings: Mapping[str, Any],
    extras: Extras,
    clock: Stopwatch,
    partitions: int | None = None,
    distributed: bool | None = None,
    callback: Callback | None = None,
) -> Outcome:
    model = spark_model(method, settings)
    _check_checkpoints(cluster, method)
    plan = make_plan(spark, inputs, options, partitions, None)
    data = read(cluster, plan, options)
    clock.lap("read")
    if plan.encoder.terms and "scaling" not in settings:  # the encoder has balanced its columns
        model.scaling = "none"
    data.nodes.distributed = distributed
    _, scores = model.fit_rows(data.nodes, data.given, callback and _by_id(callback, data.rolls))
    if data.nodes.gathered is not None:
        where = "on one executor" if data.nodes.gathered else "across all partitions"
        data.notes.append(f"Trained {where}, on the labelled nodes' neighbourhood.")
    data.notes.append("On Spark no labels are hidden, so there is no estimate of accuracy.")
    options = remembered(replace(data.options, id_as_text=ID_TEXT in plan.encoder.roles))
    needs_edges = model.uses_graph and data.edges > 0
    labeller = Labeller(method, model, plan.encoder, data.names, options, np.empty(0), needs_edges)
    return _finish(labeller, data, scores, extras, clock, "fit")


def apply(
    spark: SparkSession,
    cluster: Cluster,
    inputs: Sequence[Any],
    options: ReadOptions,
    labeller: Labeller,
    extras: Extras,
    clock: Stopwatch,
    partitions: int | None = None,
) -> Outcome:
    check_method(labeller.method)
    labeller.check_edges(inputs[1] is not None)
    _check_checkpoints(cluster, labeller.method)
    with labeller.blaming_file(), explaining_errors():
        plan = make_plan(spark, inputs, options, partitions, labeller.encoder)
        data, count = read(cluster, plan, options, labeller.classes), len(labeller.classes)
        clock.lap("read")
        data.notes.extend(unlearned(data.names[count:]))
        known = data.given.subset(data.nodes.each(np.less, data.given.codes, count))
        _, scores = labeller.model.score_rows(data.nodes, replace(known, count=count))
        return _finish(labeller, data, scores, extras, clock, "apply")


def _finish(
    labeller: Labeller, data: Reading, scores: Spread, extras: Extras, clock: Stopwatch, stage: str
) -> Outcome:
    cluster, given = scores.cluster, data.given
    light = replace(labeller, encoder=None)  # type: ignore[arg-type]  # tasks need no vocabulary
    both = cluster.map(
        block_table, light, data.names, extras, data.rolls, given.nodes, given.codes, scores
    )
    counts = given.counts, cluster.sum(getitem, both, 1)
    clock.lap(stage)
    summary = Summary.of(
        labeller.method,
        labeller.model,
        labeller.encoder.describe(),
        data.names,
        counts,
        data.edges,
        data.facts,
        data.notes,
        clock,
    )
    summary.update(engine="spark", device=cluster.context.master, partitions=scores.blocks)
    return Outcome(labeller, cluster.part(both, getitem, 0), summary)


def placement(
    methods: Sequence[str], master: str | None, partitions: int | None, distributed: bool | None
) -> Callable[[Nodes, Labels], Any]:
    """A context manager that spreads a problem from the driver's memory, for `compare`."""
    for method in methods:
        check_method(method)
    PARTITIONS.check("partitions", partitions)

    @contextmanager
    def place(nodes: Nodes, labels: Labels) -> Iterator[tuple[Nodes, Labels]]:
        with working_on(session(master)) as cluster:
            problem = spread(
                cluster, nodes, labels, partitions or cluster.context.defaultParallelism
            )
            problem[0].distributed = distributed
            yield problem

    return place


def _by_id(callback: Callback, rolls: Spread) -> Callback:
    """Blocks order the nodes in their own way, so a snapshot comes with the ids."""

    def labelled(scores: Callable[[], np.ndarray]) -> Any:
        ids = np.concatenate(rolls.cluster.gather(lambda it: np.asarray(it.ids), rolls))
        return pd.DataFrame(scores(), pd.Index(ids, name="id"))

    def forward(step: Step) -> bool | None:
        return callback(replace(step, scores=lambda: labelled(step.scores)))

    return forward
