"""Starting Spark."""

import subprocess
import sys

import pytest
from pyspark.sql import SparkSession

import nodelabel
import nodelabel.spark
from nodelabel import InputError
from nodelabel.support import cgroups


def test_missing_java_is_named(here, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(here))
    command = (
        "-m",
        "nodelabel",
        "predict",
        "--nodes",
        "n.csv",
        "--out",
        "o.csv",
        "--engine",
        "spark",
    )
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "Spark needs Java 17" in done.stderr


def test_a_local_session_keeps_to_the_cpu_quota(monkeypatch):
    def refuse(_, master):
        raise InputError(master)

    monkeypatch.setattr(SparkSession.Builder, "master", refuse)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr(cgroups, "within_cpu_quota", lambda cores: min(cores, 3))
    with pytest.raises(InputError, match=r"^local\[3\]$"):
        nodelabel.spark.session()
