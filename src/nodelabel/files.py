"""Writing files so that a failure leaves the earlier file whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nodelabel.errors import InputError


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Refuse paths that cannot be written, that are inputs, or that are named twice."""
    sources = [Path(it).expanduser() for it in inputs if isinstance(it, str | os.PathLike)]
    seen = set()
    for output in filter(None, outputs):
        path = Path(output).expanduser().resolve()
        if any(path.exists() and source.exists() and path.samefile(source) for source in sources):
            raise InputError(
                f"{output} is an input of this run, and would be overwritten. Choose another path."
            )
        if path in seen:
            raise InputError(f"{output} is named for two outputs. Give each its own path.")
        seen.add(path)
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(f"{output} cannot be written: it is read-only, or not a file.")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(
                f"{output} cannot be written in {path.parent}: {error.strerror}."
            ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends well."""
    path = path.expanduser().resolve()
    draft = path.with_name(f".nodelabel-{secrets.token_hex(6)}.part")
    try:
        draft.touch(exist_ok=False)
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
