"""Keeps what is known of hubs, such as products, steady when a model meets other tables.

Their summaries come from the rows of many nodes. With twice the customers a product has twice the
orders, and with a handful it has next to none, and yet it is the same product.
"""

from typing import Any

import numpy as np

from nodelabel.core.hetero.graph import HeteroGraph
from nodelabel.core.hetero.records import NO_ROW
from nodelabel.models.paths.blocks import COUNT, MEASURE, Block

_HUB_ROWS = 10  # from which many nodes share a node
_MOST_REMEMBERED = 5000  # of a kind, the largest, which bounds the size of a model
_FEWER = 0.5  # of its rows in training; with fewer, a hub is better known from there


class Hubs:
    def __init__(self, graph: HeteroGraph) -> None:
        self._graph = graph
        self._rows = {kind.name: np.zeros(kind.size) for kind in graph.kinds[1:]}  # of each node
        for records in graph.tables.values():
            for link in records.links:
                if link.kind in self._rows:
                    counts = self._rows[link.kind]
                    counts += np.bincount(link.rows - NO_ROW, minlength=len(counts) + 1)[1:]
        self._trained: dict[Block, dict[str, np.ndarray]] = {}

    def remember(self, block: Block, values: np.ndarray) -> dict[str, np.ndarray] | None:
        """What `steadied` will need of a block, if it describes hubs by the rows round them."""
        path, source = block
        kind = self._start(block)
        rows = self._rows.get(kind)
        if rows is None or not (path or source.links) or rows @ rows <= _HUB_ROWS * rows.sum():
            return None
        largest = np.lexsort((self._keys(kind), -rows))[:_MOST_REMEMBERED]
        largest = largest[np.argsort(self._keys(kind)[largest])]
        return {
            "mean": _mean(values, rows),
            "keys": self._keys(kind)[largest],
            "rows": rows[largest],
            "values": values[largest],
        }

    def take_over(self, remembered: dict[Block, dict[str, Any]]) -> None:
        self._trained |= remembered

    def steadied(self, block: Block, values: np.ndarray) -> np.ndarray:
        """In place. Counts and sums get their old mean, and hubs with few rows their old values."""
        if (trained := self._trained.get(block)) is None:
            return values
        kind = self._start(block)
        rows, keys = self._rows[kind], self._keys(kind)
        if not block.path and block.source.what in (COUNT, MEASURE):
            values[values.any(1)] += trained["mean"] - _mean(values, rows)
        places = np.searchsorted(trained["keys"], keys).clip(max=len(trained["keys"]) - 1)
        shrunk = (trained["keys"][places] == keys) & (rows < _FEWER * trained["rows"][places])
        values[shrunk] = trained["values"][places[shrunk]]
        return values

    def _start(self, block: Block) -> str:
        path, source = block
        return (
            self._graph.kind_at(path[0].table, path[0].start) if path else source.kind(self._graph)
        )

    def _keys(self, kind: str) -> np.ndarray:
        """The values of a category keep their places."""
        records = self._graph.tables[kind]
        return np.asarray(records.nodes.keys if records.nodes else np.arange(records.size))


def _mean(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Over the hubs that have any value, each as often as it has rows."""
    weights = rows * values.any(1)
    return np.asarray(weights @ values / max(weights.sum(), 1), np.float32)
