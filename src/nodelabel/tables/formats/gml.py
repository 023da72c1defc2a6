"""GML, through NetworkX's parser."""

import re
from pathlib import Path

from nodelabel.tables.formats.files import opened_text
from nodelabel.tables.formats.network import Network
from nodelabel.tables.formats.objects import from_networkx
from nodelabel.tables.table import unreadable

_TOKEN = re.compile(
    r"""(?P<string>"[^"]*")
    | (?P<comment>\#[^\n]*)
    | (?P<graph>\bgraph\s*\[)
    | (?P<multigraph>\bmultigraph\s+\d+)
    | (?<![\w.])(?P<mantissa>\d+)(?=[eE][-+]?\d+\b)
    | (?P<special>-?\b(?:NaN|nan|Inf|inf)\b)(?=\s*(?:\]|[A-Za-z]))""",
    re.VERBOSE,
)


def read_gml(path: Path, name: str, encoding: str | None) -> Network:
    import networkx as nx

    with opened_text(path, name, encoding) as file:
        text = file.read()
    try:
        graph = nx.parse_gml(_TOKEN.sub(_respelled, text), label="id")
    except Exception as error:  # the parser fails in many ways
        raise unreadable(f"{name}, as GML,", error) from error
    network = from_networkx(graph, name)
    # GML ids are numbers, so NetworkX writes a node's real id as its label.
    if text.lstrip().startswith("graph ["):
        network.take_labels_as_ids()
    return network


def _respelled(token: re.Match[str]) -> str:
    """A token as NetworkX needs it. It would read ``1e-05`` as 1, followed by a key ``e``."""
    match token.lastgroup:
        case "string":
            return re.sub(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+", " ", token[0])
        case "graph":  # many files repeat an edge without declaring a multigraph
            return f"{token[0]} multigraph 1 "
        case "mantissa":
            return f"{token[0]}.0"
        case "special":
            return token[0].upper()
        case _:
            return ""
