"""Runs one measurement in a process of its own, so that its peak memory is its own."""

import multiprocessing
import os
import platform
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def isolated(function, *arguments):
    """The function's result, and the peak memory of its process in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    result = function(*arguments)
    return result, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def timed(function, budget=1.5):
    """The median seconds of as many calls as fit in the budget (1 to 15), and the last result."""
    times = []
    while not times or (sum(times) < budget and len(times) < 15):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def estimator(method, **settings):
    """The scikit-learn estimator for a `--method`."""
    import nodelabel

    names = {
        "auto": "AutoClassifier",
        "resnet": "ResNet",
        "linear": "SmoothedLinear",
        "propagation": "LabelPropagation",
    }
    return getattr(nodelabel, names.get(method, method.upper()))(**settings)


def print_machine():
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores\n")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")
