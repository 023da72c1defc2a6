"""The file format of saved models: a zip of JSON and NumPy arrays. See docs/saved-models.md."""

import hashlib
import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.support.files import replacing

FORMAT = "nodelabel-model"
VERSION = 2
_INDEX = "model.json"  # the member that holds all but the arrays
_CHECKSUM = "checksum"  # its key in the index
_CAUSE_CHARACTERS = 200  # an error may quote a whole array
# Wide tables have thousands of one-number arrays, which are not worth a file each.
_LONGEST_INLINE_ARRAY = 8
_MOST_EXPANSION = 100  # models are saved uncompressed, so more is a file made to exhaust memory


def write_archive(path: Path, content: dict[str, Any]) -> None:
    """Store plain values, among which arrays may stand at any depth."""
    arrays: dict[int, tuple[int, np.ndarray]] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} cannot be saved")
        if value.ndim == 1 and len(value) <= _LONGEST_INLINE_ARRAY:
            return {"$values": value.tolist(), "$type": value.dtype.name}
        number, _ = arrays.setdefault(id(value), (len(arrays), value))  # models may share one
        return {"$array": f"{number}.npy"}

    index = json.dumps({"format": FORMAT, "version": VERSION, **content}, default=refer)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for number, array in arrays.values():
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
        plain = json.loads(index)
        plain[_CHECKSUM] = _checksum(plain, archive)
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(plain))


def read_archive(path: Path) -> tuple[dict[str, Any], bool]:
    """The content, and whether a checksum vouches for it. The earliest files have none."""
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                unpacked_size = sum(member.file_size for member in archive.infolist())
                if unpacked_size > _MOST_EXPANSION * path.stat().st_size:
                    raise ValueError(f"it unpacks to over {_MOST_EXPANSION} times its size")
                index = archive.read(_INDEX)
                plain = json.loads(index)
                if plain["format"] != FORMAT:
                    raise ValueError(f"its format is {plain['format']!r}")
                if plain["version"] <= VERSION:
                    if _CHECKSUM in plain and plain[_CHECKSUM] != _checksum(plain, archive):
                        raise ValueError(
                            "it was changed after it was saved: its settings and weights do not "
                            "match its checksum"
                        )
                    content = json.loads(index, object_hook=partial(_resolve, archive))
                    return content, _CHECKSUM in plain
        except Exception as error:  # a damaged zip, JSON text or array fails in many ways
            raise damaged(path, error) from error
    raise InputError(
        f"{path} has format version {plain['version']}, which is newer than this nodelabel "
        f"reads ({VERSION}). Upgrade nodelabel."
    )


def _checksum(plain: dict[str, Any], archive: zipfile.ZipFile) -> str:
    """Of the index's values and the arrays' CRCs, which zipfile verifies as it reads them."""
    values = {key: value for key, value in plain.items() if key != _CHECKSUM}
    arrays = {
        member.filename: member.CRC
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    return hashlib.sha256(json.dumps([values, arrays], sort_keys=True).encode()).hexdigest()


def _resolve(archive: zipfile.ZipFile, value: dict[str, Any]) -> Any:
    """The array that a JSON object stands for, or else the object."""
    if value.keys() == {"$values", "$type"}:
        with np.errstate(all="raise"):
            return np.array(value["$values"], value["$type"])
    if value.keys() == {"$array"}:
        with archive.open(value["$array"]) as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    return value


def damaged(path: Path, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0][:_CAUSE_CHARACTERS] or type(error).__name__
    return InputError(f"{path} is not a nodelabel model, or is cut short or damaged ({cause}).")
