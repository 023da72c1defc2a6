"""Opens a user's input as a node table and an edge table, also where one thing holds both."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.datasets import linqs, npz
from nodelabel.errors import InputError
from nodelabel.matrices import Matrix, checked_csr, checked_dense
from nodelabel.tables.delimited import read_text
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import existing, from_frame, is_path, open_table
from nodelabel.tables.table import Table, unreadable
from nodelabel.tables.workspace import Workspace

_NETWORKX_FORMATS = (".graphml", ".gml", ".gexf")


class Sources(NamedTuple):
    nodes: Table | None
    edges: Table | None
    matrix: Matrix | None = None  # unnamed feature columns, with a row for each row of `nodes`
    directed: bool = True
    nameless: bool = False  # whether the format gives its label column no name


def open_sources(space: Workspace, nodes: Any, edges: Any, options: ReadOptions) -> Sources:
    whole = _whole_graph(space, nodes, options, alone=edges is None)
    if whole is None:
        table = None if nodes is None else open_table(space, nodes, "nodes", options)
        whole = Sources(table if options.header or table is None else table.without_header(), None)
    if edges is None:
        return whole
    if other := _whole_graph(space, edges, options, alone=False):
        nodes_from = other if nodes is None else whole
        return nodes_from._replace(edges=other.edges, directed=other.directed)
    return whole._replace(edges=open_table(space, edges, "edges", options), directed=True)


def _whole_graph(
    space: Workspace, source: Any, options: ReadOptions, alone: bool
) -> Sources | None:
    if hasattr(source, "edge_index"):
        return _from_geometric(space, source)
    if hasattr(source, "is_directed"):
        return _from_networkx(space, source, "the graph")
    if not is_path(source):
        return None
    path, name = existing(source), str(source)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _NETWORKX_FORMATS:
        return _from_networkx(space, _read_networkx(path, suffix), name)
    if suffix == ".npz":
        data = npz.read(path)
        assert data.class_names is not None
        labels = np.append(data.class_names.astype(str), "")[data.labels]
        edges = data.adjacency.tocoo()
        ends = {"source": edges.row, "target": edges.col, "weight": edges.data}
        return _from_arrays(space, name, np.arange(len(labels)), labels, data.features, ends)
    if suffix in (".content", ".zip") or (path.is_dir() and not any(path.glob("*.parquet"))):
        content = linqs.parse_content(*linqs.member(path, ".content"))
        found = _from_arrays(space, name, content.ids, content.labels, content.features, None)
        if suffix == ".content" and not alone:
            return found
        cites, text = linqs.member(path, ".cites")
        (copy := space.folder / space.new_name()).write_text(text, "utf-8")
        return found._replace(edges=read_text(space, copy, cites, ReadOptions()).without_header())
    return None


def _from_arrays(
    space: Workspace, name: str, ids: Any, labels: Any, matrix: Any, edges: dict[str, Any] | None
) -> Sources:
    if matrix is not None:
        matrix = (checked_csr if sp.issparse(matrix) else checked_dense)(
            matrix, f"{name}: features"
        )
        if matrix.shape[0] != len(ids):
            raise InputError(f"{name} has {len(ids):,} nodes but {matrix.shape[0]:,} feature rows.")
    nodes = from_frame(space, {"id": ids, "label": labels}, name)
    return Sources(nodes, from_frame(space, edges, name) if edges else None, matrix, nameless=True)


def _from_geometric(space: Workspace, data: Any) -> Sources:
    """PyTorch Geometric's `Data`. `y` is known only within `train_mask` and `val_mask`."""

    def array(name: str) -> Any:
        tensor: Any = getattr(data, name, None)
        if getattr(tensor, "is_sparse", False) or getattr(tensor, "is_sparse_csr", False):
            entries = tensor.detach().cpu().to_sparse_coo().coalesce()
            return sp.coo_array(
                (entries.values().numpy(), entries.indices().numpy()), entries.shape
            )
        return tensor.detach().cpu().numpy() if hasattr(tensor, "detach") else tensor

    size, y = data.num_nodes, array("y")
    y = np.full(size, -1) if y is None else np.squeeze(y)
    masks = [mask for mask in map(array, ("train_mask", "val_mask")) if mask is not None]
    if any(item.shape != (size,) for item in (y, *masks)):
        raise InputError("The Data object's y and masks must each hold one value for each node.")
    known = (y >= 0) & (np.any(masks, 0) if masks else True)
    if masks:
        space.notes.append("Only the labels within train_mask and val_mask were read.")
    ends = (
        None
        if data.edge_index is None
        else dict(zip(("source", "target"), array("edge_index"), strict=True))
    )
    if ends and (weights := array("edge_weight")) is not None:
        ends["weight"] = weights
    return _from_arrays(
        space, "the Data object", np.arange(size), np.where(known, y, np.nan), array("x"), ends
    )


def _read_networkx(path: Path, suffix: str) -> Any:
    import networkx as nx

    try:
        if suffix != ".gml":
            return nx.read_graphml(path) if suffix == ".graphml" else nx.read_gexf(path)
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        # Many GML files repeat an edge without declaring a multigraph.
        text = data.decode("utf-8-sig")
        text = text if "multigraph" in text else text.replace("[", "[ multigraph 1 ", 1)
        graph = nx.parse_gml(text, label="id")
    except Exception as error:  # the parsers fail in many ways
        raise unreadable(str(path), error) from error
    # GML ids are numbers, so NetworkX and igraph write a node's real id as its label.
    names = dict(graph.nodes(data="label"))
    if (
        text.lstrip().startswith("graph [")
        and None not in names.values()
        and len({*names.values()}) == len(names)
    ):
        graph = nx.relabel_nodes(graph, names)
        for attributes in graph.nodes.values():
            del attributes["label"]
    return graph


def _from_networkx(space: Workspace, graph: Any, name: str) -> Sources:
    ids = [str(node) for node in graph]
    if len(set(ids)) < len(ids):
        raise InputError(f"{name} has two nodes whose ids are the same as text, such as 1 and '1'.")
    defaults = graph.graph.get("node_default", {})
    frame = pd.DataFrame(
        [defaults | attributes for attributes in graph.nodes.values()], dtype=object
    )
    # GEXF adds drawing data and a label that repeats the id.
    frame = frame.drop(columns=[c for c in frame if c == "viz" or list(map(str, frame[c])) == ids])
    frame = frame.rename(columns={"id": "id attribute"}).where(lambda it: it.notna(), None)
    frame = frame.reindex(range(len(ids)))
    frame.insert(0, "id", ids)
    rows = [{**data, "source": str(a), "target": str(b)} for a, b, data in graph.edges(data=True)]
    edges = pd.DataFrame(rows) if rows else None
    if edges is not None and "weight" in edges:
        edges["weight"] = [row.get("weight", 1) for row in rows]
    edge_table = None if edges is None else from_frame(space, edges, name)
    return Sources(from_frame(space, frame, name), edge_table, directed=graph.is_directed())
