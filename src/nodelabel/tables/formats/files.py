"""Gets at the bytes or the text of a user's file."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from nodelabel.errors import InputError
from nodelabel.tables.table import unreadable
from nodelabel.tables.workspace import Workspace

BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # UTF-8's, which Excel puts at the start of a file
_GZIP_SIGNATURE = b"\x1f\x8b"


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def unpacked(space: Workspace, path: Path, name: str) -> Path:
    """A plain file that can be read many times: `path`, or a copy if it is a pipe or gzipped."""
    if not path.is_file():
        copy = space.folder / space.new_name()
        with path.open("rb") as pipe, copy.open("wb") as out:
            shutil.copyfileobj(pipe, out)
        path = copy
    if first_bytes(path, len(_GZIP_SIGNATURE)) != _GZIP_SIGNATURE:
        return path
    copy = space.folder / space.new_name()
    try:
        with gzip.open(path) as packed, copy.open("wb") as out:
            shutil.copyfileobj(packed, out)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise unreadable(name, error) from error
    return copy


@contextmanager
def opened_text(path: Path, name: str, encoding: str | None = None) -> Iterator[TextIO]:
    """The file's text, with its line ends as they are."""
    try:
        file = path.open(encoding=encoding or "utf-8-sig", newline="")
    except LookupError as error:
        raise unreadable(name, error) from error
    try:
        with file:
            yield file
    except UnicodeError as error:
        raise not_text(name, encoding) from error


def in_utf8(space: Workspace, path: Path, name: str, encoding: str | None) -> Path:
    """`path`, or a copy if it has another encoding. DuckDB reads only UTF-8."""
    if encoding is None:
        return path
    copy = space.folder / space.new_name()
    with (
        opened_text(path, name, encoding) as file,
        copy.open("w", encoding="utf-8", newline="") as out,
    ):
        shutil.copyfileobj(file, out)
    return copy


def not_text(name: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252 or --encoding utf-16."
    )
