"""t-SNE maps of a sequence of snapshots, in which clusters move and do not jump."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.linalg import orthogonal_procrustes

from nodelabel.kernels.threads import thread_count
from nodelabel.report.snapshots import Track

# Phases of (iterations, exaggeration). A frame that starts from the last has far less to do.
_FIRST_PHASES = ((125, 12), (300, 1))
_LATER_PHASES = ((50, 3), (200, 1))
_PERPLEXITY = 30  # the usual one
_NEIGHBOURS_A_PERPLEXITY = 3  # as openTSNE takes them, so few nodes need a lower perplexity
_MOMENTUM = 0.8  # the usual one
_THETA = 0.6  # of Barnes-Hut: a little coarser than the usual 0.5, for speed
_FEWEST_FOR_TSNE = 5  # nodes; fewer leave a perplexity of at most 1
_NOISE = 1e-4  # parts the nodes whose scores are the same
_EXTENT = 0.97  # of a map, which leaves its outermost marks within ±1


def embed(snapshots: Sequence[np.ndarray], seed: int, threads: int = 1) -> np.ndarray:
    """Frames × nodes × 2, each frame turned to match the one before and scaled to about ±1."""
    frames: list[np.ndarray] = []
    random = np.random.default_rng(seed)
    last = None
    for scores in snapshots:
        points = _over(scores, scores.std()) + _NOISE * random.standard_normal(scores.shape)
        last = _map_of(points, last, seed, threads)
        frame = np.array(last) - np.mean(last, 0)
        frame = _over(frame, np.linalg.norm(frame, axis=1).max())
        if frames:
            frame = frame @ orthogonal_procrustes(frame, frames[-1])[0]
        frames.append(frame)
    return np.array(frames)


def _map_of(points: np.ndarray, last: Any, seed: int, threads: int) -> Any:
    """Two coordinates for each point, starting from the `last` map if there is one."""
    from openTSNE import TSNEEmbedding, affinity, initialization

    if len(points) <= 2:
        return points[:, :2]
    if len(points) < _FEWEST_FOR_TSNE:
        return initialization.pca(points, random_state=seed)
    perplexity = min(_PERPLEXITY, (len(points) - 1) / _NEIGHBOURS_A_PERPLEXITY)
    affinities = affinity.PerplexityBasedNN(points, perplexity, method="exact", n_jobs=threads)
    if last is None:
        start, phases = initialization.pca(points, random_state=seed), _FIRST_PHASES
    else:
        start, phases = np.array(last), _LATER_PHASES
    embedding = TSNEEmbedding(start, affinities, negative_gradient_method="bh", n_jobs=threads)
    for iterations, exaggeration in phases:
        embedding = embedding.optimize(
            iterations, exaggeration=exaggeration, momentum=_MOMENTUM, theta=_THETA
        )
    return embedding


def _over(values: np.ndarray, scale: float) -> np.ndarray:
    """The values divided by their scale, unless that is zero."""
    return values / scale if scale else values


def place(tracks: Sequence[Track], shown: np.ndarray, seed: int) -> None:
    """Map every track, and turn each to match the first so that panels compare."""
    threads = max(thread_count() // len(tracks), 1)

    def embed_track(track: Track) -> np.ndarray:
        return embed([scores[shown] for scores in track.scores], seed, threads)

    # All at once: three tracks in turn on two cores would leave one idle for the last.
    with ThreadPoolExecutor(len(tracks) if thread_count() > 1 else 1) as pool:
        maps = list(pool.map(embed_track, tracks))
    for track, frames in zip(tracks, maps, strict=True):
        turned = frames @ orthogonal_procrustes(frames[-1], maps[0][-1])[0]
        turned -= (turned.max((0, 1)) + turned.min((0, 1))) / 2
        track.places = _over(_EXTENT * turned, np.abs(turned).max())
