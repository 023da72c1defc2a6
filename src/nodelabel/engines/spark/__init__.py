"""The Spark engine: row blocks that run the default engine's kernels, and exchange neighbours."""

from importlib.util import find_spec

from nodelabel.errors import InputError

if _missing := [name for name in ("pyspark", "pyarrow") if not find_spec(name)]:
    raise InputError(
        f"Spark needs {_missing[0]}, which is not installed. Install nodelabel with its 'spark' "
        f"extra: pip install '.[spark]' in its folder."
    )
