"""The Spark engine: row blocks that run the default engine's kernels, and exchange neighbours."""
