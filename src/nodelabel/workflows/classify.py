"""From a user's own tables to a label for every node."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.auto.model import AutoModel
from nodelabel.core.coverage import check_coverage
from nodelabel.engines import create_engine
from nodelabel.features.fitting import Encoded, fit_features
from nodelabel.models.registry import DEFAULT_METHOD, TITLES, chosen_settings, create_model
from nodelabel.report import require_plotting
from nodelabel.report.command import as_command
from nodelabel.report.snapshots import Recorder, pool_of
from nodelabel.support.files import check_outputs
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import ID_TEXT, Input, given_sources, read_input
from nodelabel.tables.workspace import workspace
from nodelabel.tables.writer import write_table
from nodelabel.trust.review import Run
from nodelabel.trust.validation import fit_with_estimate
from nodelabel.workflows.labeller import Labeller, remembered
from nodelabel.workflows.progress import progress
from nodelabel.workflows.result import Result, check_table_paths
from nodelabel.workflows.summary import Stopwatch, summarise

_FRAMES = 5


def classify(
    nodes: Any = None,
    edges: Any = None,
    label: str | None = None,
    *,
    graph: Any = None,
    labels: Any = None,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    engine: str = "numba",
    seed: int = 0,
    balance: bool = False,
    time_limit: float | None = None,
    estimate: bool = True,
    probabilities: bool = False,
    coverage: float | None = None,
    out: Any = None,
    save: Any = None,
    review: Any = None,
    report: Any = None,
    show_progress: bool = True,
    **reading: Any,
) -> Result:
    """Label every node of a graph that is given as files or data frames.

    Parameters
    ----------
    nodes, edges : path, or pandas, Polars or Arrow table
        One row for each node, and one for each edge.
    label : str
        The column of known labels. An empty cell is unknown.
    graph : path, NetworkX graph or PyTorch Geometric Data
        Stands for both `nodes` and `edges`. It may also be passed as `nodes`.
    labels : path or table
        Labels in a table of their own, joined by id.
    method : str
    settings : dict
        Parameters of the method's estimator.
    balance : bool
        Weight all classes equally.
    time_limit : float
        Seconds for the automatic choice, reading included.
    estimate : bool
        For other methods, False skips the fits on hidden labels that estimate and calibrate.
    coverage : float
        Add a column `plausible`, of labels among which this share of nodes has its true one.
    probabilities : bool
        Add a column ``p_<class>`` for each class to the table.
    out, save, review, report : path
        Where to write the table, model, review list and HTML report. All are checked before
        training.
    **reading
        How to read the input: `id`, `ignore`, `roles`, `id_as_text`, `unknown`, `source`,
        `target`, `weight`, `header`, `encoding`, `delimiter`, `decimal`, `date_format`, `sheet`.

    Examples
    --------
    >>> nodes = {"id": ["a", "b", "c", "d"], "team": ["red", None, None, "blue"]}
    >>> edges = {"from": ["a", "c"], "to": ["b", "d"]}
    >>> classify(nodes, edges, label="team").table["label"].tolist()
    ['red', 'red', 'blue', 'blue']
    """
    clock, options = Stopwatch(), ReadOptions(label=label, **reading)
    inputs = given_sources(nodes, edges, graph, labels)
    chosen: dict[str, Any] = {"engine": engine}
    chosen |= {} if time_limit is None else {"time_limit": time_limit}
    chosen |= chosen_settings(seed, balance, settings)
    model = create_model(method, chosen)
    check_coverage(coverage)
    check_outputs([out, save, review, report], inputs)
    if report:
        require_plotting()
    check_table_paths([out, review])
    create_engine(model.engine)  # a missing one is reported before the files are read
    clock.lap("start")

    data, encoded, notes = prepare(inputs, options, isinstance(model, AutoModel), clock)
    encoder, problem, doubt = encoded
    check_table_paths([out], data.graph.size)
    known = data.labels.among(len(data.labels.names))
    if encoder.terms and "scaling" not in chosen:  # the encoder has balanced its columns
        model.scaling = "none"
    if isinstance(model, AutoModel) and (limit := model.time_limit):  # reading counts against it
        model.time_limit = max(limit - sum(clock.seconds.values()), 0)
    recorder = Recorder(TITLES[method], model, pool_of(problem, known), _FRAMES) if report else None
    with progress(method, show_progress) as bar:
        if estimate or coverage or review or report or isinstance(model, AutoModel):
            watch = (lambda held: recorder.watch(bar, held is None, held)) if recorder else None
            held = fit_with_estimate(model, problem, known, bar, watch)
        else:
            held = None
            model.fit_nodes(problem, known, bar)
    if isinstance(model, AutoModel):
        model.time_limit = chosen.get("time_limit")
    if held and doubt:
        held = held.doubted(doubt)
    clock.lap("fit")

    names = data.facts["nodes"]
    options = replace(
        options,
        id=names["id"],
        label=names["label"],
        unknown=data.labels.unknown,
        id_as_text=ID_TEXT in encoder.roles,
    )
    conformity = held.conformity if held else np.empty(0)
    needs_edges = model.uses_graph and data.graph.adjacency.nnz > 0
    labeller = Labeller(
        method, model, encoder, data.labels.names, remembered(options), conformity, needs_edges
    )
    scores = model.label_distributions_
    summary = summarise(method, model, encoder.describe(), data, scores, notes, clock)
    summary.add_trust(model, held, data.labels.names, asked=estimate)
    run = Run(model, problem, known, held)
    result = Result(
        labeller, data, scores, summary, probabilities, coverage, conformity, inputs, run
    )
    if out:
        result.write(out)
    if save:
        result.save(save)
    if review:
        write_table(result.review, Path(review))
    if out or save or review:
        clock.lap("write")
    if recorder:
        from nodelabel.workflows.reporting import write_report

        given = {
            "nodes": nodes,
            "graph": graph,
            "edges": edges,
            "labels": labels,
            "label": label,
            **reading,
            "method": method,
            "settings": settings,
            "engine": engine,
            "seed": seed,
            "balance": balance,
            "time_limit": time_limit,
            "probabilities": probabilities,
            "coverage": coverage,
            "out": out or "labels.csv",
            "report": report,
        }
        write_report(Path(report), run, recorder, data, summary, as_command("predict", given))
        clock.lap("report")
    return result


def prepare(
    inputs: list[Any], options: ReadOptions, guess_id_text: bool, clock: Stopwatch
) -> tuple[Input, Encoded, list[str]]:
    """Read and encode the nodes, edges and labels. The last result is the notes for the summary."""
    with workspace() as space:
        data = read_input(space, inputs[0], inputs[1], inputs[2], options)
        clock.lap("read")
        encoded = fit_features(space, data, options, guess_id_text)
        clock.lap("encode")
    # The columns are encoded, and need not be held through the fit.
    return replace(data, columns=[]), encoded, space.notes
