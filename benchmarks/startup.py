"""Times `nodelabel evaluate cora --method ogc` as a whole process, beside PyTorch Geometric.

python benchmarks/startup.py --data-dir DIR    where DIR holds the Planetoid files of Cora
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import header, print_machine, row, timed

GEOMETRIC = """
import sys, torch
import torch_geometric.transforms as T
from torch_geometric.datasets import Planetoid

steps = T.Compose([T.NormalizeFeatures(), T.GCNNorm(), T.ToSparseTensor(layout=torch.sparse_csr)])
data = Planetoid(sys.argv[1], "Cora", transform=steps)[0]
U, Y = data.x, torch.nn.functional.one_hot(data.y).float()
known, train = data.train_mask | data.val_mask, data.train_mask
W, last, calm = torch.zeros(U.shape[1], Y.shape[1]), -1, 0
for k in range(64):
    W -= U[known].T @ (U[known] @ W - Y[known])
    change = (U[train] @ W - Y[train]) @ W.T
    U = 0.1 * (data.adj_t @ U) + 0.9 * U
    U[train] -= 0.002 * 0.9**k * change
    predicted = (U @ W).argmax(1)
    calm, last = calm + int((predicted == last).float().mean() > 0.995), predicted
    if calm == 3:
        break
print(f"accuracy {100 * (predicted == data.y)[data.test_mask].float().mean():.1f}%")
"""


def run(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.partition("accuracy")[2].partition("%")[0].strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    source = next(parser.parse_args().data_dir.rglob("ind.cora.graph")).parent
    print_machine()
    header("Process", "Seconds", "Accuracy % (640 labels fitted)")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(source, Path(folder, "Cora", "raw"), copy_function=shutil.copyfile)
        command = ["-m", "nodelabel", "evaluate", "cora", "--method", "ogc", "--data-dir", source]
        run("-c", GEOMETRIC, folder)  # its first run converts the files
        for name, budget, job in (
            ("nodelabel, first run ever", 0, lambda: run(*command, NUMBA_CACHE_DIR=folder)),
            ("nodelabel", 8, lambda: run(*command, NUMBA_CACHE_DIR=folder)),
            ("PyTorch Geometric", 15, lambda: run("-c", GEOMETRIC, folder)),
        ):
            seconds, accuracy = timed(job, budget)
            row(name, f"{seconds:.2f}", accuracy)
