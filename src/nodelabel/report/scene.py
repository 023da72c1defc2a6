"""What every picture of a run shares: the nodes shown, their places and their colours."""

from dataclasses import dataclass, replace

import numpy as np

from nodelabel.report.colouring import Colouring
from nodelabel.report.maps import place
from nodelabel.report.snapshots import LEAST_OF_A_CLASS, Track, stratified
from nodelabel.trust.review import likeness_points
from nodelabel.trust.trained import Trained

_LONGEST_NAME = 24  # letters, so that several names fit across a legend


def short(text: str, most: int = _LONGEST_NAME) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


@dataclass(frozen=True)
class Scene:
    tracks: list[Track]
    rows: np.ndarray  # the nodes on the map
    fitted: np.ndarray  # whether each one's label was given
    colouring: Colouring
    of_scores: bool  # or else it is one still map, of what the nodes are like

    @classmethod
    def of(
        cls, tracks: list[Track], trained: Trained, pool: np.ndarray, colouring: Colouring
    ) -> "Scene":
        """The tracks hold the scores of the `pool`. A single score a node would map to a line."""
        nodes, groups, of_scores = trained.nodes, colouring.groups, trained.labels.width > 1
        if of_scores:
            shown = stratified(nodes, pool, groups, colouring.least)
            rows = pool[shown]
        else:
            rows = stratified(nodes, np.arange(nodes.graph.size), groups, colouring.least)
            rows = rows[np.argsort(groups[rows] >= 0, kind="stable")]  # grey marks lie beneath
            shown, points = np.arange(len(rows)), likeness_points(trained)[rows]
            tracks = [_still(track, points) for track in tracks]
        place(tracks, shown, trained.model.seed_)
        return cls(tracks, rows, trained.is_given[rows], colouring, of_scores)

    @property
    def groups(self) -> np.ndarray:
        """Of the nodes on the map."""
        return np.asarray(self.colouring.groups[self.rows])

    @property
    def frames(self) -> int:
        return max(len(track.steps) for track in self.tracks)

    @property
    def note(self) -> str:
        colouring, size = self.colouring, len(self.colouring.groups)
        subject = "each node's scores" if self.of_scores else "what the nodes are like"
        note = f"t-SNE of {subject}, coloured by {colouring.meaning}. "
        if not self.of_scores:
            note += "Nodes with like features or links lie close; no label or score places them. "
        note += "Larger marks had their label given."
        if len(self.rows) == size:
            return note
        how = f"stratified by {colouring.noun}"
        if colouring.least > LEAST_OF_A_CLASS:
            how = f"in which up to {colouring.least:,} of each {colouring.noun} come first"
        return f"{note} A fixed sample of {len(self.rows):,} of {size:,} nodes, {how}."


def _still(track: Track, points: np.ndarray) -> Track:
    """With one frame, which maps these points."""
    if points.shape[1] == 1:  # a map starts from two principal components
        points = np.c_[points, np.zeros(len(points))]
    return replace(track, steps=track.steps[-1:], titles=track.titles[-1:], scores=[points])
