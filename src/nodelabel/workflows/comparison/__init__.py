"""Trains several methods on the same labels, and shows what each learns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.nodes import Nodes
from nodelabel.datasets import Dataset, load_dataset
from nodelabel.engines import DEFAULT_ENGINE, SPARK, create_engine
from nodelabel.errors import InputError
from nodelabel.models.registry import METHODS, check_method, setting_names
from nodelabel.report import require_plotting
from nodelabel.report.colouring import Colouring
from nodelabel.report.command import as_command
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Pool, Recorder, Track, pool_of
from nodelabel.support.files import check_outputs, write_bytes
from nodelabel.support.settings import whole
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, given_sources
from nodelabel.trust.estimate import graph_effect
from nodelabel.trust.trained import Trained
from nodelabel.workflows.comparison.outcome import FILES, Comparison
from nodelabel.workflows.comparison.task import Task, named_task, own_task
from nodelabel.workflows.progress import progress
from nodelabel.workflows.stages import Recipe, prepare, train
from nodelabel.workflows.summary import Summary, summarise

# Puts a problem where the methods are to train on it, for the length of a block.
Placement = Callable[[Nodes, Labels], AbstractContextManager[tuple[NodeData, Labels]]]
_BASELINE = "mlp"  # which does without the graph
_NOT_IN_THE_COMMAND = ("distributed", "report", "show_progress")  # they change no picture


class _Entrant(NamedTuple):
    """How one method did."""

    track: Track
    probabilities: np.ndarray  # of the scored labels
    accuracy: float
    device: str


def compare(
    dataset: Dataset | str | Path | None = None,
    *,
    methods: Sequence[str] | str = ("mlp", "gcn", "ogc"),
    epochs: int | None = None,
    frames: int = 5,
    settings: Mapping[str, Any] | None = None,
    split: str | None = None,
    data_dir: Any = None,
    nodes: Any = None,
    edges: Any = None,
    graph: Any = None,
    labels: Any = None,
    tables: Any = None,
    engine: str = "numba",
    master: str | None = None,
    partitions: int | None = None,
    distributed: bool | None = None,
    seed: int = 0,
    out: Any = None,
    report: Any = None,
    show_progress: bool = True,
    **reading: Any,
) -> Comparison:
    """Train `methods` on the same labels, and map `frames` snapshots of each with t-SNE.

    Give a `dataset`, as for `nodelabel.datasets.load_dataset`, or your own tables as for
    `classify`. A data set's split says which labels are fitted and scored; of your own labels, a
    fifth is hidden and scored. Each of `settings` goes to the methods that have it.
    With `out`, the animation, grid, coordinates and report are written to that folder.
    The result displays in a notebook. With ``engine="spark"``, the graph is read here and the
    methods train on Spark, as `master`, `partitions` and `distributed` say.
    """
    arguments = dict(locals())
    require_plotting()
    clock, inputs = Stopwatch(), given_sources(nodes, edges, graph, labels, tables)
    whole(1, 100).check("frames", frames)
    recipes = _recipes(
        methods, {"engine": engine, "random_state": seed, **(settings or {})}, epochs
    )
    placement: Placement = _in_memory
    if engine == SPARK:
        from nodelabel.engines.spark.scatter import Scatter

        placement = Scatter(master, partitions, distributed)
    if (dataset is None) == all(source is None for source in inputs):
        raise InputError("Give either a data set or your own files (--nodes, --graph or --tables).")
    _check_outputs(out, report, inputs)

    if dataset is None:
        prepared = prepare(inputs, ReadOptions(**reading), clock, recipes, show_progress)
        task = own_task(prepared, seed)
    else:
        loaded = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, data_dir)
        task = named_task(loaded, split, seed)

    pool, entrants = pool_of(task.nodes, task.fitted), {}
    for method, recipe in recipes.items():
        entrants[method] = _enter(recipe, task, placement, pool, frames, show_progress)
        clock.lap(method)

    best = max(entrants, key=lambda method: entrants[method].accuracy)
    trained = _refit(recipes[best], task)
    scene = _scene(entrants, best, trained, task, pool)
    clock.lap("map")

    summary = _summary(entrants, best, trained, task, clock)
    summary.update(engine=engine, device=entrants[best].device)
    comparison = Comparison(summary, scene, trained, task, _command(arguments, list(recipes)))
    if out:
        comparison.write(out, report)
    elif report:
        write_bytes(Path(report), comparison.report.encode())
    return comparison


def _recipes(
    methods: Sequence[str] | str, settings: dict[str, Any], epochs: int | None
) -> dict[str, Recipe]:
    """By method, each with those of the settings that it has."""
    listed = methods.split(",") if isinstance(methods, str) else methods
    known = {}
    for method in [name.strip().lower() for name in listed] or [""]:
        check_method(method)
        known[method] = setting_names(method)
    if unused := [name for name in settings if not any(name in has for has in known.values())]:
        raise InputError(f"None of {', '.join(known)} has a setting {unused[0]!r}.")
    settings = settings if epochs is None else settings | {"epochs": epochs}
    return {
        method: Recipe(method, {name: settings[name] for name in settings.keys() & has})
        for method, has in known.items()
    }


def _in_memory(nodes: Nodes, labels: Labels) -> AbstractContextManager[tuple[NodeData, Labels]]:
    return nullcontext((nodes, labels))


def _check_outputs(folder: Any, report: Any, inputs: Given) -> None:
    paths = [report]
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths += [Path(folder, name) for name in (FILES[:-1] if report else FILES)]
    check_outputs(paths, inputs)


def _enter(
    recipe: Recipe,
    task: Task,
    placement: Placement,
    pool: Pool,
    frames: int,
    show_progress: bool,
) -> _Entrant:
    model, scored = recipe.model(task.scaled), task.scored
    recorder = Recorder(METHODS[recipe.method].title, model, pool, frames)
    with (
        placement(task.nodes, task.fitted) as (nodes, labels),
        progress(recipe.method, show_progress) as bar,
    ):
        device = create_engine(model.engine, nodes.place).device
        fit = model.fit_nodes(nodes, labels, recorder.watch(bar, frames=True, scored=scored))
        scores = nodes.place.collect(fit.scores)[scored.nodes]
    probabilities = model.probabilities(scores, scored.target)
    accuracy = scored.target.merits(probabilities, scored.values)["accuracy"]
    return _Entrant(recorder.track(fit), probabilities, accuracy, device)


def _refit(recipe: Recipe, task: Task) -> Trained:
    """In memory and with held-out labels, as the report needs it."""
    model = recipe.model(task.scaled)
    if model.engine == SPARK:
        model = model.on(DEFAULT_ENGINE)
        note = "Trained on Spark. The refits behind the report ran on the default engine."
        task.notes.append(note)
    return train(model, task.nodes, task.fitted)


def _scene(
    entrants: dict[str, _Entrant], best: str, trained: Trained, task: Task, pool: Pool
) -> Scene:
    classes, meaning, known = task.truth, "true class", task.data.labels
    if classes is None:
        classes = trained.probabilities.argmax(1)
        classes[known.rows] = known.values
        meaning = f"given label, or else {METHODS[best].title}'s prediction"
    tracks = [entrant.track for entrant in entrants.values()]
    return Scene.of(tracks, trained, pool.rows, Colouring.by_class(classes, known.names, meaning))


def _summary(
    entrants: dict[str, _Entrant], best: str, trained: Trained, task: Task, clock: Stopwatch
) -> Summary:
    tally = trained.target.tally(trained.probabilities, task.data.labels.given)
    summary = summarise(best, trained.model, task.columns, task.data, tally, task.notes, clock)
    summary["candidates"] = [
        {
            "name": METHODS[method].title,
            "accuracy": entrant.accuracy,
            "weight": None,
            "seconds": clock.seconds[method],
        }
        for method, entrant in entrants.items()
    ]
    summary["nodes_scored"] = task.scored.size
    others = [entrant for method, entrant in entrants.items() if method != _BASELINE]
    if _BASELINE in entrants and others:
        leader = max(others, key=lambda entrant: entrant.accuracy)
        without = entrants[_BASELINE].probabilities
        summary["graph_effect"] = graph_effect(leader.probabilities, without, task.scored)
    return summary


def _command(arguments: dict[str, Any], methods: list[str]) -> str:
    """The command line that repeats a call."""
    given = {name: value for name, value in arguments.items() if name not in _NOT_IN_THE_COMMAND}
    if isinstance(given["dataset"], Dataset):
        given["dataset"] = given["dataset"].name
    given.update(methods=",".join(methods), out=given["out"] or "comparison")
    return as_command("compare", given)
