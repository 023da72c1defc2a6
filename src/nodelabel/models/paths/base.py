"""What the models on paths share: the choice of their blocks, and scoring in parts."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index
from nodelabel.engines import DEFAULT_ENGINE, create_engine
from nodelabel.engines.base import Engine
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit, Request
from nodelabel.models.paths.blocks import LABELS, WORDS, Block
from nodelabel.models.paths.choice import Judge
from nodelabel.models.paths.plan import Plan, Widths, complexity
from nodelabel.models.paths.store import Store
from nodelabel.models.paths.votes import Votes, spread_width
from nodelabel.models.reduction import principal_basis

MOST_COLUMNS = 192  # beside words
_SIMPLE = 1  # a block of this complexity is kept though useless alone, as it may serve with others
_MOST_WORD_BLOCKS = 6
_MOST_DIRECTIONS, _FEWEST_DIRECTIONS, _WORD_FLOATS = 128, 16, 2**24  # of a block of words
_MOST_CLASSES, _FEWEST_CLASSES, _LABEL_FLOATS = 64, 8, 2**25  # whose labels are spread
MOST_LABELS = 100_000  # that a learner fits; all are spread
_LABELS_A_CLASS = 3  # with fewer, labelled nodes would seldom see their class, unlike the others
_SCORED_AT_A_TIME = 1 << 16


class Columns(NamedTuple):
    """For some nodes."""

    numbers: np.ndarray
    words: np.ndarray  # a block's row has length 1, or 0 where there are none


class PathModel(Model):
    """A learner on the columns, words and known labels that lie along paths of links.

    Paths are listed by their cost, and kept by their use on held-out labels. Each fit chooses
    with its own labels alone, so the choice cannot inflate an estimate.
    """

    reads_labels = spreads_labels = True
    saved = (*Model.saved, "blocks_", "bases_", "counted_", "frequencies_")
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
    def _predict(self, columns: Columns, width: int) -> np.ndarray: ...

    def view(self, nodes: NodeData) -> NodeData:
        return nodes

    def restore(self, state: dict[str, Any], conformity: np.ndarray | None = None) -> None:
        super().restore(state, conformity)
        self.blocks_ = list(map(Block.restore, self.blocks_))

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._choose_blocks(nodes, labels)
        sample = labels.sample(nodes.keys, MOST_LABELS)
        self._learn(self._columns(nodes, labels, sample.nodes), sample)
        self.n_iter_, self.n_fitted_ = 1, sample.size
        return Fit(self._scores(nodes, labels, request.rows))

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        return self._scores(nodes, labels, ALL)

    def _scores(self, nodes: NodeData, labels: Labels, rows: Index) -> np.ndarray:
        rows = np.arange(nodes.graph.size)[rows]
        parts = np.split(rows, range(_SCORED_AT_A_TIME, len(rows), _SCORED_AT_A_TIME))
        return np.concatenate(
            [self._predict(self._columns(nodes, labels, part), labels.width) for part in parts]
        )

    def _choose_blocks(self, nodes: NodeData, labels: Labels) -> None:
        store = _store(nodes)
        largest = max(kind.size for kind in store.graph.kinds)
        directions = int(np.clip(_WORD_FLOATS // largest, _FEWEST_DIRECTIONS, _MOST_DIRECTIONS))
        most = np.clip(_LABEL_FLOATS // (largest * spread_width(0)), _FEWEST_CLASSES, _MOST_CLASSES)
        commonest = np.argsort(-labels.frequencies, kind="stable")
        self.counted_ = np.array([0]) if labels.width == 2 else np.sort(commonest[:most])
        self.frequencies_ = labels.frequencies[self.counted_]

        def plan() -> list[Block]:
            found = Plan(store.graph, Widths(directions, spread_width(len(self.counted_))))
            return found.blocks() + found.loops()

        planned = nodes.shared(("paths' plan", len(self.counted_)), plan)
        for table in {source.table for _, source in planned if source.what == WORDS}:
            if table not in store.bases:
                store.bases[table] = _basis(store, table, directions, self.seed_)
        self.bases_ = store.bases
        if not self.reads_labels or labels.size < _LABELS_A_CLASS * labels.width:
            planned = [block for block in planned if block.source.what != LABELS]

        key = self._key(labels)
        judge = nodes.shared(("paths' judge", key), lambda: Judge(nodes.keys, labels))

        def use(block: Block) -> float:
            values = self._values(nodes, labels, block)[:, : _FEWEST_DIRECTIONS * 4]
            return nodes.shared(("use", key, block), lambda: judge.use(values))

        room, word_blocks, kept = MOST_COLUMNS, _MOST_WORD_BLOCKS, set()
        for block in sorted(planned, key=lambda block: (not _is_own(block), -use(block))):
            width = self._values(nodes, labels, block).shape[1]
            if use(block) <= 0 and complexity(block) > _SIMPLE:
                fits = False
            elif block.source.what == WORDS:
                word_blocks -= 1
                fits = word_blocks >= 0
            elif fits := width <= room:
                room -= width
            if fits:
                kept.add(block)
        self.blocks_ = [block for block in planned if block in kept]

    def _key(self, labels: Labels) -> Hashable:
        """Under which all models that have the same labels share what comes of them."""
        return hash(
            (labels.nodes.tobytes(), labels.values.tobytes(), self.counted_.tobytes())
        ), self.seed_

    def _values(self, nodes: NodeData, labels: Labels, block: Block) -> np.ndarray:
        store = _store(nodes)
        if block.source.what != LABELS:
            store.bases = self.bases_ | store.bases
            return store[block]

        def spread() -> np.ndarray:
            votes = Votes(nodes.keys, labels, self.counted_, self.frequencies_, self.seed_)
            return votes.along(store, block.path)

        return nodes.shared(("votes", self._key(labels), block), spread)

    def _columns(self, nodes: NodeData, labels: Labels, rows: np.ndarray) -> Columns:
        # A learner needs a column, even if it says nothing.
        numbers, words = (
            [np.zeros((len(rows), 1), np.float32)],
            [np.empty((len(rows), 0), np.float32)],
        )
        for block in self.blocks_:
            values = self._values(nodes, labels, block)[rows]
            if block.source.what == WORDS:
                lengths = np.sqrt(np.einsum("ij,ij->i", values, values)).clip(1e-12)
                words.append(values[:, : self.directions] / lengths[:, None])
            else:
                numbers.append(values)
        return Columns(np.hstack(numbers), np.hstack(words))


def _is_own(block: Block) -> bool:
    return not block.path and not block.source.links


def _store(nodes: NodeData) -> Store:
    if (graph := nodes.hetero) is None:
        raise InputError("This model needs the tables that it was trained on.")
    return nodes.shared("paths' store", lambda: Store(graph))


def _basis(store: Store, table: str, directions: int, seed: int) -> np.ndarray:
    nodes = store.graph.tables[table].nodes
    assert nodes is not None
    return principal_basis(create_engine(DEFAULT_ENGINE), nodes, nodes.features, directions, seed)
