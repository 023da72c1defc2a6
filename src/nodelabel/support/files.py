"""Writing files so that a failure leaves the earlier file whole."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nodelabel.errors import InputError
from nodelabel.support.signals import cleaning_up_on_stop

# Formats that come as two files, of which the user names one.
_COMPANION_SUFFIXES = {".content": ".cites", ".cites": ".content"}
_DRAFT_NAME_BYTES = 6  # random ones, so that two runs in one folder do not share a draft


def user_path(name: str | os.PathLike[str]) -> Path:
    """A path as a shell reads it: ``~/a`` is in the home folder, and ``~a.csv`` is just a name."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises for the second)


def real_path(name: str | os.PathLike[str]) -> Path:
    """The absolute path, with links followed."""
    return Path(os.path.realpath(user_path(name)))


def check_outputs(outputs: Iterable[Any], inputs: Iterable[Any]) -> None:
    """Refuse paths that cannot be written, that would change an input, or that are named twice.

    Each input is a source, or a list or dictionary of them. Only paths count.
    """
    inputs = list(inputs)
    seen = set()
    for output in outputs:
        if output is None or output is False:
            continue
        if not isinstance(output, str | os.PathLike) or output == "":
            raise InputError(f"An output must be given as a path, not as {output!r}.")
        check_apart_from_inputs(output, inputs)
        path = real_path(output)
        if path in seen:
            raise InputError(f"{output} is named for two outputs. Give each its own path.")
        seen.add(path)
        try:
            if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                raise InputError(f"{output} cannot be written: it is read-only, or not a file.")
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(
                f"{output} cannot be written in {path.parent}: {error.strerror}."
            ) from error


def check_apart_from_inputs(output: str | os.PathLike[str], inputs: Iterable[Any]) -> None:
    """Refuse an output that is an input, or that the next run would read as a part of one."""
    path = real_path(output)
    for source in map(user_path, input_paths(inputs)):
        if _same_file(path, source):
            raise InputError(
                f"{output} is an input of this run, and would be overwritten. Choose another path."
            )
        if source.is_dir() and _is_within(path, source):
            raise InputError(
                f"{output} is within the folder {source}, which is an input of this run. "
                f"Choose a path outside it."
            )


def input_paths(inputs: Iterable[Any]) -> Iterator[str | os.PathLike[str]]:
    """The inputs that are paths, as they were given, and the files that those imply."""
    for given in inputs:
        sources = given if isinstance(given, list | tuple) else [given]
        for source in given.values() if isinstance(given, Mapping) else sources:
            if isinstance(source, str | os.PathLike):
                yield source
                if suffix := _COMPANION_SUFFIXES.get(Path(source).suffix.lower()):
                    yield Path(source).with_suffix(suffix)


def _is_within(path: Path, folder: Path) -> bool:
    if any(_same_file(parent, folder) for parent in path.parents):
        return True
    # The folder may hold a link to the file.
    return path.is_file() and any(_same_file(path, member) for member in folder.rglob("*"))


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:  # one of them does not exist
        return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends well."""
    path = real_path(path)
    draft = path.with_name(f".nodelabel-{secrets.token_hex(_DRAFT_NAME_BYTES)}.part")
    with cleaning_up_on_stop():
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
