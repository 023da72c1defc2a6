"""How many threads the kernels take. tests/test_processes.py runs whole fits on several."""

import runpy
import sys

import numba
import numpy as np

from nodelabel.kernels import rowwise, threads
from nodelabel.support import cgroups


def test_a_cpu_quota_limits_the_threads_unless_the_user_names_a_count(monkeypatch):
    def count_at_import():
        return runpy.run_path(threads.__file__)["thread_count"]()

    monkeypatch.setattr(cgroups, "within_cpu_quota", lambda cores: min(cores, 3))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert count_at_import() == 3
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    assert count_at_import() == 64


def test_kernels_release_their_arguments():
    counters, x = np.zeros(4, np.int64), np.zeros((4, 4), np.float32)
    for _ in range(50):
        rowwise.combine((counters, True), 1.0, x, 1.0, x, x)
    assert max(sys.getrefcount(counters), sys.getrefcount(x)) < 9
