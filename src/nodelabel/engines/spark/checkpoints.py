"""Cuts the lineage of RDDs by writing them to storage that outlives an executor."""

import tempfile
import weakref
from collections.abc import Sequence
from typing import Any

from pyspark import RDD, SparkContext, StorageLevel

from nodelabel.engines.spark import internals

# Only Python reads a block. The system's page cache serves it as fast as the JVM's heap would, and
# cannot be exhausted.
LEVEL = StorageLevel.DISK_ONLY


class Checkpoints:
    """Uses the context's checkpoint folder or, where all runs on one machine, a temporary one."""

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self.possible = bool(context.getCheckpointDir()) or str(context.master).startswith("local")
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files: dict[str, weakref.ref[Any]] = {}

    def write(self, rdds: Sequence[RDD], owners: Sequence[Any]) -> list[RDD]:
        """Cached copies without lineage, of all RDDs that are still in use and have any.

        So nothing leads back to earlier checkpoints, and those whose owner has gone are deleted.
        """
        if not self.context.getCheckpointDir():
            self._folder = tempfile.TemporaryDirectory(prefix="nodelabel-")
            self.context.setCheckpointDir(self._folder.name)
        copies = [self.context.union([rdd]).persist(LEVEL) for rdd in rdds]
        for copy in copies:
            copy.checkpoint()
        internals.compute(self.context.union(copies))
        self._delete([path for path, owner in self._files.items() if not owner()])
        for copy, owner in zip(copies, owners, strict=True):
            self._files[str(copy.getCheckpointFile())] = weakref.ref(owner)
        return copies

    def close(self) -> None:
        self._delete(list(self._files))
        if self._folder:
            self.context.setCheckpointDir(None)  # type: ignore[arg-type]
            self._folder.cleanup()

    def _delete(self, paths: list[str]) -> None:
        for name in paths:
            system, path = internals.hadoop_path(self.context, name)
            system.delete(path, True)  # with all that is in it
            del self._files[name]
