"""Each format of whole graphs gives the nodes, attributes and edges that the file holds."""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import reading
import scipy.io
import scipy.sparse as sp

from nodelabel import GCN, InputError, classify
from nodelabel.core.graph import Graph
from nodelabel.tables.graphs import open_sources
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import open_table
from nodelabel.tables.workspace import workspace

# Two paths, 0 - 1 - 2 and 3 - 4 - 5, each with a label at one end.
PATHS = sp.coo_array((np.ones(4), ([0, 1, 3, 4], [1, 2, 4, 5])), (6, 6)).tocsr()
TEAMS = ["x", None, None, None, None, "y"]


def read(graph, nodes=None, labels=None, **options):
    """The graph's node columns, its edges, and the notes."""
    options = ReadOptions(**options)
    with workspace() as space:
        labels = None if labels is None else open_table(space, labels, "labels", options)
        sources = (graph, None) if nodes is None else (nodes, graph)
        found = open_sources(space, *sources, options, labels)

        def columns(table):
            return {
                name: [cell for (cell,) in space.rows(f"select {table.text(i)} from {table.sql}")]
                for i, name in enumerate(table.columns)
            }

        edges = columns(found.edges)
        weights = map(float, edges.get("weight", [1] * len(edges["source"])))
        return SimpleNamespace(
            nodes=columns(found.nodes),
            edges=dict(
                zip(zip(edges["source"], edges["target"], strict=True), weights, strict=True)
            ),
            directed=found.directed,
            matrix=found.matrix,
            notes=" ".join(space.notes),
        )


def labels_of(*sources, **options):
    found = classify(*sources, method="propagation", estimate=False, **options).table
    return dict(zip(found["id"], found["label"], strict=True))


def save_json(graph, path):
    Path(path).write_text(json.dumps(nx.node_link_data(graph, edges="edges")))


def save_cytoscape(graph, path):
    Path(path).write_text(json.dumps(nx.cytoscape_data(graph), indent=1))


def save_sif(graph, path):
    Path(path).write_text("".join(f"{a} pp {b}\n" for a, b in graph.edges))


@pytest.mark.parametrize("option", ["graph", "edges"])
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("g.xml", nx.write_graphml),
        ("g.gexf.gz", nx.write_gexf),
        ("g.txt", nx.write_gml),
        ("g.json", save_json),
        ("g.cyjs", save_cytoscape),
        ("g.net", nx.write_pajek),
        ("g.sif", save_sif),
        ("g.adjlist", nx.write_adjlist),
        ("g.mtx", lambda graph, path: scipy.io.mmwrite(path, PATHS)),
        ("g.mat", lambda graph, path: scipy.io.savemat(path, {"Problem": {"A": PATHS}})),
        ("g.npz", lambda graph, path: sp.save_npz(path, PATHS)),
    ],
)
def test_a_graph_gives_its_edges_to_a_table_of_nodes(here, name, save, option):
    save(nx.Graph([(4, 5), (3, 4), (1, 2), (0, 1)]), name)
    found = labels_of({"id": range(6), "team": TEAMS}, label="team", **{option: name})
    assert found == dict(zip("012345", "xxxyyy", strict=True))


@pytest.mark.parametrize(
    "namespace",
    ["http://www.gexf.net/1.1draft", "http://www.gexf.net/1.3", "http://gexf.net/1.3", ""],
)
def test_gexf(write, namespace):
    text = f"""<gexf xmlns="{namespace}" xmlns:viz="{namespace}/viz" version="1.3">
      <graph defaultedgetype="directed">
      <attributes class="node"><attribute id="0" title="Team" type="string"/>
        <attribute id="age" title="age" type="integer"><default>7</default></attribute></attributes>
      <nodes>
        <node id="a" label="a"><attvalues><attvalue for="0" value="x"/></attvalues>
          <viz:color r="1" g="2" b="3"/></node>
        <node id="b" label="b"><attvalues><attvalue for="age" value="30"/></attvalues></node>
        <node id="c" label="c"/>
      </nodes>
      <edges><edge source="a" target="b" weight="2.5"/>
        <edge source="b" target="c" type="undirected"/></edges></graph></gexf>"""
    found = read(write("g.gexf", text))
    assert found.nodes == {"id": list("abc"), "age": ["7", "30", "7"], "Team": ["x", None, None]}
    assert found.edges == {("a", "b"): 2.5, ("b", "c"): 1, ("c", "b"): 1}


def test_graphml_defaults_and_nested_graphs(write):
    text = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
      <key id="w" for="edge" attr.name="weight" attr.type="double"><default>0.25</default></key>
      <key id="t" for="node" attr.name="team" attr.type="double"/>
      <graph edgedefault="undirected">
        <node id="a"><data key="t">1.0</data></node>
        <node id="group"><graph edgedefault="undirected">
          <node id="b"><data key="t">NaN</data></node><node id="c"><data key="t">2</data></node>
          <edge source="b" target="c"><data key="w">3</data></edge></graph></node>
        <edge source="a" target="b"/></graph></graphml>"""
    found = read(write("g.graphml", text))
    assert found.nodes == {"id": ["a", "group", "b", "c"], "team": ["1", None, None, "2"]}
    assert (found.edges, found.directed) == ({("a", "b"): 0.25, ("b", "c"): 3}, False)


def test_gml_numbers_and_graphics(write):
    text = """Creator "igraph [1e5]"\ngraph\n[
      node [ id 0 code "1e5" size 2E3 graphics [ x 1 fill "#ff0000" ] ]
      node [ id 1 code "two\nlines" size NaN graphics [ x 2 fill "#00ff00" ] ]
      node [ id 2 code "multigraph 1" size 1.5e+2 ]
      edge [ source 0 target 1 weight 1e-05 ] edge [ source 1 target 2 ] edge [ source 1 target 2 ]
    ]"""
    found = read(write("g.gml", text))
    assert found.nodes == {
        "id": ["0", "1", "2"],
        "code": ["1e5", "two lines", "multigraph 1"],
        "size": ["2000", None, "150"],
    }
    assert found.edges == {("0", "1"): 1e-5, ("1", "2"): 1}
    assert "'graphics'" in found.notes


@pytest.fixture
def named(here):
    """GraphML as Cytoscape saves it, with the names in attributes."""
    graph = nx.relabel_nodes(nx.from_scipy_sparse_array(PATHS), lambda row: 60 + row)
    for (node, attributes), name, team in zip(graph.nodes.items(), "abcdef", TEAMS, strict=True):
        attributes.update({"SUID": node, "name": name, "shared name": name, "team": team or ""})
    nx.write_graphml(graph, "g.graphml")
    return "g.graphml"


def test_names_in_an_attribute_become_the_ids(named):
    expected = dict(zip("abcdef", "xxxyyy", strict=True))
    table = {"name": list("abcdef"), "team": TEAMS}
    assert list(read(named, id="name").nodes) == ["name", "team"]
    assert labels_of(graph=named, label="team", id="name") == expected
    assert labels_of(graph=named, labels=table, label="team", id="name") == expected
    assert labels_of(table, graph=named, label="team") == expected
    assert labels_of(graph=named, labels=table, label="team") == expected
    with pytest.raises(InputError, match=r"'team' cannot be the ids.*4 nodes lack it"):
        read(named, id="team")


def test_names_that_are_numbers_win_over_igraphs_counting(write):
    nodes = "".join(f'node [ id {row} name "{name}" ]\n' for row, name in enumerate("201"))
    write("g.gml", f"Version 1\ngraph\n[\n{nodes}edge [ source 0 target 1 ]\n]")
    assert list(read("g.gml", {"id": [0, 1, 2]}).edges) == [("2", "0")]


@pytest.mark.parametrize(
    "document",
    [
        {"nodes": [{"name": node} for node in "abc"], "links": [{"source": 2, "target": 0}]},
        {"nodes": [{"id": node} for node in "abc"], "links": [{"source": 2, "target": 0}]},
        {"nodes": [{"id": node} for node in "abc"], "edges": [{"from": "c", "to": "a"}]},
        {"nodes": list("abc"), "links": [{"source": {"id": "c"}, "target": {"id": "a"}}]},
        {"nodes": [{"id": node} for node in "abc"], "adjacency": [[], [], [{"id": "a"}]]},
    ],
)
def test_node_link_layouts(write, document):
    found = read(write("g.json", json.dumps(document)))
    assert (found.nodes, found.edges) == ({"id": list("abc")}, {("c", "a"): 1})


def test_links_between_whole_number_ids_are_not_positions(write):
    document = {"nodes": [{"id": 2}, {"id": 0}, {"id": 1}], "links": [{"source": 0, "target": 1}]}
    assert list(read(write("g.json", json.dumps(document))).edges) == [("0", "1")]


def test_pajek(write):
    text = """% a remark\n*Network n\n*Vertices 4
        1 "Ann O'Hara" 0.1 0.2 0.5 ic Red\n2 b\n3 "c"\n4 "d"
        *Edges\n1 2 2.5\n*Arcs\n2 3\n*Arcslist\n4 2 3
        *Partition team\n*Vertices 4\n1\n1\n2\n2\n"""
    found = read(write("g.paj", text))
    assert found.nodes == {"id": ["Ann O'Hara", "b", "c", "d"], "team": list("1122")}
    both_ways = {("Ann O'Hara", "b"): 2.5, ("b", "Ann O'Hara"): 2.5}
    assert found.edges == both_ways | {("b", "c"): 1, ("d", "b"): 1, ("d", "c"): 1}
    assert read(write("g.net", "*Vertices 2\n*Matrix\n0 0.5\n0 0\n")).edges == {("1", "2"): 0.5}
    with pytest.raises(InputError, match="line 3: '7' is not a vertex"):
        read(write("g.net", "*Vertices 2\n*Edges\n1 7\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.sif", "a pp b c\nd\n"),
        ("g.sif.gz", gzip.compress(b"a\tbinds to\tb\tc\r\nd\t\r\n", mtime=0)),
        ("g.adjlist", "#prog.py\n# GMT today\n#\na b c\nd\n"),
        ("g.adjlist", "#by hand\na b c # two edges\nd\n"),
        ("g.adjlist", "a,b,c\nd\n"),
        ("g.adjlist", "a: b c\nd:\n"),
    ],
)
def test_several_targets_on_a_line_and_lone_nodes(write, name, text):
    found = read(write(name, text))
    assert (sorted(found.nodes["id"]), list(found.edges)) == (
        list("abcd"),
        [("a", "b"), ("a", "c")],
    )
    nodes = {"id": ["b", "c"], "team": ["x", "y"]}
    assert sorted(labels_of(nodes, name, label="team")) == list("abcd")


@pytest.mark.parametrize("given", ["nodes", "labels"])
@pytest.mark.parametrize(
    ("ids", "edge"),
    [
        ([3, 0, 2, 1], ("0", "1")),
        ([4, 1, 3, 2], ("1", "2")),
        (["4.0", "1.0", "3.0", "2.0"], ("1", "2")),
        ([0, 2], ("0", "1")),
        ([2, 4], ("1", "2")),
        (list("zyxw"), ("z", "y")),
        ([1, 3], "could be the nodes 0 to 3 or 1 to 4"),
        (["z", "y"], "has 4 rows"),
    ],
)
def test_rows_of_a_matrix_meet_the_ids(write, given, ids, edge):
    write("g.mtx", "%MatrixMarket matrix coordinate pattern general\n4 4 2\n1 2\n3 4")
    table = {given: {"id": ids, "team": "x"}}
    if isinstance(edge, str):
        with pytest.raises(InputError, match=edge):
            read("g.mtx", **table)
    else:
        assert next(iter(read("g.mtx", **table).edges)) == edge


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("header", ["", "node team\n"])
def test_a_matrix_with_labels_alone(write, first, header):
    scipy.io.mmwrite("g.mtx", PATHS)
    write("l.txt", f"{header}{first} x\n{first + 5} y\n")
    expected = {str(first + row): team for row, team in enumerate("xxxyyy")}
    assert labels_of(graph="g.mtx", labels="l.txt") == expected


def test_a_matrix_beside_a_table_without_ids(here):
    scipy.io.mmwrite("g.mtx", PATHS)
    nodes = {"height": [1.5, 0.5, 2.5, 1.5, 0.5, 2.5], "team": TEAMS}
    assert "".join(labels_of(nodes, "g.mtx", label="team").values()) == "xxxyyy"


@pytest.mark.xfail(
    raises=InputError, strict=True, reason="only the first table's ids are consulted"
)
def test_a_matrix_meets_the_ids_of_all_node_tables(here):
    scipy.io.mmwrite("g.mtx", PATHS)
    nodes = pd.DataFrame({"id": range(6), "team": TEAMS})
    found = labels_of([nodes[1:], nodes[:1]], "g.mtx", label="team")
    assert found == dict(zip("012345", "xxxyyy", strict=True))


def test_matlab_variables(here):
    group = sp.csc_array(([1.0, 1.0], ([0, 5], [0, 1])), (6, 2))
    scipy.io.savemat("g.mat", {"network": PATHS, "group": group})
    assert "".join(labels_of(graph="g.mat").values()) == "000111"

    features = np.arange(12.0).reshape(6, 2)
    variables = {"Network": PATHS, "Attributes": features, "Label": [1] * 6, "Class": range(6)}
    scipy.io.savemat("g.mat", variables)
    assert read("g.mat").nodes["label"] == list("111111")
    assert read("g.mat", label="Class").nodes["label"] == list("012345")
    np.testing.assert_array_equal(read("g.mat").matrix, features)

    scipy.io.savemat("g.mat", {"A": PATHS, "local_info": np.tile([[1], [0], [2]], (2, 7))})
    assert read("g.mat").nodes["gender"] == ["1", None, "2"] * 2

    scipy.io.savemat(
        "g.mat", {"network": PATHS, "group": np.tile([[1, 1], [0, 1], [0, 0]], (2, 1))}
    )
    assert read("g.mat").nodes["label"] == ["[0, 1]", "[1]", None] * 2
    scipy.io.savemat("g.mat", {"first": PATHS, "second": PATHS})
    with pytest.raises(InputError, match="several square matrices: 'first', 'second'"):
        read("g.mat")


class Data(SimpleNamespace):
    """Like PyTorch Geometric's, which also has this method of NetworkX's."""

    edge_index = None

    def is_directed(self):
        return True


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["edge_index", "coo", "csr", "torch_sparse"])
@pytest.mark.needs("torch")
def test_geometric_data(layout):
    import torch

    index = torch.tensor(np.array(PATHS.nonzero()), dtype=torch.long)
    transposed = torch.tensor(PATHS.T.toarray(), dtype=torch.bfloat16)
    edges = {
        "edge_index": {"edge_index": index},
        "coo": {"adj_t": transposed.to_sparse()},
        "csr": {"adj_t": transposed.to_sparse_csr()},
        "torch_sparse": {
            "adj_t": SimpleNamespace(
                coo=lambda: (index[1], index[0], None), sparse_sizes=lambda: (6, 6)
            )
        },
    }[layout]
    x = torch.eye(6, dtype=torch.bfloat16, requires_grad=True)
    data = Data(x=x, y=torch.tensor([0, -1, -1, -1, -1, 1]), num_nodes=6, **edges)
    assert list(read(data).edges) == [("0", "1"), ("1", "2"), ("3", "4"), ("4", "5")]
    np.testing.assert_array_equal(read(data).matrix, np.eye(6))
    np.testing.assert_array_equal(Graph.of(data, 6).adjacency.toarray(), PATHS.toarray())
    for features in (x, x.detach().to_sparse(), None):
        model = GCN(random_state=0).fit(features, data.y, graph=data)
        assert model.transduction_.tolist() == [0, 0, 0, 1, 1, 1]


def test_a_frame_may_have_a_column_called_like_a_graphs_attribute():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "is_directed": 1, "edge_index": 0})
    assert list(read(edges, {"id": ["a", "b"]}).edges) == [("a", "b")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", "<graphml><graph><node id='a'>", "as XML, cannot be read"),
        ("g.graphml", "<graphml/>", "holds no nodes"),
        ("g.gexf", "<gexf><graph><edges><edge source='a'/></edges></graph></gexf>", "its target"),
        ("g.gml", "graph [ node [ id 0 ", "as GML, cannot be read"),
        ("g.json", '{"nodes": [', "as JSON, cannot be read"),
        ("g.json", '{"nodes": [1], "links": [{"a": 1}]}', "without a 'source'"),
        ("g.sif", "a pp b\nc d\n", "line 2.*two parts"),
        (
            "g.mtx",
            "%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1\n",
            "cannot be read",
        ),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 1\n", "is square"),
        ("g.mat", "MATLAB 5.0 MAT-file", "as a MATLAB file, cannot be read"),
    ],
)
def test_broken_graphs(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write(name, text))


@pytest.mark.parametrize("kind", ["cytoscape", "node-link", "adjacency list"])
def test_numbered_nodes_out_of_order(here, kind):
    graph = nx.DiGraph([(2, 0), (0, 3), (0, 1), (3, 1)])
    if kind == "cytoscape":
        save_cytoscape(graph, "g.txt")
    elif kind == "node-link":
        nodes = [{"id": str(node)} for node in graph]
        Path("g.txt").write_text(json.dumps({"nodes": nodes, "links": list(graph.edges)}))
    else:
        nx.write_adjlist(graph, "g.txt")
    data = reading.read({"id": range(4), "team": ["x", "y", None, None]}, "g.txt")
    assert reading.edges_of(data) == {(str(a), str(b)) for a, b in graph.edges}


def test_an_adjacency_list_without_its_suffix(here):
    Path("g.txt").write_text("0 1\n1 2\n2 3 4\n3 0 1 4\n4 0 1 2 3\n")
    with pytest.raises(InputError, match=r"\.adjlist"):
        reading.read({"id": range(5), "team": ["x", "y", None, None, None]}, "g.txt")
