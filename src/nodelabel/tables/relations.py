"""Tells from the names of several files of edges which relation each holds."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from nodelabel.errors import InputError
from nodelabel.tables.expected import Expected
from nodelabel.tables.names import vocabulary, words_of
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Workspace

_RELATION_WORDS = vocabulary("r rel relation type kind layer net network view")  # as in rel2.csv


def relation_names(space: Workspace, files: Sequence[str], expected: Expected | None) -> list[str]:
    """A name for each file; or none, if they are all parts of one relation."""
    found = _names(files)
    relations = found if len(set(found)) > 1 else []
    if expected:
        trained = list(dict.fromkeys(expected.layout.edge_files))
        relations = _matched(found, trained) if trained else []
    if relations and len(set(files)) == len(files):
        pairs = (f"{file} as {relation!r}" for file, relation in zip(files, relations, strict=True))
        space.notes.append(f"Read as relations of their own: {', '.join(pairs)}.")
    elif len(files) > 1 and not relations:
        space.notes.append(f"{shortlist(files)} were read as parts of one relation.")
    return relations


def _names(files: Sequence[str]) -> list[str]:
    """Those of parts are the same, as they differ in digits alone: edges_2023 and edges_2024."""
    if len(set(files)) < len(files):  # frames, which have no names
        return [str(number) for number in range(1, len(files) + 1)]
    paths = list(map(PurePath, files))
    stems = [path.name.split(".")[0] for path in paths]
    if len(set(stems)) < len(stems):
        stems = [f"{path.parent.name}/{stem}" for path, stem in zip(paths, stems, strict=True)]
    bare = [re.sub(r"[\W_]*\d+", "", stem) for stem in stems]
    return stems if set(map(str.lower, bare)) <= _RELATION_WORDS else bare


def _matched(found: list[str], trained: list[str]) -> list[str]:
    """By the words that tell the trained relations apart or, if no name has any, by order."""
    words = [set(words_of(name)) for name in trained]
    telling = [own - set.intersection(*words) for own in words]
    matched = []
    for name in found:
        shared = [len(own.intersection(words_of(name))) for own in telling]
        if name in trained or (max(shared) and shared.count(max(shared)) == 1):
            matched.append(name if name in trained else trained[shared.index(max(shared))])
    if not matched and len(found) == len(trained):
        return trained
    if len(matched) < len(found) or set(matched) != set(trained):
        raise InputError(
            f"The model was trained on the relations {shortlist(trained)}, each from its own "
            "--edges. Give a file with each of those names, if only with its header."
        )
    return matched
