"""What one Spark task runs: a list of calls on the values of one block.

Values travel as pickles cut into pieces, so that the JVM never holds a large record.
"""

import gc
import math
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cache
from itertools import accumulate, chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
from pyspark import TaskContext

from nodelabel.engines.numba.engine import CpuEngine
from nodelabel.kernels import threads
from nodelabel.support.buffers import allocate

_PIECE = 1 << 20  # bytes in a record
_ALIGNMENT = 64  # arrays start at a multiple of this, a cache line, as the kernels prefer
# The block it is for; then the value's name, the block that sent it (or None), the value's size,
# and the place and bytes of this piece.
Record = tuple[int, tuple[int, int | None, int, int, bytes]]


class Given(Enum):
    """Arguments that the task fills in."""

    ENGINE = "a default engine"
    BLOCK = "the block's number"


class Name(NamedTuple):
    """An argument that is an input of the task, or the result of an earlier call."""

    serial: int


class Call(NamedTuple):
    serial: int
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def records(block: int, serial: int, sender: int | None, value: Any) -> Iterator[Record]:
    """A pickle, and after it the arrays' own memory, which is thus never copied whole."""
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    parts = [memoryview(pickle.dumps((outline, list(map(len, views))))), *views]
    *starts, size = _starts(map(len, parts))
    for start, part in zip(starts, parts, strict=True):
        for offset in range(0, len(part), _PIECE):
            piece = bytes(part[offset : offset + _PIECE])
            yield block, (serial, sender, size, start + offset, piece)


def _starts(sizes: Iterable[int]) -> list[int]:
    """Where parts of these sizes start when they follow each other, and where they end."""
    rounded_up = (math.ceil(size / _ALIGNMENT) * _ALIGNMENT for size in sizes)
    return list(accumulate(rounded_up, initial=0))


def _restored(memory: memoryview) -> Any:
    outline, sizes = pickle.loads(memory)
    *starts, end = _starts(sizes)
    arrays = memory[len(memory) - end :]
    buffers = [arrays[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    return pickle.loads(outline, buffers=buffers)


def addressed(serial: int, sender: int, parcels: dict[int, Any]) -> Iterator[Record]:
    """Records for several blocks in turn, since Spark batches those that follow each other."""
    streams = (records(block, serial, sender, value) for block, value in parcels.items())
    return filter(None, chain.from_iterable(zip_longest(*streams)))


def _load(stream: Iterable[Record]) -> dict[int, Any]:
    """The values by name. What was exchanged is a dictionary by sender, in their order."""
    held: dict[tuple[int, Any], memoryview] = {}
    for _, (serial, sender, size, start, data) in stream:
        if (serial, sender) not in held:
            held[serial, sender] = allocate((size,), np.uint8).data
        held[serial, sender][start : start + len(data)] = data
    values: dict[int, Any] = defaultdict(dict)  # a block to which nothing was sent has {}
    for serial, sender in sorted(held):
        value = _restored(held.pop((serial, sender)))
        if sender is None:
            values[serial] = value
        else:
            values[serial][sender] = value
    return values


@cache
def _freeze_imports(modules: int) -> None:
    """Spark collects garbage after each task, and walking the libraries outlasts a small one.

    The number of `modules` is only the cache's key, so that this runs again after new imports.
    """
    gc.collect()
    gc.freeze()


class Program(NamedTuple):
    calls: list[Call]  # in the order in which the model made them, as some consume an argument
    outputs: list[int]
    alone: bool  # whether this is the job's only task, which may then use all cores

    def run(self, block: int, stream: Iterable[Record]) -> list[Any]:
        _freeze_imports(len(sys.modules))
        values = _load(stream)
        given = {Given.ENGINE: CpuEngine(), Given.BLOCK: block}
        spent = self._spent_after_each_call()

        def resolve(argument: Any) -> Any:
            if isinstance(argument, Name):
                return values[argument.serial]
            return given[argument] if isinstance(argument, Given) else argument

        task = TaskContext.get()
        threads.use_at_most(None if self.alone or not task else int(task.cpus()))
        for serial, function, arguments in self.calls:
            values[serial] = function(*map(resolve, arguments))
            for name in spent[serial]:
                del values[name]
        return [values[name] for name in self.outputs]

    def _spent_after_each_call(self) -> dict[int, list[int]]:
        """By a call's serial, the values that no later call or output needs."""
        last_use = {}
        for call in self.calls:
            for argument in call.arguments:
                if isinstance(argument, Name):
                    last_use[argument.serial] = call.serial
        spent = defaultdict(list)
        for name in last_use.keys() - self.outputs:
            spent[last_use[name]].append(name)
        return spent

    def keep(self, block: int, stream: Iterable[Record]) -> Iterator[Record]:
        for name, value in zip(self.outputs, self.run(block, stream), strict=True):
            yield from records(block, name, None, value)

    def send(self, block: int, stream: Iterable[Record]) -> Iterator[Record]:
        return addressed(self.outputs[0], block, self.run(block, stream)[0])
