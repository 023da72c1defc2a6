"""OGC, GCN and MLP on Spark DataFrames, for graphs that are too large for one machine."""

from nodelabel.engines.spark.sessions import session
from nodelabel.spark.estimators import GCN, MLP, OGC, FittedModel, load

__all__ = ["GCN", "MLP", "OGC", "FittedModel", "load", "session"]
