"""Every use of PySpark's private members, so that a new release of it has one file to check."""

from typing import Any

from pyspark import RDD, SparkContext
from pyspark.sql import DataFrame


def java(context: SparkContext) -> Any:
    """The packages of the driver's JVM."""
    return context._jvm


def hadoop_configuration(context: SparkContext) -> Any:
    return context._jsc.hadoopConfiguration()


def hadoop_path(context: SparkContext, url: str) -> tuple[Any, Any]:
    """Its file system and itself."""
    path = java(context).org.apache.hadoop.fs.Path(url)
    return path.getFileSystem(hadoop_configuration(context)), path


def running_tasks(context: SparkContext) -> int:
    executors = context._jsc.sc().statusTracker().getExecutorInfos()
    return sum(executor.numRunningTasks() for executor in executors)


def compute(rdd: RDD) -> None:
    """Run its job within the JVM, where `RDD.count` would pass every record through Python."""
    rdd._jrdd.count()


def mark_as_plain(rdd: RDD) -> None:
    """Say that a shuffled RDD has the context's serialiser, which reads alike.

    Unless told so, a union would pickle everything again.
    """
    rdd._jrdd_deserializer = rdd.context.serializer


def rdd_of_pickles(context: SparkContext, frame: DataFrame) -> RDD:
    """From a frame with one column of pickled lists of records.

    `DataFrame.rdd` would have the JVM pickle these pickles again, which takes far longer.
    """
    binary = java(context).org.apache.spark.sql.Encoders.BINARY()
    return RDD(getattr(frame._jdf, "as")(binary).javaRDD(), context, context.serializer)
