"""Times the whole Cora comparison beside ten default scikit-learn t-SNE runs on its snapshots.

python benchmarks/maps.py cora.zip    the LINQS files
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import header, print_machine, row
from sklearn.manifold import TSNE, trustworthiness

from nodelabel import GCN, MLP
from nodelabel.datasets import load_dataset

if __name__ == "__main__":
    data, snapshots = load_dataset(sys.argv[1]), {}
    for kind in (MLP, GCN):

        def keep(step, name=kind.__name__):
            if step.iteration % 200 == 0:
                snapshots[name, step.iteration] = step.scores()

        y = np.where(data.split("first:140").train, data.labels, -1)
        kind(epochs=1000).fit(data.features, y, data.adjacency, callback=keep)

    with tempfile.TemporaryDirectory() as folder:
        options = ["--split", "first:140", "--methods", "mlp,gcn", "--epochs", "1000"]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "nodelabel", "compare", sys.argv[1], *options, "--out", folder],
            check=True,
        )
        ours = time.perf_counter() - start
        maps = pd.read_csv(Path(folder, "coordinates.csv")).groupby(["method", "step"])

    print_machine()
    header("Snapshot", "Trustworthiness", "scikit-learn's")
    theirs = 0
    for key, scores in snapshots.items():
        start = time.perf_counter()
        plain = TSNE(random_state=0).fit_transform(scores)
        theirs += time.perf_counter() - start
        row(
            key,
            *(
                f"{trustworthiness(scores, places):.4f}"
                for places in (maps.get_group(key)[["x", "y"]], plain)
            ),
        )
    print(
        f"\nWhole command {ours:.1f} s; scikit-learn's ten runs {theirs:.1f} s; share "
        f"{ours / theirs:.2f}"
    )
