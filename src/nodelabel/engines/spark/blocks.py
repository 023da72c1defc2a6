"""Values that are spread over a cluster in blocks, and computed only when something needs them.

Calls on `Spread` values pile up until a result goes to the driver or to other blocks, and then run
as one task a block. What the caller still holds at that point is kept in Spark's cache, for as long
as it is held. All RDDs share a partitioner, so their union sets block beside block with no shuffle.
"""

import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
from pyspark import RDD, SparkContext

from nodelabel.engines.spark import internals
from nodelabel.engines.spark.checkpoints import LEVEL, Checkpoints
from nodelabel.engines.spark.program import Call, Name, Program, Record, records
from nodelabel.support.settings import one_of, whole

PARTITIONS = whole(1, 65_535) | one_of(None)  # a block's number travels in 16 bits
MOST_DEPTH = 24  # RDDs in a row, before a checkpoint cuts their lineage
_MOST_PENDING = 50_000  # calls in one task
_SHUFFLES_A_SWEEP = 8  # before the JVM collects garbage, which bounds the stale files on disk
_FEW_BLOCKS = 32  # whose terms of a sum can all go to the driver at once


def _own_number(block: int) -> int:
    return block


def _itself(value: Any) -> Any:
    return value


def _keyed_by_block(block: int, outputs: Iterable[Iterator[Any]]) -> Iterator[tuple[int, Any]]:
    items = next(iter(outputs))  # the task has one output
    return ((block, item) for item in items)


class _Stored:
    """An RDD that holds one or more values."""

    def __init__(self, rdd: RDD, sources: Iterable["_Stored"]) -> None:
        self.rdd = rdd
        self.sources = list(sources)  # they stay cached until this one is computed
        self.depth: int = 1 + max((source.depth for source in self.sources), default=0)


class _Node:
    """One call in the graph of pending work. Its `handle` tells whether the caller holds it."""

    __slots__ = ("arguments", "blocks", "function", "handle", "serial", "stored")

    def __init__(self, serial: int, blocks: int, function: Any, arguments: Sequence[Any]) -> None:
        self.serial = serial
        self.blocks = blocks
        self.function = function
        self.arguments = tuple(
            argument.node if isinstance(argument, Spread) else argument for argument in arguments
        )
        self.stored: _Stored | None = None
        self.handle: Callable[[], Spread | None] = lambda: None


class Spread:
    """A value for each block. Arrays can be indexed, inverted and measured as if they were one."""

    __slots__ = ("__weakref__", "cluster", "node", "whole")

    def __init__(self, cluster: "Cluster", node: _Node) -> None:
        self.cluster = cluster
        self.node = node
        self.whole: Spread | None = None

    @property
    def blocks(self) -> int:
        return self.node.blocks

    def __getitem__(self, index: Any) -> "Spread":
        return self.cluster.map(operator.getitem, self, index)

    def __invert__(self) -> "Spread":
        return self.cluster.map(operator.invert, self)

    def __len__(self) -> int:
        return int(self.cluster.sum(len, self))

    def __bool__(self) -> bool:
        return True

    __iter__ = None


class SpreadMatrix(Spread):
    """With the `shape` and the stored `size` of the whole."""

    __slots__ = ("shape", "size")

    def __init__(self, blocks: Spread, shape: tuple[int, int], size: int) -> None:
        super().__init__(blocks.cluster, blocks.node)
        self.whole = blocks
        self.shape = shape
        self.size = size


class Cluster:
    """The `Place` that plans work on one Spark context. `close` releases all it has stored."""

    in_memory = False

    def __init__(self, context: SparkContext) -> None:
        self.context = context
        self.checkpoints = Checkpoints(context)
        self._serials = count()
        self._shuffles = 0  # since the last sweep
        self._pending = 0  # calls since the last plan
        self._stored: dict[weakref.ref[_Stored], RDD] = {}
        self._singles: weakref.WeakSet[Spread] = weakref.WeakSet()

    def map(self, function: Callable[..., Any], *arguments: Any) -> Spread:
        """Call it on each block. Arguments that are not spread are the same for all."""
        spread = self.view(function, *arguments)
        spread.node.handle = weakref.ref(spread)
        if spread.blocks == 1:
            self._singles.add(spread)
        return spread

    def view(self, function: Callable[..., Any], *arguments: Any) -> Spread:
        """As `map`, for a result that costs less to compute again than to keep."""
        (blocks,) = {argument.blocks for argument in arguments if isinstance(argument, Spread)}
        self._pending += 1
        return Spread(self, _Node(next(self._serials), blocks, function, arguments))

    def part(self, whole: Spread, function: Callable[..., Any], *arguments: Any) -> Spread:
        """A view that holds `whole`, which is thus computed once for all its parts."""
        spread = self.view(function, whole, *arguments)
        spread.whole = whole
        return spread

    def scatter(self, values: Sequence[Any]) -> Spread:
        """One block for each of the driver's values."""

        def make(serial: int) -> RDD:
            pieces: list[Record] = []
            for block, value in enumerate(values):
                pieces += records(block, serial, None, value)
            return self.context.parallelize(pieces, len(values))

        return self.receive(make, len(values))

    def receive(self, make: Callable[[int], RDD], blocks: int) -> Spread:
        """Shuffle the records that `make` gives for a name."""
        node = _Node(next(self._serials), blocks, function=None, arguments=())
        node.stored = self._shuffled(make(node.serial), blocks, ())
        return Spread(self, node)

    def exchange(self, function: Callable[..., Any], *arguments: Any, blocks: int = 0) -> Spread:
        """`function` gives parcels by addressee. Each block gets its parcels by sender."""
        spread = self.view(function, *arguments)
        node = spread.node
        program, sources = self._plan(node)
        node.arguments = ()
        if blocks:
            node.blocks = blocks
        sent = self._beside(sources).mapPartitionsWithIndex(program.send)
        node.stored = self._shuffled(sent, node.blocks, sources)
        return spread

    def gather(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Each block's result, on the driver."""
        return list(self._act(RDD.collect, function, arguments))

    def collect(self, array: Spread) -> np.ndarray:
        return np.concatenate(self.gather(np.asarray, array))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        def total(rdd: RDD) -> Any:
            if rdd.getNumPartitions() > _FEW_BLOCKS:  # their terms could crowd the driver
                return rdd.treeReduce(operator.add)
            return reduce(operator.add, rdd.collect())

        return self._act(total, function, arguments)

    def one_by_one(self, spread: Spread) -> Iterator[Any]:
        """The blocks' values, of which the driver holds one or two at a time."""
        return iter(self._act(RDD.toLocalIterator, _itself, [spread]))

    def park(self, function: Callable[..., Iterator[Any]], *arguments: Any) -> RDD:
        """The items that it yields, in shuffle files, which outlive `close` and go with the RDD."""

        def shuffled(rdd: RDD) -> RDD:
            keyed = rdd.mapPartitionsWithIndex(_keyed_by_block)
            parked = keyed.partitionBy(rdd.getNumPartitions(), _own_number)
            internals.compute(parked)
            return parked.values()

        return self._act(shuffled, function, arguments)

    def pace(self) -> None:
        """Call between steps: a long run on a single block is cut into tasks of bounded length."""
        if self._pending > _MOST_PENDING and (held := next(iter(self._singles), None)):
            self.gather(id, held)

    def forget_depth(self) -> None:
        """What exists now is the input, whose lineage does not grow."""
        for stored in self._alive():
            stored.depth = 0

    def close(self) -> None:
        for rdd in self._stored.values():
            rdd.unpersist()
        self._stored.clear()
        self.checkpoints.close()

    def _alive(self) -> list[_Stored]:
        """What is stored and still in use."""
        return [stored for reference in self._stored if (stored := reference())]

    def _act(self, action: Callable[[RDD], Any], function: Any, arguments: Sequence[Any]) -> Any:
        program, sources = self._plan(self.view(function, *arguments).node)
        result = action(self._beside(sources).mapPartitionsWithIndex(program.run))
        while sources:
            stored = sources.pop()
            sources += stored.sources
            stored.sources = []
        self._tidy()
        return result

    def _plan(self, target: _Node) -> tuple[Program, list[_Stored]]:
        """Keep what is still held among the things that `target` needs, and plan the rest."""
        self._pending = 0
        if target.blocks == 1:  # in one task, as each would otherwise repeat their shared past
            groups = [[spread.node for spread in self._singles]]
            self._singles.clear()
        else:
            pending, _ = _trace([target])
            groups = [[node] for node in pending if node.handle()]
        for group in filter(None, groups):
            program, sources = _program(group)
            rdd = self._beside(sources).mapPartitionsWithIndex(
                program.keep, preservesPartitioning=True
            )
            stored = self._register(rdd.persist(LEVEL), sources)
            for node in group:
                node.stored = stored
                node.arguments = ()
        return _program([target])

    def _beside(self, sources: list[_Stored]) -> RDD:
        rdds = [source.rdd for source in sources]
        return self.context.union(rdds) if len(rdds) > 1 else rdds[0]

    def _shuffled(self, sent: "RDD[Record]", blocks: int, sources: Iterable[_Stored]) -> _Stored:
        rdd = sent.partitionBy(blocks, _own_number)
        internals.mark_as_plain(rdd)
        self._shuffles += 1
        return self._register(rdd, sources)

    def _register(self, rdd: RDD, sources: Iterable[_Stored]) -> _Stored:
        stored = _Stored(rdd, sources)
        self._stored[weakref.ref(stored)] = rdd
        return stored

    def _tidy(self) -> None:
        deep = [stored for stored in self._alive() if stored.depth]
        if any(stored.depth > MOST_DEPTH for stored in deep) and self.checkpoints.possible:
            copies = self.checkpoints.write([stored.rdd for stored in deep], owners=deep)
            for stored, copy in zip(deep, copies, strict=True):
                stored.rdd.unpersist()
                stored.rdd = self._stored[weakref.ref(stored)] = copy
                stored.depth = 0
                stored.sources = []
        for gone in [reference for reference in self._stored if not reference()]:
            self._stored.pop(gone).unpersist()
        if self._shuffles >= _SHUFFLES_A_SWEEP:  # Spark deletes a shuffle's files only after a GC
            self._shuffles = 0
            internals.java(self.context).System.gc()


def _trace(targets: list[_Node]) -> tuple[list[_Node], list[_Stored]]:
    """The calls that lead to `targets`, in their order, and the RDDs that those start from."""
    seen = {node.serial: node for node in targets}
    waiting = list(targets)
    while waiting:
        for argument in waiting.pop().arguments:
            if isinstance(argument, _Node) and argument.serial not in seen:
                seen[argument.serial] = argument
                waiting.append(argument)
    nodes = [seen[serial] for serial in sorted(seen)]
    sources = dict.fromkeys(node.stored for node in nodes if node.stored)
    return [node for node in nodes if not node.stored], list(sources)


def _program(targets: list[_Node]) -> tuple[Program, list[_Stored]]:
    nodes, sources = _trace(targets)
    calls = [Call(node.serial, node.function, tuple(map(_named, node.arguments))) for node in nodes]
    outputs = [node.serial for node in targets]
    return Program(calls, outputs, alone=targets[0].blocks == 1), sources


def _named(argument: Any) -> Any:
    return Name(argument.serial) if isinstance(argument, _Node) else argument
