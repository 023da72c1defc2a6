"""The file format of saved models: a zip of JSON and NumPy arrays. See docs/saved-models.md."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.files import replacing

FORMAT, VERSION = "nodelabel-model", 1
_INDEX = "model.json"


def write_archive(path: Path, content: dict[str, Any]) -> None:
    """Store plain values, among which arrays may stand at any depth."""
    arrays: dict[int, tuple[int, np.ndarray]] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be saved")
        # Wide tables have thousands of one-number arrays, which are not worth a file each.
        if value.ndim == 1 and len(value) <= 8:
            return {"$values": value.tolist(), "$type": value.dtype.name}
        number, _ = arrays.setdefault(id(value), (len(arrays), value))  # models may share one
        return {"$array": f"{number}.npy"}

    index = json.dumps({"format": FORMAT, "version": VERSION, **content}, default=refer)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), index)
        for number, array in arrays.values():
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read_archive(path: Path) -> dict[str, Any]:
    def resolve(value: dict[str, Any]) -> Any:
        if value.keys() == {"$values", "$type"}:
            return np.array(value["$values"], value["$type"])
        if value.keys() == {"$array"}:
            with archive.open(value["$array"]) as file:
                return np.lib.format.read_array(file, allow_pickle=False)
        return value

    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 100 * path.stat().st_size:
                raise ValueError("it unpacks to over 100 times its size")
            index = archive.read(_INDEX)
            header = json.loads(index)
            if header["format"] != FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] <= VERSION:
                return dict(json.loads(index, object_hook=resolve))
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError, RuntimeError) as error:
        raise damaged(path, error) from error
    raise InputError(
        f"{path} has format version {header['version']}, which is newer than this nodelabel "
        f"reads ({VERSION}). Upgrade nodelabel."
    )


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a nodelabel model, or is cut short or damaged ({error}).")
