"""Accuracy of the automatic choice, and the honesty of what it says about itself.

python benchmarks/accuracy.py few|many|most|uniform|shuffled|public|review --data-dir DIR

DIR holds the suite's .npz graphs. `few` and `many` use their five stored masks, `most` takes a
graph's own training and validation labels or else 80% at random, `uniform` draws
100 labels, `shuffled` permutes the labels of `few`, and `public` is the Planetoid split.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
from measure import header, print_machine, row, timed
from sklearn.metrics import roc_auc_score

from nodelabel.auto.model import AutoModel
from nodelabel.core.labels import Labels
from nodelabel.core.metrics import calibration_error
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.datasets import npz
from nodelabel.trust.doubts import suspects
from nodelabel.trust.estimate import estimate as estimate_from
from nodelabel.trust.review import all_held_out, suggestions
from nodelabel.workflows.evaluate import evaluate
from nodelabel.workflows.stages import train


def fit(data, known, truth=None, seed=0):
    truth, rows = data.labels if truth is None else truth, np.flatnonzero(known)
    nodes = Nodes.of(data.features, data.adjacency, len(truth))
    labels = Labels(rows, truth[rows], Multiclass(np.arange(truth.max() + 1)))
    return train(AutoModel(random_state=seed), nodes, labels)


def measure(data, kind, seed):
    random, truth = np.random.default_rng(seed), data.labels
    if kind == "uniform":
        known = np.isin(np.arange(len(truth)), random.choice(len(truth), 100, replace=False))
    else:
        known = data.split("many" if kind == "many" else "few", seed).train
    if kind == "shuffled":
        truth = truth.copy()
        truth[known] = random.permutation(truth[known])
    start = time.perf_counter()
    trained = fit(data, known, truth, seed)
    seconds, held_out = time.perf_counter() - start, trained.fit.held_out
    estimate = estimate_from(held_out)
    probabilities, truth = trained.probabilities[~known], truth[~known]
    right = probabilities.argmax(1) == truth
    if estimate is None:  # its interval counts as missed, and its other figures as unknown
        estimate = {"accuracy": np.nan, "commonest_class": np.nan, "interval": (np.nan, np.nan)}
    low, high = estimate["interval"]
    covered = held_out.sets(probabilities, 0.9)[np.arange(len(truth)), truth]
    return {
        "Labels": known.sum(),
        "Accuracy %": 100 * right.mean(),
        "Withheld %": 100 * np.isnan(low),
        "Estimate %": 100 * estimate["accuracy"],
        "Its error": 100 * abs(estimate["accuracy"] - right.mean()),
        "Interval holds %": 100 * (low <= right.mean() <= high),
        "Commonest class %": 100 * estimate["commonest_class"],
        "Calibration error %": 100 * calibration_error(probabilities.max(1), right),
        "90% sets cover": 100 * covered.mean(),
        "Seconds": seconds,
    }


def suite(graphs, kind, runs):
    means = []
    for name, path in graphs.items():
        data = npz.read(path)
        results = [measure(data, kind, seed) for seed in range(runs)]
        if not means:
            header("Graph", *results[0])
        means.append(np.nanmean([list(result.values()) for result in results], 0))
        row(name, *(f"{value:,.2f}" for value in means[-1]))
    row("mean", *(f"{value:,.2f}" for value in np.nanmean(means, 0)))


def public(graphs, runs):
    header("Graph", "Method", "Labels fitted", "Test accuracy %")
    for name in ("cora", "citeseer", "pubmed"):
        data = npz.read(graphs[name])
        for method, validation in (
            ("auto", "train"),
            ("ogc", "aside"),
            ("auto", "none"),
            ("gcn", "none"),
        ):
            result = evaluate(data, method, validation=validation, seeds=runs)
            row(
                name,
                method,
                result["labels_fitted"],
                f"{result['accuracy']:.1f} ± {result['spread']:.1f}",
            )


def most(graphs, runs):
    """As in the published figures: ROC AUC for two classes, and else accuracy."""
    header("Graph", "Labels fitted", "Test score %", "Seconds")
    for name in ("photo", "coauthor_cs", "chameleon", "minesweeper", "tolokers"):
        data, found = npz.read(graphs[name]), []
        for seed in range(runs):
            known = np.random.default_rng(seed).random(len(data.labels)) < 0.8
            if own := data.splits.keys() - {"few", "many"}:
                known = ~data.split(min(own), seed).test
            seconds, trained = timed(partial(fit, data, known, seed=seed), 0)
            chances, truth = trained.probabilities[~known], data.labels[~known]
            score = np.mean(chances.argmax(1) == truth)
            if chances.shape[1] == 2:
                score = roc_auc_score(truth, chances[:, 1])
            found.append((known.sum(), 100 * score, seconds))
        labels, score, seconds = np.mean(found, 0)
        row(name, f"{labels:,.0f}", f"{score:.1f}", f"{seconds:.0f}")


def flipped_found(data, seed):
    random, known, given = (
        np.random.default_rng(seed),
        data.split("many", seed).train,
        data.labels.copy(),
    )
    flipped = random.choice(np.flatnonzero(known), round(0.05 * known.sum()), replace=False)
    given[flipped] = (given[flipped] + random.integers(1, given.max() + 1, len(flipped))) % (
        given.max() + 1
    )
    trained = fit(data, known, given, seed)
    top = trained.labels.nodes[suspects(*all_held_out(trained))[: len(flipped)]]
    return 100 * np.isin(flipped, top).mean()


def after_five_rounds(data, seed, suggested):
    random, known = np.random.default_rng(seed), np.zeros(len(data.labels), bool)
    for label in np.unique(data.labels):
        known[random.choice(np.flatnonzero(data.labels == label), 3, replace=False)] = True
    for _ in range(5):
        if suggested:
            known[[node for node, _ in suggestions(fit(data, known, seed=seed), 20)]] = True
        else:
            known[random.choice(np.flatnonzero(~known), 20, replace=False)] = True
    predicted = fit(data, known, seed=seed).probabilities.argmax(1)
    return 100 * (predicted == data.labels)[~known].mean()


def review(graphs, runs):
    header(
        "Graph", "Top suspects that are flipped %", "100 suggested labels %", "100 random labels %"
    )
    for name in ("cora", "photo", "lastfm"):
        data = npz.read(graphs[name])
        found = [
            (
                flipped_found(data, seed),
                after_five_rounds(data, seed, True),
                after_five_rounds(data, seed, False),
            )
            for seed in range(runs)
        ]
        row(name, *(f"{value:.1f}" for value in np.mean(found, 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    others = {"most": most, "public": public, "review": review}
    parser.add_argument("kind", choices=("few", "many", "uniform", "shuffled", *others))
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    graphs = {path.stem: path for path in sorted(options.data_dir.rglob("*.npz"))}
    print_machine()
    if options.kind in others:
        others[options.kind](graphs, options.runs)
    else:
        suite(graphs, options.kind, options.runs)
