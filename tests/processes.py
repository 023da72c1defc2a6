"""Runs Python in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def python(code, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    return done.stdout.split()
