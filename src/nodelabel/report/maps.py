"""t-SNE maps of a sequence of snapshots, in which clusters move and do not jump."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.linalg import orthogonal_procrustes

from nodelabel.kernels.threads import thread_count
from nodelabel.report.snapshots import Track

# Iterations and exaggeration. A frame that starts from the last has far less to do.
_FIRST, _LATER = ((125, 12), (300, 1)), ((50, 3), (200, 1))


def embed(snapshots: Sequence[np.ndarray], seed: int, threads: int = 1) -> np.ndarray:
    """Frames × nodes × 2, each frame turned to match the one before and scaled to about ±1."""
    from openTSNE import TSNEEmbedding, affinity, initialization

    frames: list[np.ndarray] = []
    random, last = np.random.default_rng(seed), None
    for scores in snapshots:
        # A little noise parts the nodes whose scores are the same.
        points = scores / (scores.std() or 1) + 1e-4 * random.standard_normal(scores.shape)
        if len(points) < 5:
            last = (
                initialization.pca(points, random_state=seed) if len(points) > 2 else points[:, :2]
            )
        else:
            likeness = affinity.PerplexityBasedNN(
                points, min(30, (len(points) - 1) / 3), method="exact", n_jobs=threads
            )
            start = (
                initialization.pca(points, random_state=seed) if last is None else np.array(last)
            )
            phases = _FIRST if last is None else _LATER
            last = TSNEEmbedding(start, likeness, negative_gradient_method="bh", n_jobs=threads)
            for iterations, exaggeration in phases:
                last = last.optimize(iterations, exaggeration=exaggeration, momentum=0.8, theta=0.6)
        frame = np.array(last) - np.mean(last, 0)
        frame /= np.linalg.norm(frame, axis=1).max() or 1
        frames.append(frame @ orthogonal_procrustes(frame, frames[-1])[0] if frames else frame)
    return np.array(frames)


def place(tracks: Sequence[Track], shown: np.ndarray, seed: int) -> None:
    """Map every track, and turn each to match the first so that panels compare."""
    threads = max(thread_count() // len(tracks), 1)
    # All at once: three tracks in turn on two cores would leave one idle for the last.
    with ThreadPoolExecutor(len(tracks) if thread_count() > 1 else 1) as pool:
        maps = list(
            pool.map(lambda track: embed([it[shown] for it in track.scores], seed, threads), tracks)
        )
    for track, frames in zip(tracks, maps, strict=True):
        turned = frames @ orthogonal_procrustes(frames[-1], maps[0][-1])[0]
        turned -= (turned.max((0, 1)) + turned.min((0, 1))) / 2
        track.places = 0.97 * turned / (np.abs(turned).max() or 1)
