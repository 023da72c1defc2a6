"""The LINQS layout (Sen et al. 2008): ``*.content`` (id, features, class) and ``*.cites``."""

import re
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError

_BLOCK = 512  # lines parsed at a time, so that the features are never all dense
_FIELDS_BEYOND_TABS = 3  # the id, the class, and the one feature that no tab follows


class Content(NamedTuple):
    ids: list[str]
    features: sp.csr_array
    labels: list[str]  # empty where unknown


def member(path: Path, suffix: str) -> tuple[str, str]:
    """The name and text of the one file with this suffix: in a folder or zip, or beside `path`."""
    try:
        if path.suffix.lower() == ".zip":
            with ZipFile(path) as archive:
                names = [name for name in archive.namelist() if name.endswith(suffix)]
                names = [name for name in names if "/._" not in name]  # macOS adds those
                found = {f"{path}/{name}": archive.read(name) for name in names}
        else:
            files = [path.with_suffix(suffix)]
            if path.is_dir():
                files = [*path.glob(f"*{suffix}"), *path.glob(f"*/*{suffix}")]
            found = {str(file): file.read_bytes() for file in files if file.is_file()}
        if len(found) != 1:
            raise InputError(
                f"{path} holds {len(found)} {suffix} files. A LINQS data set has one .content "
                "file and one .cites file."
            )
        source, data = found.popitem()
        return source, data.decode("utf-8-sig")
    except (BadZipFile, UnicodeDecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error


def parse_content(source: str, text: str) -> Content:
    ids, middles, labels, numbers = [], [], [], []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip():
            line = line if "\t" in line else re.sub(" +", "\t", line.strip())
            node, _, rest = line.partition("\t")
            middle, _, label = rest.rpartition("\t")
            ids.append(node.strip())
            labels.append(label.strip())
            middles.append(middle)
            numbers.append(number)
    if not ids or not middles[0]:
        raise InputError(f"{source} must hold an id, features and a class on each line.")
    tabs = middles[0].count("\t")
    for number, middle in zip(numbers, middles, strict=True):
        if (found := middle.count("\t")) != tabs or not middle:
            raise InputError(
                f"{source}, line {number}: {found + _FIELDS_BEYOND_TABS} fields, "
                f"not {tabs + _FIELDS_BEYOND_TABS}."
            )
    blocks = []
    for first in range(0, len(ids), _BLOCK):
        lines = middles[first : first + _BLOCK]
        try:
            block = np.loadtxt(lines, np.float32, comments=None, delimiter="\t", ndmin=2)
        except ValueError as error:
            raise InputError(f"{source}, counting from line {numbers[first]}: {error}") from error
        blocks.append(sp.csr_array(block))
    return Content(ids, sp.vstack(blocks, "csr"), labels)
