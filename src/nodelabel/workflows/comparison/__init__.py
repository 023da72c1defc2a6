"""Trains several methods on the same labels, and shows what each learns."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.datasets import Dataset, load_dataset
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.registry import TITLES, create_model
from nodelabel.report import require_plotting
from nodelabel.report.command import as_command
from nodelabel.report.scene import Scene
from nodelabel.report.snapshots import Recorder, pool_of
from nodelabel.support.files import check_outputs, write_bytes
from nodelabel.support.settings import whole
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import given_sources
from nodelabel.trust.metrics import graph_effect
from nodelabel.trust.review import Run
from nodelabel.trust.validation import fit_with_estimate
from nodelabel.workflows.comparison.outcome import FILES, Comparison
from nodelabel.workflows.comparison.task import named_task, own_task
from nodelabel.workflows.progress import progress
from nodelabel.workflows.summary import Stopwatch, summarise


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
) -> Comparison:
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
        [*(Path(out, name) for name in FILES[: 3 if report else 4] if out), report], inputs
    )

    if dataset is None:
        task = own_task(inputs, ReadOptions(**reading), seed, clock)
    else:
        task = named_task(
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
            device = where.engine(model.engine).device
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
    summary.update(engine=engine, device=device)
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
