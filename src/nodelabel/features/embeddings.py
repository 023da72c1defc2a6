"""Text columns as the vectors of a pretrained sentence model."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from nodelabel.errors import InputError
from nodelabel.features.model_files import DEFAULT_MODEL
from nodelabel.features.sentence_model import SentenceModel
from nodelabel.support import memory
from nodelabel.tables.columns import Column
from nodelabel.tables.table_data import TableData
from nodelabel.tables.workspace import Workspace

NO_TEXT = (
    "--embed needs a column of text in which some words recur, and there is none. If one was read "
    "as a category, pass --role COLUMN=text."
)
_BYTES_A_FEATURE = 28  # of a node, dense and then sparse, while the blocks are joined


@dataclass
class Embedder:
    """A run's sentence model, and the columns that it has embedded so far."""

    model: SentenceModel
    _columns: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)

    def vectors(self, space: Workspace, data: TableData, column: Column) -> np.ndarray:
        """A row for each node, which is 0 for an empty cell. Do not change it."""
        key = data.relation, column.text
        if key not in self._columns:
            needed = _BYTES_A_FEATURE * data.size * self.model.width
            memory.require(needed, f"Embedding {data.size:,} texts", "Leave out --embed")
            rows, cells = space.arrays(f"""select rowid, {column.text}::varchar as cell
                from {data.relation} where trim(cell) <> '' order by rowid""")
            places: dict[str, int] = {}  # of the distinct texts
            chosen = [places.setdefault(cell, len(places)) for cell in cells]
            distinct = self.model.embed(list(places), f"embedding {column.name!r}")
            self._columns[key] = np.zeros((data.size, self.model.width), np.float32)
            self._columns[key][rows] = distinct[chosen]
        return self._columns[key]


_EMBEDDERS: WeakKeyDictionary[Workspace, Embedder] = WeakKeyDictionary()


def open_embedder(
    space: Workspace, embed: Any, show_progress: bool = False, revision: str | None = None
) -> Embedder:
    """The one that all tables of this run share. Only the first call opens a model.

    `embed` is a name, a folder, or True for the default.
    """
    if space not in _EMBEDDERS:
        name = DEFAULT_MODEL if embed is True else str(embed)
        _EMBEDDERS[space] = Embedder(SentenceModel(name, revision, show_progress))
    return _EMBEDDERS[space]


@dataclass(frozen=True)
class Embedding:
    """Which model embeds which columns. A saved model holds this, and not the model's weights."""

    model: str
    revision: str | None
    fingerprint: str
    width: int
    columns: list[str]

    @classmethod
    def of(cls, model: SentenceModel, columns: list[str]) -> "Embedding":
        return cls(model.name, model.revision, model.fingerprint, model.width, columns)

    def open(self, space: Workspace, moved_to: Any = None, show_progress: bool = False) -> Embedder:
        """The model of training, from where it was then or from where it has moved to."""
        if moved_to and moved_to is not True:
            embedder = open_embedder(space, moved_to, show_progress)
        else:
            embedder = open_embedder(space, self.model, show_progress, self.revision)
        if embedder.model.fingerprint != self.fingerprint:
            raise InputError(
                f"The sentence model in {embedder.model.name} is not the one that was trained with "
                f"({self.model}, as it was then). Give --embed a folder with that one, or train "
                "again."
            )
        return embedder
