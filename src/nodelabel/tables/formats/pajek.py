"""Pajek's networks (.net) and projects (.paj).

NetworkX's reader is not used: it takes arcs that follow edges for edges and the lists of
neighbours for single edges, without a word, and it needs a line for each vertex.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import opened_text
from nodelabel.tables.formats.network import (
    Attributes,
    Network,
    NetworkBuilder,
    number_or_text,
    require_room,
)
from nodelabel.tables.formats.text_records import words

_SHAPES = ("ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman")
_DRAWING = re.compile(r"s_size|[xy]_fact|l?phi|r|q|[ibl]c|bw|l[ar]|fos|font", re.IGNORECASE)


class _Section(NamedTuple):
    kind: str  # such as "*arcs"
    arguments: list[str]
    lines: list[tuple[int, list[str]]]  # each with its number


def read_pajek(path: Path, name: str, encoding: str | None) -> Network:
    """A vertex's label is its id. Partitions and vectors become columns."""
    sections = _sections(path, name, encoding)
    notes = []
    starts = [place for place, section in enumerate(sections) if section.kind == "*network"]
    if len(starts) > 1:
        notes.append(f"{name}: only the first of its {len(starts)} networks was read.")
        sections = sections[: starts[1]]
    vertices = next((section for section in sections if section.kind == "*vertices"), None)
    if vertices is None or not vertices.arguments or not vertices.arguments[0].isdecimal():
        raise InputError(f"{name} lacks Pajek's line '*Vertices' with their number.")
    size = int(vertices.arguments[0])
    require_room(size, name)

    # Pajek counts from 1, but some programs that write its format count from 0.
    first = 0 if any(cells[0] == "0" for _, cells in vertices.lines) else 1
    nodes: dict[str, Attributes] = {str(number): {} for number in range(first, first + size)}

    def vertex(cell: str, line: int) -> str:
        if cell not in nodes:
            raise InputError(
                f"{name}, line {line:,}: {cell!r} is not a vertex; they are {first} to "
                f"{first + size - 1}."
            )
        return cell

    for line, cells in vertices.lines:
        nodes[vertex(cells[0], line)] = _vertex_attributes(cells[1:])
    builder = NetworkBuilder()
    for place, section in enumerate(sections):
        if section.kind in ("*partition", "*vector"):
            with_next = sections[place : place + 2]  # its values follow a *Vertices line
            values = [cells[0] for part in with_next for _, cells in part.lines]
            column = " ".join(section.arguments) or section.kind[1:]
            if len(values) == size:
                for attributes, value in zip(nodes.values(), values, strict=True):
                    attributes[column] = number_or_text(value)
        for line, source, target, weight in _edges(section, vertices, first, name):
            directed = not section.kind.startswith("*edge")
            given = {} if weight is None else {"weight": weight}
            builder.add_edge(vertex(source, line), vertex(target, line), directed, given)
    for number, attributes in nodes.items():
        builder.add_node(number, attributes)

    network = builder.build(name)
    network.notes += notes
    if "label" not in network.node_columns:
        network.ids = None
        network.first_number = first
    elif not network.take_labels_as_ids():
        network.notes.append(f"{name}: labels repeat or are missing, so the ids are the numbers.")
    return network


def _sections(path: Path, name: str, encoding: str | None) -> list[_Section]:
    sections: list[_Section] = []
    with opened_text(path, name, encoding) as file:
        for number, line in enumerate(file, 1):
            cells = words(line)
            if not cells or cells[0].startswith(("%", "#")):
                continue
            if cells[0].startswith("*"):
                sections.append(_Section(cells[0].lower(), cells[1:], []))
            elif sections:
                sections[-1].lines.append((number, cells))
    return sections


def _is_number(cell: str) -> bool:
    return not isinstance(number_or_text(cell), str)


def _vertex_attributes(cells: list[str]) -> Attributes:
    """From a label, coordinates, a shape, and then pairs of a name and a value."""
    if not cells:
        return {}
    label, *rest = cells
    while rest and (_is_number(rest[0]) or rest[0].lower() in _SHAPES):
        rest = rest[1:]
    pairs = zip(rest[::2], rest[1::2], strict=False)
    attributes = {key: value for key, value in pairs if not _DRAWING.fullmatch(key)}
    return attributes | {"label": label}


def _edges(
    section: _Section, vertices: _Section, first: int, name: str
) -> Iterator[tuple[int, str, str, int | float | str | None]]:
    """The line, source, target and weight of each edge."""
    if section.kind in ("*arcs", "*edges"):
        for line, cells in section.lines:
            if cells[0].endswith(":"):  # the number of a relation
                cells = cells[1:]
            if len(cells) < 2:
                raise InputError(f"{name}, line {line:,}: an edge needs two vertices.")
            weighted = len(cells) > 2 and _is_number(cells[2])
            yield line, cells[0], cells[1], number_or_text(cells[2]) if weighted else None
    elif section.kind in ("*arcslist", "*edgeslist"):
        for line, (source, *targets) in section.lines:
            yield from ((line, source, target, None) for target in targets)
    elif section.kind == "*matrix":
        # In a two-mode network, the rows are the first mode and the columns the second.
        size, *modes = (int(argument) for argument in vertices.arguments if argument.isdecimal())
        offset = modes[0] if modes else 0
        height = offset if offset else size
        width = size - offset
        entries = [(line, cell) for line, cells in section.lines for cell in cells]
        if len(entries) != height * width:
            raise InputError(f"{name}: its *Matrix does not have {height} × {width} entries.")
        for place, (line, cell) in enumerate(entries):
            if weight := number_or_text(cell):
                row, column = divmod(place, width)
                yield line, str(first + row), str(first + offset + column), weight
    elif section.kind.startswith(("*arc", "*edge")):
        raise InputError(f"{name} has a section {section.kind}, which nodelabel does not read.")
