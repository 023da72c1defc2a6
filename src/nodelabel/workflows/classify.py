"""From a user's own tables to a label for every node."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nodelabel.core.coverage import check_coverage
from nodelabel.engines import create_engine
from nodelabel.models.registry import DEFAULT_METHOD, METHODS
from nodelabel.report import require_plotting
from nodelabel.report.command import as_command
from nodelabel.report.snapshots import Recorder, pool_of
from nodelabel.support.files import check_outputs
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, given_sources
from nodelabel.tables.writer import write_table
from nodelabel.trust.trained import Trained
from nodelabel.workflows.decision import Decision
from nodelabel.workflows.labeller import Labeller
from nodelabel.workflows.progress import progress
from nodelabel.workflows.result import Answer, Result, Wanted, check_table_paths
from nodelabel.workflows.stages import Prepared, Recipe, prepare, train
from nodelabel.workflows.summary import summarise

_FRAMES = 5  # of the report's map
_NOT_IN_THE_COMMAND = ("estimate", "save", "review", "show_progress")  # they change no report


def classify(
    nodes: Any = None,
    edges: Any = None,
    label: str | None = None,
    *,
    graph: Any = None,
    labels: Any = None,
    tables: Any = None,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    engine: str = "numba",
    seed: int = 0,
    balance: bool = False,
    positive: Any = None,
    top: int | None = None,
    precision: float | None = None,
    recall: float | None = None,
    effort: str | None = None,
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
) -> Result[Labeller]:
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
    tables : path, list of paths, dict of frames, or PyTorch Geometric HeteroData
        Tables that refer to each other, in place of all the above: files, a folder, a workbook, or
        a SQLite or DuckDB file. `label` is then ``"table.column"``.
    method : str
    settings : dict
        Parameters of the method's estimator.
    balance : bool
        Weight all classes equally.
    positive : str
        Of two classes, the one that the columns `score` and `rank` are for. Default: the rarer.
    top, precision, recall : int, float, float
        One of these sets who gets that class: so many nodes, or as many as give this precision or
        recall on held-out labels.
    effort : {"low", "normal", "high"}
        How much the automatic choice tries. Default: "normal".
    time_limit : float
        Seconds for the automatic choice, reading included.
    estimate : bool
        For other methods, False skips the fits on hidden labels that estimate and calibrate.
    coverage : float
        Add a column `plausible`, of labels among which this share of nodes has its true one. For a
        number, the share that lies between `low` and `high` (default: 0.9).
    probabilities : bool
        Add a column ``p_<class>`` for each class to the table.
    out, save, review, report : path
        Where to write the table, model, review list and HTML report. All are checked before
        training.
    **reading
        How to read the input: `task`, `id`, `ignore`, `roles`, `id_as_text`, `unknown`,
        `exact_labels`, `label_separator`, `links`, `node_type`, `edge_type`, `source`, `target`,
        `weight`, `header`, `encoding`, `delimiter`, `decimal`, `date_format`, `sheet`. And `embed`,
        to encode text with a pretrained sentence model: True, a name on the Hugging Face hub, or a
        folder.

    Examples
    --------
    >>> nodes = {"id": ["a", "b", "c", "d"], "team": ["red", None, None, "blue"]}
    >>> edges = {"from": ["a", "c"], "to": ["b", "d"]}
    >>> classify(nodes, edges, label="team").table["label"].tolist()
    ['red', 'red', 'blue', 'blue']
    """
    arguments = dict(locals())
    clock, options = Stopwatch(), ReadOptions(label=label, **reading)
    inputs, outputs = (
        given_sources(nodes, edges, graph, labels, tables),
        _Outputs(out, save, review, report),
    )
    recipe = Recipe.of(method, settings, engine, seed, balance, time_limit, effort)
    decision = Decision(positive, top, precision, recall)
    check_coverage(coverage)
    outputs.check(inputs)
    create_engine(recipe.settings["engine"])  # a missing one is reported before the files are read
    clock.lap("start")

    prepared = prepare(inputs, options, clock, [method], show_progress)
    check_table_paths([out], prepared.nodes.graph.size)

    data, notes, classes = prepared.data, prepared.notes, prepared.data.labels.names
    wanted = Wanted(probabilities, coverage)
    wanted.check(prepared.labels.target)
    decision = decision.suited_to(prepared.labels.target, prepared.labels.counts)
    decision.check_labels(classes, prepared.labels.counts)

    validate = bool(estimate or coverage or review or report or decision.needs_held_out)
    trained, recorder = _fit(recipe, prepared, validate, bool(report), show_progress, clock)

    labeller = replace(_labeller(method, trained, prepared, options), decision=decision)
    assurance = trained.model.assurance_
    answer = Answer.of(labeller, data, trained.probabilities, assurance, wanted, notes)
    summary = summarise(method, trained.model, prepared.columns, data, answer.tally, notes, clock)
    summary.add_trust(trained.fit, classes, answer.target)
    result = Result(labeller, data.ids, answer, summary, inputs, trained)

    outputs.write(result, clock)
    if recorder:
        from nodelabel.workflows.reporting import write_report  # which needs the plot extra

        command = _command(arguments)
        write_report(Path(report), trained, answer.target, recorder, data, summary, command)
        clock.lap("report")
    return result


class _Outputs(NamedTuple):
    """Paths, or None."""

    table: Any
    model: Any
    review: Any
    report: Any

    def check(self, inputs: Given) -> None:
        check_outputs(list(self), inputs)
        if self.report:
            require_plotting()
        check_table_paths([self.table, self.review])

    def write(self, result: Result[Labeller], clock: Stopwatch) -> None:
        """All but the report."""
        if self.table:
            result.write(self.table)
        if self.model:
            result.save(self.model)
        if self.review:
            write_table(result.review, Path(self.review))
        if self.table or self.model or self.review:
            clock.lap("write")


def _fit(
    recipe: Recipe,
    prepared: Prepared,
    validate: bool,
    record: bool,
    show_progress: bool,
    clock: Stopwatch,
) -> tuple[Trained, Recorder | None]:
    model, nodes, labels = recipe.model(prepared.scaled), prepared.nodes, prepared.labels
    recorder = None
    if record:
        recorder = Recorder(METHODS[recipe.method].title, model, pool_of(nodes, labels), _FRAMES)
    with progress(recipe.method, show_progress) as bar:
        trained = train(
            model,
            nodes,
            labels,
            validate=validate,
            doubt=prepared.doubt,
            bar=bar,
            recorder=recorder,
            seconds_spent=clock.total,
        )
    clock.lap("fit")
    return trained, recorder


def _labeller(method: str, trained: Trained, prepared: Prepared, options: ReadOptions) -> Labeller:
    data, found = prepared.data, prepared.data.facts["nodes"]
    options = replace(
        options,
        id=found["id"],
        label=found["label"],
        unknown=data.labels.unknown,
        label_separator=data.labels.separator,
    )
    has_edges = prepared.nodes.union.graph.has_edges
    labeller = Labeller.of(
        method, trained.model, prepared.encoder, prepared.labels.target, options, has_edges
    )
    return replace(labeller, linked=prepared.linked, layout=data.layout)


def _command(arguments: dict[str, Any]) -> str:
    """The command line that repeats a call."""
    given = {name: value for name, value in arguments.items() if name not in _NOT_IN_THE_COMMAND}
    return as_command("predict", given | {"out": given["out"] or "labels.csv"})
