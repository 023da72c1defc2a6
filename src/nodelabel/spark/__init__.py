"""OGC, GCN and MLP on Spark DataFrames, for graphs that are too large for one machine."""

from importlib.util import find_spec

from nodelabel.errors import InputError

if _missing := [name for name in ("pyspark", "pyarrow") if not find_spec(name)]:
    raise InputError(
        f"Spark needs {_missing[0]}, which is not installed. Install nodelabel with its 'spark' "
        f"extra: pip install '.[spark]' in its folder."
    )

from nodelabel.engines.spark.sessions import session
from nodelabel.spark.estimators import GCN, MLP, OGC, FittedModel, load

__all__ = ["GCN", "MLP", "OGC", "FittedModel", "load", "session"]
