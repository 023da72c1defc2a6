"""What every picture of a run shares: the nodes shown, and each class's colour and shape."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodelabel.report.maps import place
from nodelabel.report.snapshots import Track, stratified
from nodelabel.trust.trained import Trained

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#E3D42B")
SHAPES = ("circle", "triangle-up", "square")
_LONGEST_NAME = 24  # letters, so that several names fit across a legend


class Style(NamedTuple):
    colour: str
    shape: str


OTHER = Style("#BBBBBB", "circle")


def short(text: str, most: int = _LONGEST_NAME) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


@dataclass(frozen=True)
class Scene:
    tracks: list[Track]
    rows: np.ndarray  # the nodes on the map
    classes: np.ndarray  # theirs, or -1
    fitted: np.ndarray  # whether each one's label was given
    names: list[str]
    order: np.ndarray  # the class numbers, the commonest first
    note: str

    @classmethod
    def of(
        cls,
        tracks: list[Track],
        trained: Trained,
        pool: np.ndarray,
        classes: np.ndarray,
        meaning: str,
        names: list[str],
    ) -> "Scene":
        """`classes` colours every node, and `meaning` says what those are."""
        nodes, labels = trained.nodes, trained.labels
        shown = stratified(nodes, pool, classes)
        place(tracks, shown, trained.model.seed_)
        rows, size = pool[shown], nodes.graph.size
        note = (
            f"t-SNE of each node's scores, coloured by {meaning}. Larger marks had their "
            f"label given."
        )
        if len(rows) < size:
            note += f" A fixed sample of {len(rows):,} of {size:,} nodes, stratified by class."
        class_sizes = np.bincount(classes[classes >= 0], minlength=len(names))
        return cls(
            tracks=tracks,
            rows=rows,
            classes=classes[rows],
            fitted=np.isin(rows, labels.nodes),
            names=names,
            order=np.argsort(-class_sizes, kind="stable"),
            note=note,
        )

    @property
    def styles(self) -> dict[int, Style]:
        """For the commonest classes. The others share `OTHER`, as no eye tells more apart."""
        kinds = (Style(colour, shape) for shape in SHAPES for colour in COLOURS)
        return dict(zip(self.order.tolist(), kinds, strict=False))

    @property
    def frames(self) -> int:
        return max(len(track.steps) for track in self.tracks)
