"""``nodelabel predict`` and ``nodelabel apply`` with ``--engine spark``."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any
from urllib.parse import urlsplit

from nodelabel.core.targets import Columns
from nodelabel.engines import SPARK
from nodelabel.engines.spark.sessions import session, working_on
from nodelabel.errors import InputError
from nodelabel.models.registry import check_method
from nodelabel.spark.jobs import Job
from nodelabel.spark.output import Extras, check_destination, is_folder, write
from nodelabel.spark.parts import is_url
from nodelabel.spark.plan import refuse_embedding
from nodelabel.spark.tasks import check_asked_task
from nodelabel.support.files import check_outputs, input_paths
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.workflows.labeller import Labeller
from nodelabel.workflows.progress import progress
from nodelabel.workflows.result import output_columns
from nodelabel.workflows.stages import Recipe
from nodelabel.workflows.summary import Summary

DEFAULT_METHOD = "gcn"
_LOCAL_ONLY = {"embed", "links", "node_type", "edge_type"}  # of the options for reading


def _check(reading: Mapping[str, Any], out: Any, save: Any, inputs: list[Any]) -> None:
    if other := reading.keys() - ({field.name for field in fields(ReadOptions)} - _LOCAL_ONLY):
        raise InputError(f"--{min(other).replace('_', '-')} is not available with --engine spark.")
    check_outputs([None if is_folder(out) else out, save], map(_as_local, input_paths(inputs)))


def _as_local(source: Any) -> Any:
    return urlsplit(source).path if is_url(source) and source.startswith("file:") else source


def predict(
    *,
    out: Any,
    nodes: Any = None,
    edges: Any = None,
    labels: Any = None,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    balance: bool = False,
    estimate: bool = False,
    probabilities: bool = False,
    save: Any = None,
    master: str | None = None,
    partitions: int | None = None,
    distributed: bool | None = None,
    **reading: Any,
) -> Summary:
    """`estimate` is there for ``--no-estimate``, which changes nothing."""
    clock = Stopwatch()
    inputs = [nodes, edges, labels]
    _check(reading, out, save=save, inputs=inputs)
    options = ReadOptions(**reading)
    recipe = Recipe.of(method, settings, SPARK, seed, balance)
    spark = session(master)
    with working_on(spark) as cluster, progress(method) as bar:
        check_destination(spark, out, inputs)
        clock.lap("start")
        extras = Extras(Columns(probabilities))
        job = Job(spark, cluster, inputs, options, extras, clock=clock, partitions=partitions)
        outcome = job.train(recipe, distributed=distributed, callback=bar)
        if save:
            outcome.labeller.save(save)
        write(spark, outcome.tables, out)
    clock.lap("write")
    return outcome.summary


def apply(
    labeller: Labeller,
    *,
    out: Any,
    nodes: Any = None,
    edges: Any = None,
    labels: Any = None,
    probabilities: bool = False,
    coverage: float | None = None,
    master: str | None = None,
    partitions: int | None = None,
    **reading: Any,
) -> Summary:
    clock = Stopwatch()
    inputs = [nodes, edges, labels]
    _check(reading, out, save=None, inputs=[labeller.path, *inputs])
    check_method(labeller.method, on_spark=True)
    if labeller.layout.schema:
        raise InputError("A model of several tables is not available with --engine spark.")
    check_asked_task(labeller.options)
    refuse_embedding(labeller.encoder)
    notes: list[str] = []
    assurance, width = labeller.model.assurance_, len(labeller.classes)
    extras = Extras(output_columns(probabilities, coverage, assurance, width, notes))
    options = replace(labeller.options, **reading)
    spark = session(master)
    with working_on(spark) as cluster:
        check_destination(spark, out, inputs)
        clock.lap("start")
        job = Job(spark, cluster, inputs, options, extras, clock=clock, partitions=partitions)
        outcome = job.apply(labeller)
        outcome.summary["notes"] += notes
        write(spark, outcome.tables, out)
    clock.lap("write")
    return outcome.summary
