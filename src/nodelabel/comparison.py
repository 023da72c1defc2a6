"""Trains several methods on the same labels, and shows what each learns."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nodelabel.datasets import Dataset, load_dataset
from nodelabel.errors import InputError
from nodelabel.files import check_outputs, write_bytes
from nodelabel.folds import Folds
from nodelabel.methods import TITLES, create_model
from nodelabel.models.base import Model
from nodelabel.models.settings import whole
from nodelabel.pipeline import prepare
from nodelabel.problem import Labels, Nodes
from nodelabel.progress import progress
from nodelabel.report import require_plotting
from nodelabel.report.command import as_command
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Recorder, pool_of
from nodelabel.review import Run, review_table
from nodelabel.summary import Stopwatch, Summary, summarise
from nodelabel.tables.labels import KnownLabels
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import MATRIX, Input, given_sources
from nodelabel.tables.writer import write_table
from nodelabel.trust import graph_effect
from nodelabel.validation import fit_with_estimate

_FILES = ("animation.gif", "grid.png", "coordinates.csv", "report.html")


class _Task(NamedTuple):
    data: Input
    nodes: Nodes
    fitted: Labels
    scored: Labels
    truth: np.ndarray | None  # every node's class, where a data set gives them
    columns: list[dict[str, Any]]
    scaled: bool  # whether the features are to be left as they are
    notes: list[str]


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
    engine: str = "numba",
    master: str | None = None,
    partitions: int | None = None,
    distributed: bool | None = None,
    seed: int = 0,
    out: Any = None,
    report: Any = None,
    show_progress: bool = True,
    **reading: Any,
) -> "Comparison":
    """Train `methods` on the same labels, and map `frames` snapshots of each with t-SNE.

    Give a `dataset`, as for `nodelabel.datasets.load_dataset`, or your own tables as for
    `classify`. A data set's split says which labels are fitted and scored; of your own labels, a
    fifth is hidden and scored. Each of `settings` goes to the methods that have it.
    With `out`, the animation, grid, coordinates and report are written to that folder.
    The result displays in a notebook. With ``engine="spark"``, the graph is read here and the
    methods train on Spark, as `master`, `partitions` and `distributed` say.
    """
    require_plotting()
    clock, inputs = Stopwatch(), given_sources(nodes, edges, graph, labels)
    methods = list(
        dict.fromkeys(
            it.strip().lower()
            for it in (methods.split(",") if isinstance(methods, str) else methods)
        )
    )
    whole(1, 100).check("frames", frames)
    chosen = {"engine": engine, "random_state": seed, **(settings or {})}
    models = _models(methods, chosen, epochs)
    place: Any = _in_memory
    if engine == "spark":
        from nodelabel.spark.jobs import placement

        place = placement(methods, master, partitions, distributed)
    if (dataset is None) == all(source is None for source in inputs):
        raise InputError("Give either a data set or your own files (--nodes, --graph or --labels).")
    if out:
        Path(out).mkdir(parents=True, exist_ok=True)
    check_outputs(
        [*(Path(out, name) for name in _FILES[: 3 if report else 4] if out), report], inputs
    )

    if dataset is None:
        task = _own_task(inputs, ReadOptions(**reading), seed, clock)
    else:
        task = _named_task(
            dataset if isinstance(dataset, Dataset) else load_dataset(dataset, data_dir),
            split,
            seed,
        )
    pool, tracks, right, seconds = pool_of(task.nodes, task.fitted), [], {}, {}
    for method, model in models.items():
        if task.scaled and "scaling" not in chosen:
            model.scaling = "none"
        recorder = Recorder(TITLES[method], model, pool, frames)
        with (
            place(task.nodes, task.fitted) as (where, known),
            progress(method, show_progress) as bar,
        ):
            model.fit_nodes(where, known, recorder.watch(bar, True, task.scored))
        tracks.append(recorder.track())
        right[method] = model.label_distributions_[task.scored.nodes].argmax(1) == task.scored.codes
        clock.lap(method)
        seconds[method] = clock.seconds[method]

    best = max(methods, key=lambda method: right[method].mean())
    if engine == "spark":
        models[best].engine = "numba"
        task.notes.append(
            "Trained on Spark. The refits behind the report ran on the default engine."
        )
    run = Run(
        models[best],
        task.nodes,
        task.fitted,
        fit_with_estimate(models[best], task.nodes, task.fitted),
    )
    classes, meaning = task.truth, "true class"
    if classes is None:
        classes, meaning = (
            run.model.label_distributions_.argmax(1),
            f"given label, or else {TITLES[best]}'s prediction",
        )
        classes[task.data.labels.rows] = task.data.labels.codes
    scene = Scene.of(
        tracks, task.nodes, task.fitted, pool, classes, meaning, task.data.labels.names, seed
    )
    clock.lap("map")

    summary = summarise(
        best, run.model, task.columns, task.data, run.model.label_distributions_, task.notes, clock
    )
    summary["candidates"] = [
        {
            "name": TITLES[it],
            "accuracy": float(right[it].mean()),
            "weight": None,
            "seconds": seconds[it],
        }
        for it in methods
    ]
    summary["engine"] = engine
    summary["nodes_scored"] = len(task.scored.nodes)
    if "mlp" in methods and len(methods) > 1:
        others = max((right[it] for it in methods if it != "mlp"), key=np.mean)
        summary["graph_effect"] = graph_effect(others, right["mlp"])
    given = {
        "dataset": dataset.name if isinstance(dataset, Dataset) else dataset,
        "data_dir": data_dir,
        "split": split,
        "nodes": nodes,
        "edges": edges,
        "graph": graph,
        "labels": labels,
        **reading,
        "methods": ",".join(methods),
        "epochs": epochs,
        "frames": frames,
        "settings": settings,
        "engine": engine,
        "master": master,
        "partitions": partitions,
        "seed": seed,
        "out": out or "comparison",
    }
    comparison = Comparison(summary, scene, run, task, as_command("compare", given))
    if out:
        comparison.write(out, report)
    elif report:
        write_bytes(Path(report), comparison.report.encode())
    return comparison


def _in_memory(nodes: Nodes, labels: Labels) -> AbstractContextManager[tuple[Nodes, Labels]]:
    return nullcontext((nodes, labels))


def _models(methods: list[str], settings: dict[str, Any], epochs: int | None) -> dict[str, Model]:
    known = {method: create_model(method, {}).settings for method in methods or [""]}
    if unused := [name for name in settings if not any(name in it for it in known.values())]:
        raise InputError(f"None of {', '.join(methods)} has a setting {unused[0]!r}.")
    settings = settings if epochs is None else settings | {"epochs": epochs}
    return {
        it: create_model(it, {name: settings[name] for name in settings.keys() & known[it]})
        for it in methods
    }


def _own_task(inputs: list[Any], options: ReadOptions, seed: int, clock: Stopwatch) -> _Task:
    data, encoder, nodes, notes = prepare(inputs, options, False, clock)
    known = data.labels.among(len(data.labels.names))
    hidden = (Folds.of(nodes, known, 5, seed).numbers == 0) & known.spare
    if not hidden.any():
        raise InputError(
            "There are too few labels to hide some and score the methods. Label five nodes of a "
            "class."
        )
    notes.append(
        f"{hidden.sum():,} of the {len(hidden):,} labels were hidden, to score the methods on."
    )
    return _Task(
        data,
        nodes,
        known.subset(~hidden),
        known.subset(hidden),
        None,
        encoder.describe(),
        bool(encoder.terms),
        notes,
    )


def _named_task(dataset: Dataset, split: str | None, seed: int) -> _Task:
    truth, split = dataset.labels, split or dataset.default_split
    train, _, test = dataset.split(split, seed)
    if len(np.unique(truth[train])) < 2 or not test.any():
        raise InputError(
            f"The split {split!r} of {dataset.name} needs two classes to fit and a node to score."
        )
    nodes, count = Nodes.of(dataset.features, dataset.adjacency, len(truth)), int(truth.max()) + 1
    names, ids = (
        (np.arange(size) if given is None else given).astype(str).astype(object)
        for given, size in ((dataset.class_names, count), (dataset.ids, len(truth)))
    )
    fitted, scored = (Labels(np.flatnonzero(mask), truth[mask], count) for mask in (train, test))
    facts = {
        "nodes": {"name": dataset.name, "rows": len(truth), "id": None, "label": None},
        "edges": None,
    }
    known = KnownLabels(fitted.nodes, fitted.codes, names.tolist(), [])
    data = Input(ids, nodes.keys, nodes.graph, known, [], "", len(truth), facts)
    columns = [{"name": MATRIX, "role": "list", "features": nodes.features.shape[1]}] * (
        not nodes.featureless
    )
    notes = [f"The split {split!r} chose the labels to fit and the nodes to score."]
    if (train & test).any():
        notes.append("The nodes scored include those whose labels were fitted.")
    return _Task(data, nodes, fitted, scored, truth, columns, False, notes)


@dataclass
class Comparison:
    """The outcome of `compare`. The pictures and the report are drawn on first use."""

    summary: Summary
    _scene: Scene
    _run: Run
    _task: _Task
    _command: str

    @property
    def accuracies(self) -> dict[str, float]:
        return {row["name"]: row["accuracy"] for row in self.summary["candidates"]}

    @cached_property
    def coordinates(self) -> pd.DataFrame:
        """A row for each method, snapshot and node on the map."""
        scene, names = self._scene, np.array([*self._scene.names, None], object)
        nodes = {
            "id": self._task.data.ids[scene.rows],
            "label": names[scene.classes],
            "known": scene.fitted,
        }
        parts = [
            pd.DataFrame(
                {"method": track.name, "step": step, **nodes, "x": places[:, 0], "y": places[:, 1]}
            )
            for track in scene.tracks
            for step, places in zip(track.steps, track.places.round(5), strict=True)
        ]
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def grid(self) -> bytes:
        """A PNG of methods × snapshots."""
        from nodelabel.report.figures import grid

        return grid(self._scene, self._caption())

    @cached_property
    def animation(self) -> bytes:
        """A GIF."""
        from nodelabel.report.figures import animation

        return animation(self._scene, self._caption())

    @cached_property
    def report(self) -> str:
        """One HTML page."""
        from nodelabel.report.page import Evidence, render

        run, task = self._run, self._task
        source = f"{TITLES[self.summary['method']]} on the {len(task.scored.nodes):,} nodes scored."
        evidence = Evidence(
            task.scored, run.model.label_distributions_[task.scored.nodes], source, self._caption()
        )
        review = review_table(run, task.data.ids, self._scene.names, thorough=False)
        return render(
            self._answer(),
            self.summary,
            self._scene,
            run,
            task.data.ids,
            review,
            evidence,
            self._command,
        )

    def write(self, folder: Any, report: Any = None) -> None:
        """Write animation.gif, grid.png, coordinates.csv and, unless told its path, report.html."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        animation, grid, coordinates, page = (Path(folder, name) for name in _FILES)
        write_bytes(animation, self.animation)
        write_bytes(grid, self.grid)
        write_table(self.coordinates, coordinates)
        write_bytes(Path(report or page), self.report.encode())

    def _caption(self) -> str:
        fitted, scored = len(self._task.fitted.nodes), len(self._task.scored.nodes)
        return f"Accuracy on {scored:,} nodes, with {fitted:,} labels fitted."

    def _answer(self) -> list[str]:
        scores = ", ".join(f"{name} {accuracy:.1%}" for name, accuracy in self.accuracies.items())
        title = (
            f"Labelled {self.summary['nodes']:,} nodes of "
            f"{Path(self.summary['read']['nodes']['name']).name} with {', '.join(self.accuracies)}."
        )
        return [title, f"{self._caption()[:-1]}: {scores}.", *self.summary.graph_verdict()]

    def __repr__(self) -> str:
        return "\n".join([*self._answer(), *self.summary["notes"]])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in self._answer())
        picture = base64.b64encode(self.animation).decode()
        return (
            f'<div class="tex2jax_ignore">{lines}<img alt="t-SNE through training" '
            f'src="data:image/gif;base64,{picture}"></div>'
        )
