"""Graphs that are stored as an adjacency matrix: Matrix Market, MATLAB and NumPy's .npz."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.formats import npz
from nodelabel.tables.formats.network import Network
from nodelabel.tables.table import shortlist, unreadable

# What the variables of a MATLAB file are usually called, the likeliest first.
_ADJACENCY = ("network", "a", "adj", "adjacency", "net", "graph", "w", "g", "homo")
_FEATURES = ("attributes", "features", "feature", "attrb", "attr", "feats", "fea", "x")
_LABELS = ("label", "labels", "group", "groups", "gnd", "y", "class", "classes", "nodevalue")
_NAMES = ("nodename", "names", "name")
_FACEBOOK100 = ("status", "gender", "major", "minor", "dorm", "year", "high_school")


def read_matrix_market(path: Path, name: str) -> Network:
    from scipy.io import mmread

    # Network Repository's files often start with one percent sign, where the format has two.
    text = re.sub(rb"(?i)\A\W*MatrixMarket", b"%%MatrixMarket", path.read_bytes(), count=1)
    try:
        matrix = mmread(io.BytesIO(text.rstrip() + b"\n"), spmatrix=False)
    except (ValueError, OverflowError, RuntimeError) as error:
        raise unreadable(f"{name}, as Matrix Market,", error) from error
    return Network.of_matrix(matrix, name)


def read_npz(path: Path, name: str) -> Network:
    """The layout of gnn-benchmark, or one matrix as SciPy's save_npz writes it."""
    with ZipFile(path) as archive:
        is_one_matrix = "format.npy" in archive.namelist()
    if is_one_matrix:
        try:
            matrix = sp.load_npz(path)
        except Exception as error:  # a damaged archive fails in many ways
            raise unreadable(name, error) from error
        network = Network.of_matrix(matrix, name)
    else:
        with npz.opened(path) as arrays:
            data = npz.graph_in(arrays)
        network = Network.of_matrix(data.adjacency, name)
        network.set_features(data.features, name)
        names = np.append(data.class_names.astype(str), "")  # so that the label -1 is empty
        network.set_labels(names[data.labels])
    network.first_number = 0
    return network


def read_matlab(path: Path, name: str, label: str | None) -> Network:
    """`label` may name the variable that holds the labels."""
    from scipy.io import loadmat

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            variables = dict(_variables(loadmat(file, simplify_cells=True, spmatrix=False)))
    except Exception as error:  # a damaged file fails in many ways
        raise unreadable(f"{name}, as a MATLAB file,", error) from error
    adjacency = _adjacency_name(variables, name)
    network = Network.of_matrix(variables.pop(adjacency), name)
    network.notes.append(f"{name}: the edges come from its variable {adjacency!r}.")

    per_node = {
        key: values
        for key, value in variables.items()
        if (values := _with_node_rows(value, network.size)) is not None
    }
    if names := _first_of(per_node, _NAMES):
        network.node_columns["name"] = [str(item).strip() for item in per_node.pop(names)]
    info = per_node.get("local_info")
    if isinstance(info, np.ndarray) and info.shape[1:] == (len(_FACEBOOK100),):
        codes = np.where(per_node.pop("local_info") == 0, np.nan, info)  # 0 means missing
        network.node_columns |= dict(zip(_FACEBOOK100, codes.T, strict=True))
    asked = (plain(label),) if label else ()
    if labels := _first_of(per_node, asked + _LABELS):
        _set_labels(network, per_node.pop(labels), name, variable=labels)
    if features := _first_of(per_node, _FEATURES):
        matrix = per_node.pop(features)
        network.set_features(matrix.reshape(network.size, -1), name)
    if per_node:
        network.node_notes.append(f"{name}: variables not used: {shortlist(per_node)}.")
    return network


def _variables(struct: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays, with the fields of structs under names such as ``Problem.A``."""
    for key, value in struct.items():
        if isinstance(value, dict):
            yield from _variables(value, f"{above}{key}.")
        elif sp.issparse(value) or isinstance(value, np.ndarray):
            yield above + key, value


def _first_of(variables: dict[str, Any], names: tuple[str, ...]) -> str | None:
    by_name = {plain(key.rpartition(".")[2]): key for key in variables}
    return next((by_name[name] for name in names if name in by_name), None)


def _adjacency_name(variables: dict[str, Any], name: str) -> str:
    square = {
        key: value
        for key, value in variables.items()
        if value.ndim == 2 and value.shape[0] == value.shape[1] and value.dtype.kind in "biufc"
    }
    if found := _first_of(square, _ADJACENCY):
        return found
    if len(square) == 1:
        return next(iter(square))
    if square:
        raise InputError(
            f"{name} holds several square matrices: {shortlist(square)}. Save the one with the "
            "edges under the name 'network' or 'A'."
        )
    raise InputError(
        f"{name} holds no square matrix, which the edges would be. Its arrays are: "
        f"{shortlist(variables) or 'none'}."
    )


def _with_node_rows(value: Any, size: int) -> Any:
    """The array with a row for each node, or None if neither of its sides is that long."""
    if value.ndim not in (1, 2) or size not in value.shape:
        return None
    return value if value.shape[0] == size else value.T


def _set_labels(network: Network, values: Any, name: str, variable: str) -> None:
    """From a vector of labels, or from a matrix with a column for each class."""
    network.node_notes.append(f"{name}: the labels come from its variable {variable!r}.")
    if values.ndim == 1 or values.shape[1] == 1:
        vector = values.toarray().ravel() if sp.issparse(values) else values
        if vector.dtype.kind == "O":  # a cell array, in which an empty cell is an empty array
            vector = [str(item) if np.size(item) else None for item in vector]
        network.set_labels(vector)
        return
    if values.dtype.kind not in "biuf":
        network.label_fault = f"{name}: its variable {variable!r} is not one label for each node."
        return
    network.set_members(values)
