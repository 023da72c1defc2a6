"""Files with a node and its neighbours on each line: adjacency lists, and Cytoscape's SIF."""

import re
from pathlib import Path

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.formats.files import opened_text
from nodelabel.tables.formats.network import Network, NetworkBuilder
from nodelabel.tables.formats.text_records import looks_like_comment
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist

_SIF_HEADERS = (("source", "target"), ("node1", "node2"), ("participanta", "participantb"))


def read_adjacency_list(path: Path, name: str, options: ReadOptions) -> Network:
    """``a b c`` is an edge from a to b and one from a to c."""
    lines = _lines(path, name, options.encoding)
    # NetworkX starts with the command that wrote the file, straight after a "#".
    if len(lines) > 1 and lines[1][1].startswith("# GMT"):
        lines = lines[1:]
    lines = [(number, line.partition(" # ")[0]) for number, line in _without_comments(lines)]
    delimiter = options.delimiter or _delimiter(lines, marks="\t")
    if delimiter is None and not any(re.search(r"[^,;:]\s", line) for _, line in lines):
        delimiter = _delimiter(lines, marks=";,")
    rows = [_split(line, delimiter) for _, line in lines]
    if any(len(row) > 1 and row[1].startswith("{") for row in rows):
        raise InputError(f"{name} is a multiline adjacency list. Save it as a list of edges.")
    if all(row[0].endswith(":") for row in rows if row):  # "a: b c"
        rows = [[row[0][:-1], *row[1:]] for row in rows if row]
    return _network([row for row in rows if row], name)


def read_sif(path: Path, name: str, options: ReadOptions) -> Network:
    """``a pp b c`` is an edge from a to b and one from a to c. ``a`` alone is a node."""
    lines = _without_comments(_lines(path, name, options.encoding))
    delimiter = options.delimiter or _delimiter(lines, "\t")  # with tabs, names may hold spaces
    rows = []
    for number, line in lines:
        cells = _split(line, delimiter)
        if len(cells) == 2:
            raise InputError(
                f"{name}, line {number:,}: {shortlist([line])} has two parts. A line of SIF is a "
                "source, a kind of interaction and any number of targets, or a node alone."
            )
        if cells:
            rows.append([cells[0], *cells[2:]])
    has_header = bool(rows) and tuple(map(plain, rows[0])) in _SIF_HEADERS
    network = _network(rows[1:] if has_header else rows, name)
    if has_header:
        network.notes.append(f"{name}: its first line was skipped as a header.")
    return network


def _lines(path: Path, name: str, encoding: str | None) -> list[tuple[int, str]]:
    with opened_text(path, name, encoding) as file:
        return [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip()]


def _without_comments(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A line such as ``#tag a`` is a comment too, unless other nodes are hashtags."""
    lines = [(number, line) for number, line in lines if not looks_like_comment(line, " ")]
    unmarked = [(number, line) for number, line in lines if not line.startswith("#")]
    if len(unmarked) <= len(lines) / 2 or any(re.search(r"\s#\w", line) for _, line in lines):
        return lines
    return unmarked


def _delimiter(lines: list[tuple[int, str]], marks: str) -> str | None:
    return next((mark for mark in marks if any(mark in line for _, line in lines)), None)


def _split(line: str, delimiter: str | None) -> list[str]:
    cells = line.replace("\t", " ").split(" ") if delimiter is None else line.split(delimiter)
    return [cell.strip() for cell in cells if cell.strip()]


def _network(rows: list[list[str]], name: str) -> Network:
    builder = NetworkBuilder()
    firsts = [row[0] for row in rows]
    for node in dict.fromkeys(firsts + [node for row in rows for node in row[1:]]):
        builder.add_node(node, {})
    no_attributes: dict[str, str] = {}
    for source, *targets in rows:
        for target in targets:
            builder.add_edge(source, target, directed=True, attributes=no_attributes)
    return builder.build(name)
