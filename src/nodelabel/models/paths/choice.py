"""Chooses blocks by how well their columns predict labels that were held out."""

from collections.abc import Iterable, Mapping

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.models.paths.blocks import SIMPLE, WORDS, Block

MOST_COLUMNS = 192  # beside words
_MOST_WORD_BLOCKS = 6
_SIMPLE_COLUMNS = MOST_COLUMNS // 3  # kept though useless alone, as they may serve with others
_ROUNDS, _RATE = 16, 0.7  # of boosting, in which each round names the block that adds most

_MOST_LABELS, _MOST_CLASSES = 3000, 16
_JUDGED_COLUMNS = 32  # of a block: its leading directions, or its commonest values
_MOST_BINS, _LABELS_A_BIN = 8, 20  # of a column: each should have some labels of the rarer classes
_PRIOR_LABELS = 10  # at the mean, in each bin
_BEST_COLUMNS = 2  # of a block, which stand for it, so that a wide one has no advantage


class Choice:
    """Each label is held out in turn, and predicted by the others in its bin of a column."""

    def __init__(
        self, values: Mapping[Block, np.ndarray], keys: np.ndarray, labels: Labels
    ) -> None:
        labels = _class_by_class(labels, keys)
        columns = labels.target.commonest(labels.frequencies, _MOST_CLASSES)
        truth = labels.target.matrix(labels.values, columns)
        self._truth = truth - truth.mean(0)
        self._widths = {block: own.shape[1] for block, own in values.items()}
        judged = [own[labels.nodes, :_JUDGED_COLUMNS] for own in values.values()]
        self._owners = np.repeat(np.arange(len(judged)), [own.shape[1] for own in judged])
        count = int(np.clip(labels.size // _LABELS_A_BIN, 2, _MOST_BINS))
        self._bins = _binned(np.hstack(judged), count)  # labels × columns, numbered across all
        entries = np.ones(self._bins.size, np.float32), self._bins.ravel()
        bounds = np.arange(labels.size + 1) * len(self._owners)
        shape = labels.size, 2 * count * len(self._owners)
        self._members = sp.csr_array((*entries, bounds), shape).T
        self._sizes = self._members @ np.ones(labels.size, np.float32)
        gains, _ = self._gains(self._truth)
        by_block = np.split(gains, np.flatnonzero(np.diff(self._owners)) + 1)
        self._uses = {
            block: float(np.sort(own)[-_BEST_COLUMNS:].sum())
            for block, own in zip(values, by_block, strict=True)
        }

    def among(self, offered: list[Block]) -> list[Block]:
        """The nodes' own blocks; those that add to each other; the simple; then the most useful.

        The most useful alone would all be copies of the one strongest sign.
        """
        uses = self._uses
        ranked = sorted(offered, key=lambda block: -uses[block])
        own = [block for block in offered if not (block.path or block.source.links)]
        simple = [block for block in ranked if block.complexity <= SIMPLE]
        simple = self._fitting(sorted(simple, key=lambda block: block.complexity), _SIMPLE_COLUMNS)
        # A part of a table must beat the whole, or it is only the same with more noise.
        useful = [
            block
            for block in ranked
            if uses[block] > 0 and uses[block] >= uses.get(block.unsplit(), 0)
        ]
        wanted = dict.fromkeys([*own, *self._complementary(offered), *simple, *useful])
        kept = set(self._fitting(wanted, MOST_COLUMNS))
        return [block for block in offered if block in kept]

    def _fitting(self, blocks: Iterable[Block], columns: int) -> list[Block]:
        """The first for which there is room."""
        kept, word_blocks = [], _MOST_WORD_BLOCKS
        for block in blocks:
            if block.source.what == WORDS and word_blocks:
                word_blocks -= 1
                kept.append(block)
            elif block.source.what != WORDS and self._widths[block] <= columns:
                columns -= self._widths[block]
                kept.append(block)
        return kept

    def _complementary(self, offered: list[Block]) -> list[Block]:
        """Those that best explain what the ones before them leave."""
        blocks, allowed = list(self._uses), set(offered)
        is_offered = np.array([block in allowed for block in blocks])[self._owners]
        residuals, found = self._truth, []
        for _ in range(_ROUNDS):
            gains, means = self._gains(residuals)
            best = int((gains * is_offered).argmax())
            if gains[best] <= 0 or not is_offered[best]:
                break
            found.append(blocks[self._owners[best]])
            residuals = residuals - np.float32(_RATE) * means[self._bins[:, best]]
        return found

    def _gains(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much each column lowers the held-out squared error; and each bin's mean."""
        totals = self._members @ np.c_[residuals, (residuals**2).sum(1)]
        sums, squares = totals[:, :-1], totals[:, -1]
        squared_sums, others = (sums**2).sum(1), self._sizes - 1 + _PRIOR_LABELS
        # A label r is predicted as (sum − r) / others. These are the two terms of the square.
        gains = 2 * (squared_sums - squares) / others
        gains -= ((self._sizes - 2) * squared_sums + squares) / others**2
        return gains.reshape(len(self._owners), -1).sum(1), sums / (others[:, None] + 1)


def _class_by_class(labels: Labels, keys: np.ndarray) -> Labels:
    """A sample that takes from each class in turn, so that a rare one keeps all that it has."""
    labels = labels.sample(keys, labels.size)
    strata = labels.target.strata(labels.values)
    order = np.argsort(strata, kind="stable")
    turns = np.arange(labels.size) - np.searchsorted(strata[order], strata[order])
    return labels.subset(order[np.argsort(turns, kind="stable")[:_MOST_LABELS]])


def _binned(columns: np.ndarray, count: int) -> np.ndarray:
    """By so many quantiles, at each of which the values that are equal get a bin of their own."""
    ranked = np.sort(np.ascontiguousarray(columns.T))
    bins = np.zeros(columns.shape, np.int8)
    for edges in ranked[:, len(columns) * np.arange(1, count) // count].T:
        bins += columns > edges
        bins += columns >= edges
    return bins + 2 * count * np.arange(columns.shape[1], dtype=np.int32)
