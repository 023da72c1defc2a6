"""What one Spark task runs: a list of calls on the values of one block.

Values travel as pickles cut into pieces, so that the JVM never holds a large record.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from pyspark import TaskContext

from nodelabel.engines.cpu import CpuEngine
from nodelabel.kernels import threads

_PIECE = 1 << 20
# The block it is for; then the value's name, the block that sent it (or None), a number and bytes.
Record = tuple[int, tuple[int, int | None, int, bytes]]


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
    data = pickle.dumps(value, protocol=5)
    for start in range(0, len(data), _PIECE):
        yield block, (serial, sender, start, data[start : start + _PIECE])


def addressed(serial: int, sender: int, parcels: dict[int, Any]) -> Iterator[Record]:
    """Records for several blocks in turn, since Spark batches those that follow each other."""
    streams = (records(block, serial, sender, value) for block, value in parcels.items())
    return filter(None, chain.from_iterable(zip_longest(*streams)))


def _load(stream: Iterable[Record]) -> dict[int, Any]:
    """The values by name. What was exchanged is a dictionary by sender, in their order."""
    pieces = defaultdict(list)
    for _, (serial, sender, start, data) in stream:
        pieces[serial, sender].append((start, data))
    values: dict[int, Any] = defaultdict(dict)  # a block to which nothing was sent has {}
    for serial, sender in sorted(pieces):
        value = pickle.loads(b"".join(data for _, data in sorted(pieces.pop((serial, sender)))))
        if sender is None:
            values[serial] = value
        else:
            values[serial][sender] = value
    return values


class Program(NamedTuple):
    calls: list[Call]  # in the order in which the model made them, as some consume an argument
    outputs: list[int]
    alone: bool  # whether this is the job's only task, which may then use all cores

    def run(self, block: int, stream: Iterable[Record]) -> list[Any]:
        values, given = _load(stream), {Given.ENGINE: CpuEngine(), Given.BLOCK: block}
        uses = ((it, call.serial) for call in self.calls for it in call.arguments)
        last_use = {it.serial: serial for it, serial in uses if isinstance(it, Name)}
        spent = defaultdict(list)
        for name in last_use.keys() - self.outputs:
            spent[last_use[name]].append(name)

        def resolve(it: Any) -> Any:
            if isinstance(it, Name):
                return values[it.serial]
            return given[it] if isinstance(it, Given) else it

        task = TaskContext.get()
        threads.use_at_most(None if self.alone or not task else int(task.cpus()))
        for serial, function, arguments in self.calls:
            values[serial] = function(*map(resolve, arguments))
            for name in spent[serial]:
                del values[name]
        return [values[name] for name in self.outputs]

    def keep(self, block: int, stream: Iterable[Record]) -> Iterator[Record]:
        for name, value in zip(self.outputs, self.run(block, stream), strict=True):
            yield from records(block, name, None, value)

    def send(self, block: int, stream: Iterable[Record]) -> Iterator[Record]:
        return addressed(self.outputs[0], block, self.run(block, stream)[0])
