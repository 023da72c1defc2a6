"""What the models on paths share: their blocks, and scoring in parts."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index
from nodelabel.engines.base import Engine
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit, Request
from nodelabel.models.paths.blocks import LABELS, WORDS, Block
from nodelabel.models.paths.choice import Choice
from nodelabel.models.paths.plan import Widths, plan_blocks
from nodelabel.models.paths.store import Store
from nodelabel.models.paths.votes import Votes, spread_width

# The widths of a block of words, and of labels, shrink as the nodes grow in number.
_MOST_DIRECTIONS, _FEWEST_DIRECTIONS, _WORD_FLOATS = 128, 16, 2**24
_MOST_CLASSES, _FEWEST_CLASSES, _LABEL_FLOATS = 64, 8, 2**25
MOST_LABELS = 100_000  # that a learner fits; all are spread
_LABELS_A_CLASS = 3  # with fewer, labelled nodes would seldom see their class, unlike the others
_SCORED_AT_A_TIME = 1 << 12  # nodes, whose columns stay in the cache


class Columns(NamedTuple):
    """For some nodes."""

    numbers: np.ndarray
    words: np.ndarray  # a block's row has length 1, or 0 where there are none


class PathModel(Model):
    """A learner on the columns, words and known labels that lie along paths of links.

    Paths are listed by their cost, and kept by their use on held-out labels. Each fit chooses
    with its own labels alone, so the choice cannot inflate an estimate. It runs in memory.
    """

    reads_labels = spreads_labels = True
    saved = (*Model.saved, "blocks_", "fitted_", "counted_", "frequencies_")
    directions: ClassVar[int] = _MOST_DIRECTIONS  # of a block of words, that the learner takes

    blocks_: list[Block]

    def __init__(
        self,
        *,
        class_weight: str | None = None,
        scaling: str = "none",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    @abstractmethod
    def _learn(self, columns: Columns, labels: Labels) -> None:
        """From the columns of the labelled nodes."""

    @abstractmethod
    def _predict(self, columns: Columns, labels: Labels) -> np.ndarray:
        """The scores, for the target of these labels."""

    def view(self, nodes: NodeData) -> NodeData:
        return nodes

    def restore(self, state: dict[str, Any], assurance: Assurance | None = None) -> None:
        super().restore(state, assurance)
        self.blocks_ = list(map(Block.restore, self.blocks_))

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._choose_blocks(nodes, labels)
        sample = labels.sample(nodes.keys, MOST_LABELS)
        values = self._values(nodes, labels, self.blocks_)
        self._learn(self._columns(values, nodes, sample.nodes), sample)
        self.n_iter_, self.n_fitted_ = 1, sample.size
        return Fit(self._scores(nodes, labels, request.rows))

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        _store(nodes).take_over(self.fitted_)
        return self._scores(nodes, labels, ALL)

    def _scores(self, nodes: NodeData, labels: Labels, rows: Index) -> np.ndarray:
        values = self._values(nodes, labels, self.blocks_)
        starts = range(0, nodes.graph.size if rows is ALL else max(len(rows), 1), _SCORED_AT_A_TIME)
        parts: list[Index] = [slice(start, start + _SCORED_AT_A_TIME) for start in starts]
        if rows is not ALL:
            parts = [rows[part] for part in parts]
        scores = [self._predict(self._columns(values, nodes, part), labels) for part in parts]
        return np.concatenate(scores)

    def _choose_blocks(self, nodes: NodeData, labels: Labels) -> None:
        store = _store(nodes)
        largest = max(kind.size for kind in store.graph.kinds)
        directions = int(np.clip(_WORD_FLOATS // largest, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS))
        most = np.clip(_LABEL_FLOATS // (largest * spread_width(0)), _FEWEST_CLASSES, _MOST_CLASSES)
        self.counted_ = labels.target.commonest(labels.frequencies, most)
        self.frequencies_ = labels.frequencies[self.counted_]

        def plan() -> list[Block]:
            return plan_blocks(store.graph, Widths(directions, spread_width(len(self.counted_))))

        def choose() -> tuple[list[Block], list[Block]]:
            """With labels, and without."""
            planned = nodes.shared(("paths' plan", len(self.counted_)), plan)
            free = [block for block in planned if block.source.what != LABELS]
            if labels.given < _LABELS_A_CLASS * labels.rivals:
                planned = free
            if not planned:
                return [], []
            store.fit_words(planned, directions, self.seed_)
            choice = Choice(self._values(nodes, labels, planned), nodes.keys, labels)
            return choice.among(planned), choice.among(free)

        with_labels, without = nodes.shared(("paths' choice", self._key(labels)), choose)
        self.blocks_ = with_labels if self.reads_labels else without
        self.fitted_ = store.fitted(self.blocks_)

    def _key(self, labels: Labels) -> Hashable:
        """Under which all models that have the same labels share what comes of them."""
        return labels.fingerprint, self.counted_.tobytes(), self.frequencies_.tobytes(), self.seed_

    def _values(
        self, nodes: NodeData, labels: Labels, blocks: list[Block]
    ) -> dict[Block, np.ndarray]:
        store = _store(nodes)
        spread: dict[Block, np.ndarray] = {}
        if loops := [block for block in blocks if block.source.what == LABELS]:
            spread = nodes.shared(("votes", self._key(labels)), dict)
        if missing := [block for block in loops if block not in spread]:
            votes = Votes(nodes.keys, labels, self.counted_, self.frequencies_, self.seed_)
            spread |= {block: votes.along(store, block.path) for block in missing}
        return {block: spread[block] if block in spread else store[block] for block in blocks}

    def _columns(self, values: dict[Block, np.ndarray], nodes: NodeData, rows: Index) -> Columns:
        count = len(nodes.keys[rows])
        numbers = [np.zeros((count, 1), np.float32)]  # as a learner needs at least one
        words = [np.empty((count, 0), np.float32)]
        for block, of_all in values.items():
            own = of_all[rows]
            if block.source.what == WORDS:
                lengths = np.sqrt(np.einsum("ij,ij->i", own, own)).clip(1e-12)
                words.append(own[:, : self.directions] / lengths[:, None])
            else:
                numbers.append(own)
        return Columns(np.hstack(numbers), np.hstack(words))


def _store(nodes: NodeData) -> Store:
    if (graph := nodes.hetero) is None:
        raise InputError("This model needs the tables that it was trained on.")
    return nodes.shared("paths' store", lambda: Store(graph))
