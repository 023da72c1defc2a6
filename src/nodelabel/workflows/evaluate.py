"""Scores a method on a data set whose labels are known."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import classes_in, of_classes
from nodelabel.datasets import Dataset
from nodelabel.engines import create_engine
from nodelabel.errors import InputError
from nodelabel.models.fit import Step
from nodelabel.models.registry import METHODS, check_method, create_model
from nodelabel.workflows.progress import progress


def evaluate(
    dataset: Dataset,
    method: str,
    *,
    split: str | None = None,
    validation: str = "aside",
    seeds: int = 1,
    first_seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    curve: bool = False,
    show_progress: bool = False,
) -> dict[str, Any]:
    """Fit once for each seed, and return accuracy in percent, labels fitted and time.

    `validation` says what becomes of a split's validation labels: ``"aside"`` passes them as the
    model's `validation_mask`, ``"train"`` treats them as training labels, ``"none"`` drops them.
    With `curve`, each run also holds its accuracy after each iteration, which slows it.
    """
    if not split:
        split = dataset.default_split
    settings = {} if settings is None else settings
    check_method(method)
    engine = create_model(method, settings).engine
    device = create_engine(engine).device
    runs = [
        _run_once(
            dataset,
            method,
            seed=seed,
            split=split,
            validation=validation,
            settings=settings,
            curve=curve,
            show_progress=show_progress,
        )
        for seed in range(first_seed, first_seed + seeds)
    ]
    scores = [run["accuracy"] for run in runs]
    return {
        "dataset": dataset.name,
        "method": method,
        "split": split,
        "engine": engine,
        "device": device,
        "accuracy": float(np.mean(scores)),
        "spread": float(np.std(scores, ddof=1)) if seeds > 1 else None,
        **{key: runs[0][key] for key in ("labels_fitted", "labels_for_stopping", "nodes_scored")},
        "seconds": float(np.median([run["seconds"] for run in runs])),
        "runs": runs,
    }


def _run_once(
    dataset: Dataset,
    method: str,
    *,
    seed: int,
    split: str,
    validation: str,
    settings: Mapping[str, Any],
    curve: bool,
    show_progress: bool,
) -> dict[str, Any]:
    model = create_model(method, {"random_state": seed, **settings})
    train, held_out, test = dataset.split(split, seed)
    if not test.any():
        raise InputError(f"The split {split!r} of {dataset.name} leaves no node to score.")
    given = train if validation == "none" else train | held_out
    y = np.where(given, dataset.labels, -1)
    validation_mask = held_out if validation == "aside" else None
    target = of_classes(classes_in(y[given]))
    accuracies = []

    def accuracy(scores: np.ndarray) -> float:
        return 100 * float((target.decode(scores) == dataset.labels)[test].mean())

    def watch(step: Step) -> None:
        if curve:
            accuracies.append(accuracy(step.scores()))
        if bar:
            bar(step)

    start = time.perf_counter()
    with progress(f"{method}, seed {seed}", show_progress) as bar:
        nodes = Nodes.of(dataset.features, dataset.adjacency, len(y))
        fit = model.fit_nodes(nodes, Labels.of(y, target, validation_mask), watch)
    run = {
        "seed": seed,
        "accuracy": accuracy(model.probabilities(fit.scores, target)),
        "labels_fitted": model.n_fitted_,
        "labels_for_stopping": int(given.sum()) - model.n_fitted_,
        "nodes_scored": int(test.sum()),
        "iterations": model.n_iter_,
        "seconds": time.perf_counter() - start,
    }
    return run | {"curve": accuracies} if curve else run


def describe(result: Mapping[str, Any]) -> str:
    """The result of `evaluate` in words."""
    runs = result["runs"]
    lines = _curve_lines([run["curve"] for run in runs]) if "curve" in runs[0] else []
    spread = "" if result["spread"] is None else f" ± {result['spread']:.1f} over {len(runs)} seeds"
    labels = f"{result['labels_fitted']:,} fitted"
    if stopping := result["labels_for_stopping"]:
        labels += f", and {stopping:,} used only to stop early"
    timing = f"{result['seconds']:.3f} s a fit with {result['engine']} on {result['device']}"
    timing += " (median)" if len(runs) > 1 else ", loading the kernels included"
    lines += [
        f"{METHODS[result['method']].title} on {result['dataset']}, split {result['split']}",
        f"  accuracy  {result['accuracy']:.1f}%{spread}, on {result['nodes_scored']:,} nodes",
        f"  labels    {labels}",
        f"  time      {timing}",
    ]
    return "\n".join(lines)


def _curve_lines(curves: list[list[float]]) -> list[str]:
    lines = ["step  accuracy (mean of the runs that got this far)"]
    for step in range(max(map(len, curves))):
        reached = [curve[step] for curve in curves if step < len(curve)]
        lines.append(f"{step + 1:4}  {np.mean(reached):.1f}")
    return lines
