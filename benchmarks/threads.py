"""Times warm fits with the engine's spinning helper threads, with a plain pool, and alone.

python benchmarks/threads.py --data-dir DIR
"""

import argparse
import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from measure import header, print_machine, row, timed

from nodelabel import GCN, OGC
from nodelabel.datasets import load_dataset
from nodelabel.kernels import threads

GRAPHS = ("cora", "citeseer", "pubmed", "photo", "coauthor_cs", "facebook")
ROUNDS = 3  # of taking turns, so that a slow spell of the machine hits all three alike


class PlainTeam(threads._Team):
    """Hands the same parts to threads that sleep between jobs."""

    def __init__(self):
        super().__init__()
        self.pool = ThreadPoolExecutor(max(self.size - 1, 1))

    def run(self, function, parts, arguments):
        counters = np.zeros(4, np.int64)
        counters[threads._PARTS] = parts
        helpers = [
            self.pool.submit(function, (counters, False), *arguments)
            for _ in range(min(self.size, parts) - 1)
        ]
        function((counters, True), *arguments)
        for helper in helpers:
            if not helper.cancel():  # one that has not woken yet need not be waited for
                helper.result()


def seconds_by_team(fit, teams):
    fit()
    seconds = defaultdict(list)
    for _ in range(ROUNDS):
        for name, team in teams.items():
            threads._team = team
            seconds[name].append(timed(fit, 0.3)[0])
    return {name: statistics.median(times) for name, times in seconds.items()}


def main(folder):
    teams = {"spinning": threads._Team(), "plain": PlainTeam(), "alone": threads._Team()}
    teams["alone"].size = 1
    header("Graph", "Labels", "Method", "Spinning, s", "A plain pool takes", "One thread takes")
    ratios = []
    for name in GRAPHS:
        data = load_dataset(next(folder.rglob(f"{name}.npz")))
        for split in ("few", "many"):
            y = np.where(data.split(split).train, data.labels, -1)
            for model in (GCN(), OGC(max_iter=22, tolerance=0)):
                fit = partial(model.fit, data.features, y, data.adjacency)
                spinning, *others = seconds_by_team(fit, teams).values()
                ratios.append([seconds / spinning for seconds in others])
                cells = (f"{ratio:.2f}×" for ratio in ratios[-1])
                row(name, f"{(y >= 0).sum():,}", type(model).__name__, f"{spinning:.3f}", *cells)
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    row("geometric mean", "", "", "", *(f"{mean:.2f}×" for mean in means))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    print_machine()
    main(parser.parse_args().data_dir)
