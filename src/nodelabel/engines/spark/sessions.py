"""Starts Spark, and turns what fails in its tasks back into the errors that were raised there."""

import atexit
import logging
import os
import re
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession

from nodelabel.engines.spark import internals
from nodelabel.engines.spark.blocks import Cluster
from nodelabel.errors import InputError
from nodelabel.support import cgroups, memory
from nodelabel.support.signals import cleaning_up_on_stop, postponing_stop

_LOOPBACK = "127.0.0.1"
_CANCELLING_SECONDS = 8  # Spark gives a Python task two before it kills its worker
_POLLING_SECONDS = 0.2  # the count of running tasks lags behind the scheduler
_BUFFER_BYTES = 1 << 20  # between the JVM and Python, as large as a record
_JVM_MEMORY_PART = 4  # the JVM gets one part in so many, as the Python workers hold the data
_LEAST_JVM_MEGABYTES = 1024  # Spark's own default
_MOST_QUOTED = 300  # letters of each of Spark's messages, which may quote a whole record


def _is_not_an_interrupt(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], KeyboardInterrupt))


@contextmanager
def _quietly() -> Iterator[None]:
    logging.root.addFilter(_is_not_an_interrupt)  # Py4J logs one with its traceback
    try:
        with warnings.catch_warnings():  # only Arrow passes between Spark and Python here
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            yield
    finally:
        logging.root.removeFilter(_is_not_an_interrupt)


@_quietly()
def session(master: str | None = None) -> SparkSession:
    """The running session, or a new one: on `master`, as spark-submit says, or else local.

    A local one listens on loopback only, and has no web page.
    """
    if running := SparkSession.getActiveSession():
        if master and master != running.sparkContext.master:
            raise InputError(
                f"Spark is already running on {running.sparkContext.master}, not on {master}."
            )
        return running
    builder = SparkSession.builder.appName("nodelabel")
    if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit has started and configured the JVM
        return (builder.master(master) if master else builder).getOrCreate()

    _require_java()
    if not master:
        master = _local_master()
    settings = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("SPARK_LOCAL_HOSTNAME", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= _local_settings(master)
    try:
        with postponing_stop():  # a JVM that is abandoned as it starts never ends
            spark = builder.master(master).config(map=dict(settings)).getOrCreate()
            atexit.register(spark.stop)  # or its workers would lose the JVM, and complain
    except (Py4JJavaError, PySparkException) as error:
        cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
        raise InputError(
            f"Spark did not start on {master} (it needs Java 17 or later): {cause}"
        ) from error
    return spark


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=f"{home}{os.sep}bin" if home else None):
        where = f"JAVA_HOME={home} holds none" if home else "there is none on the PATH"
        raise InputError(
            f"Spark needs Java 17 or later, and {where}. Install one, such as OpenJDK 17, or set "
            f"JAVA_HOME to its folder."
        )


def _local_settings(master: str) -> dict[str, str]:
    settings = {
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.driver.host": _LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.python.unix.domain.socket.enabled": str(os.name == "posix").lower(),
        "spark.shuffle.compress": "false",
        "spark.buffer.size": str(_BUFFER_BYTES),
    }
    if not master.startswith("local-cluster"):  # the driver's JVM is then the executor too
        megabytes = memory.available() // _JVM_MEMORY_PART // 2**20
        settings["spark.driver.memory"] = f"{max(megabytes, _LEAST_JVM_MEGABYTES)}m"
    return settings


def _local_master() -> str:
    cores = os.cpu_count() or 1
    allowed = cgroups.within_cpu_quota(cores)
    return f"local[{allowed}]" if allowed < cores else "local[*]"


@contextmanager
def working_on(spark: Any) -> Iterator[Cluster]:
    """A cluster for one job, whose caches and checkpoints are released at its end."""
    if not isinstance(spark, SparkSession) or type(spark).__module__.startswith("pyspark.sql.conn"):
        raise InputError("nodelabel needs a classic Spark session: Spark Connect has no RDDs.")
    cluster = Cluster(spark.sparkContext)
    with cleaning_up_on_stop():
        try:
            with _quietly(), explaining_errors():
                yield cluster
        except KeyboardInterrupt:
            cancel_jobs(spark)
            raise
        finally:
            cluster.close()


def cancel_jobs(spark: SparkSession) -> None:
    """Also wait for their tasks, which would write to folders that are about to be removed."""
    spark.sparkContext.cancelAllJobs()
    deadline = time.monotonic() + _CANCELLING_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_POLLING_SECONDS)
        if not internals.running_tasks(spark.sparkContext):
            break


@contextmanager
def explaining_errors() -> Iterator[None]:
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        if message := _explain(error):
            raise InputError(message) from error
        raise


def _explain(error: Exception) -> str | None:
    text = str(error)
    if ours := re.search(
        r"nodelabel\.errors\.InputError: (.*?)( SQLSTATE: \w+)?$", text, re.MULTILINE
    ):
        return ours[1]
    if missing := re.search(r"ModuleNotFoundError: (.*)", text):
        return (
            f"On Spark's executors: {missing[1]}. Install nodelabel with its 'spark' extra there, "
            f"and let PYSPARK_PYTHON name that Python."
        )
    if "OutOfMemoryError" in text:
        return "Spark ran out of memory. Use more partitions, or give its executors more memory."
    if files := re.findall(r"\[(?:FAILED_READ_FILE|MALFORMED_)[\w.]*\] (.*)", text):
        first, last = files[0][:_MOST_QUOTED], files[-1][:_MOST_QUOTED]
        return f"Spark could not read its input: {first} {last}"
    return text.splitlines()[0] if isinstance(error, AnalysisException) else None
