"""Finds a sentence model's files: in a folder, or on the Hugging Face hub."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.support.files import user_path

DEFAULT_MODEL = "all-MiniLM-L6-v2"
TOKENIZER = "tokenizer.json"
_DEFAULT_EXPORT = "Xenova/all-MiniLM-L6-v2"  # the default model's weights in ONNX
_USUAL_OWNER = "sentence-transformers"  # of a name that has none
_WEIGHTS = ("onnx/model.onnx", "model.onnx")  # large ones have further files that start so
_SETTINGS = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_CAUSE_CHARACTERS = 200


class ModelFiles(NamedTuple):
    name: str  # by which to find them again: the folder's full path, or the name on the hub
    revision: str | None  # on the hub
    folder: Path
    weights: list[Path]  # the network, then any files of its weights


def find_model(name: str, revision: str | None, show_progress: bool) -> ModelFiles:
    """A folder of this name comes first, unless a `revision` says that the hub is meant."""
    folder = user_path(name)
    if folder.is_dir() and not revision:
        name = str(folder := folder.resolve())
    elif _HUB_NAME.fullmatch(name) and not folder.is_file():
        if "/" not in name:
            name = _DEFAULT_EXPORT if name == DEFAULT_MODEL else f"{_USUAL_OWNER}/{name}"
        folder = _download(name, revision, show_progress)
        revision = folder.name
    else:
        raise InputError(
            f"The sentence model {name} is no folder. Give --embed the folder that holds the "
            f"model, or a name on the Hugging Face hub, such as {DEFAULT_MODEL}."
        )
    network = next((folder / path for path in _WEIGHTS if (folder / path).is_file()), None)
    if not network:
        raise InputError(
            f"The model {name} has no ONNX weights ({' or '.join(_WEIGHTS)}). Give --embed a "
            "model that has them, or a folder with an export of this one."
        )
    if not (folder / TOKENIZER).is_file():
        raise InputError(f"The model {name} has no {TOKENIZER}. Give --embed a model that has one.")
    return ModelFiles(name, revision, folder, sorted(network.parent.glob(f"{network.name}*")))


def _download(name: str, revision: str | None, show_progress: bool) -> Path:
    """The folder in the hub's cache. Files that are there already need no network."""
    from huggingface_hub import errors, snapshot_download, try_to_load_from_cache, utils

    wanted = [TOKENIZER, *_SETTINGS, *(f"{path}*" for path in _WEIGHTS)]
    try:
        cached = (try_to_load_from_cache(name, path, revision=revision) for path in _WEIGHTS)
        is_new = not any(isinstance(path, str) for path in cached)
        shown = is_new and show_progress and sys.stderr.isatty()
        with nullcontext() if shown else utils.disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"There is no folder of this name, and no model {name} on the Hugging Face hub that "
            "you may read. Check the name after --embed."
        ) from error
    except Exception as error:  # the hub's client passes on those of its HTTP library
        raise InputError(
            f"The model {name} could not be fetched from the Hugging Face hub "
            f"({first_line(error)}). Check the name and the network, or give --embed a folder "
            "that holds the model."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:_CAUSE_CHARACTERS] or type(error).__name__
