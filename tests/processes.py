"""Runs Python in a process of its own."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path


def python(code, seconds=600, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=environment,
        capture_output=True,
        text=True,
        timeout=seconds,
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    return done.stdout.split()


def exit_status(code, seconds=120):
    """Forks the process from one that has imported the package, which saves a second."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nodelabel.workflows.classify"])
    process = context.Process(target=exec, args=(code, {}))
    process.start()
    process.join(seconds)
    status = process.exitcode
    process.kill()
    return status
