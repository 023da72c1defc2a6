"""Cora, CiteSeer and PubMed with the public split of Yang, Cohen and Salakhutdinov (2016)."""

import pickle
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.graph import Graph
from nodelabel.core.matrices import checked_csr
from nodelabel.datasets.dataset import Dataset, Split
from nodelabel.errors import InputError

NAMES = ("cora", "citeseer", "pubmed")
URL = "https://github.com/kimiyoung/planetoid/raw/master/data/"
_PARTS = ("y", "allx", "ally", "tx", "ty", "graph", "test.index")
_VALIDATION = 500  # nodes after the training ones, as the paper's split has it

# PubMed has no checksums: its files were not at hand to take them from.
_SHA256 = {
    "ind.citeseer.allx": "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
    "ind.citeseer.ally": "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
    "ind.citeseer.graph": "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
    "ind.citeseer.test.index": "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
    "ind.citeseer.tx": "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
    "ind.citeseer.ty": "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
    "ind.citeseer.y": "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
    "ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    "ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "ind.cora.y": "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
}

_ALLOWED = {
    "ndarray": np.ndarray,
    "dtype": np.dtype,
    "_reconstruct": np.empty(0).__reduce__()[0],
    "csr_matrix": sp.csr_matrix,
    "defaultdict": defaultdict,
    "list": list,
}


class _ArrayUnpickler(pickle.Unpickler):
    """The files are pickles, so only the few classes that they need may be built."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not allowed")
        return _ALLOWED[name]


def _file_names(name: str) -> list[str]:
    return [f"ind.{name}.{part}" for part in _PARTS]


def instructions(name: str, folder: Path) -> str:
    files = ", ".join(_file_names(name))
    return f"Fetch {files} from {URL} and put them in {folder}, or in a folder named by --data-dir."


def download(name: str) -> Path:
    """The cache folder, after fetching what it lacks."""
    import pooch

    files = {file: _SHA256.get(file) for file in _file_names(name)}
    store = pooch.create(pooch.os_cache("nodelabel"), URL, registry=files, env="NODELABEL_DATA")
    try:
        for file in files:
            store.fetch(file)
    except (OSError, ValueError) as error:
        cause = "a file failed its checksum" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"{name} could not be downloaded ({cause}). {instructions(name, store.abspath)}"
        ) from error
    return Path(store.abspath)


def read(folder: Path, name: str) -> Dataset:
    files = _file_names(name)
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise InputError(f"{folder} lacks {missing[0]}. {instructions(name, folder)}")
    # In the files' own names, x is features and y labels: of test nodes (t), or of all others.
    y, allx, ally, tx, ty, graph, test = (_part(folder / file) for file in files)
    # Test rows come in the order of the index, which for CiteSeer skips some nodes.
    rows = np.concatenate([np.arange(allx.shape[0]), test])
    size = int(rows.max()) + 1
    placing = sp.csr_array((np.ones(len(rows), np.float32), (rows, np.arange(len(rows)))))
    features = placing @ sp.vstack([checked_csr(allx, "allx"), checked_csr(tx, "tx")], "csr")
    labels = np.full(size, -1)
    labels[rows] = np.vstack([ally, ty]).argmax(1)
    edges = np.array([(node, other) for node, others in graph.items() for other in others])
    split = Split.of(size, np.arange(len(y)), len(y) + np.arange(_VALIDATION), test)
    adjacency = Graph.of(edges, size).adjacency
    return Dataset(name, features.sorted_indices(), adjacency, labels, splits={"public": [split]})


def _part(path: Path) -> Any:
    try:
        if path.suffix == ".index":
            return np.array(path.read_text().split(), int)
        with path.open("rb") as file:
            return _ArrayUnpickler(file, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError, ValueError) as error:
        raise InputError(f"{path} is not a Planetoid file: {error}.") from error
