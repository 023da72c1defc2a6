"""A pretrained sentence model, run by ONNX Runtime."""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.features.model_files import TOKENIZER, find_model, first_line

_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_USUAL_TOKENS = 512  # the longest input, for a model whose files name no limit
_NO_LIMIT = 10**6  # tokens; Transformers writes a huge number where a tokenizer has no limit
_BATCH_TOKENS = 1024  # so many keep a layer's activations in the processor's cache
_TEXTS_AT_A_TIME = 20_000  # whose tokens are held
_DELAY_SECONDS = 1  # a bar for shorter work would only flicker
_ERRORS_ONLY = 4  # ONNX Runtime's log level at which it prints nothing that it also raises
_SHORTEST = 1e-12  # keeps a vector of length 0 from dividing by zero
_INPUT_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


def _weighted_mean(tokens: np.ndarray) -> np.ndarray:
    return np.average(tokens, axis=1, weights=np.arange(1, tokens.shape[1] + 1))


# From texts × tokens × features to texts × features, by the names in Sentence Transformers.
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(1),
    "mean": lambda tokens: tokens.mean(1),
    "weightedmean": _weighted_mean,
    "lasttoken": lambda tokens: tokens[:, -1],
}


class SentenceModel:
    """Turns texts into vectors of length 1."""

    def __init__(self, name: str, revision: str | None = None, show_progress: bool = False) -> None:
        """`name` is a folder, or a model on the Hugging Face hub."""
        runtime, tokenizers, _ = map(_import, _PACKAGES)
        files = find_model(name, revision, show_progress)
        self.name, self.revision, self._show_progress = files.name, files.revision, show_progress
        try:
            settings = _read_json(files.folder / "sentence_bert_config.json")
            self._lower_case = bool(settings.get("do_lower_case"))
            self._poolings = _poolings(files.folder)
            most_tokens = settings.get("max_seq_length") or _most_tokens(files.folder)
            tokenizer = tokenizers.Tokenizer.from_file(files.folder / TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(most_tokens)
            self._tokenizer = tokenizer.compile()
            options = runtime.SessionOptions()
            options.log_severity_level = _ERRORS_ONLY
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
            self._session = runtime.InferenceSession(
                files.weights[0], options, providers=["CPUExecutionProvider"]
            )
            self.width: int = self._run(np.array([self._tokens("A first text.") or [0]])).shape[1]
        except Exception as error:  # both libraries have many kinds, with no common base
            raise self._failure(error) from error
        self.fingerprint = _fingerprint(
            [*files.weights, files.folder / TOKENIZER],
            [self._poolings, most_tokens, self._lower_case],
        )

    def embed(self, texts: Sequence[str], description: str) -> np.ndarray:
        """A row for each text, which is 0 for one without tokens."""
        from tqdm import tqdm

        vectors = np.zeros((len(texts), self.width), np.float32)
        with tqdm(
            desc=description,
            total=len(texts),
            unit="text",
            delay=_DELAY_SECONDS,
            leave=False,
            disable=not (self._show_progress and sys.stderr.isatty()),
        ) as bar:
            try:
                for rows, tokens in self._batches(texts):
                    vectors[rows] = self._run(tokens)
                    bar.update(len(rows))
            except MemoryError:
                raise
            except Exception as error:
                raise self._failure(error) from error
        return vectors

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.lower() if self._lower_case else text).ids)

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Rows and their tokens. A batch's texts have one length, so no padding can affect them."""
        for start in range(0, len(texts), _TEXTS_AT_A_TIME):
            some = texts[start : start + _TEXTS_AT_A_TIME]
            tokens = dict(enumerate(map(self._tokens, some), start))
            by_length = defaultdict(list)
            for row, own in tokens.items():
                if own:
                    by_length[len(own)].append(row)
            for length, rows in sorted(by_length.items()):
                size = max(_BATCH_TOKENS // length, 1)
                for first in range(0, len(rows), size):
                    batch = rows[first : first + size]
                    yield batch, np.array([tokens[row] for row in batch])

    def _run(self, tokens: np.ndarray) -> np.ndarray:
        offered = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.tile(np.arange(tokens.shape[1]), (len(tokens), 1)),
        }
        inputs = {}
        for wanted in self._session.get_inputs():
            if wanted.name not in offered:
                raise ValueError(f"it wants the input {wanted.name!r}")
            inputs[wanted.name] = offered[wanted.name].astype(_INPUT_TYPES[wanted.type])
        names = [output.name for output in self._session.get_outputs()]
        name = "sentence_embedding" if "sentence_embedding" in names else names[0]
        if name == "logits":
            raise ValueError("it gives scores for classes or words, and no embedding")
        vectors = self._session.run([name], inputs)[0].astype(np.float32, copy=False)
        if vectors.ndim == 3:  # a vector for each token
            vectors = np.hstack([_POOLINGS[pooling](vectors) for pooling in self._poolings])
        if not np.isfinite(vectors).all():
            raise ValueError("it gave NaN or infinity")
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(_SHORTEST)

    def _failure(self, error: Exception) -> InputError:
        return InputError(
            f"{self.name} cannot be run as a sentence model ({first_line(error)}). "
            "Name another with --embed."
        )


def _import(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise InputError(
            f"A sentence model (--embed) needs {package}. Install it with: "
            "pip install 'nodelabel[text]'"
        ) from error


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text("utf-8")) if path.is_file() else {}


def _poolings(folder: Path) -> list[str]:
    """Those that the model names, or else the mean."""
    config = _read_json(folder / "1_Pooling" / "config.json")
    # Older files have a switch for each, such as "pooling_mode_mean_tokens".
    switched = [key for key, on in config.items() if key.startswith("pooling_mode_") and on is True]
    named = config.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key in switched]
    # "mean_sqrt_len_tokens" is the mean too, once vectors have length 1.
    modes = [mode.partition("_")[0] for mode in ([named] if isinstance(named, str) else named)]
    if strange := [mode for mode in modes if mode not in _POOLINGS]:
        raise ValueError(f"its pooling {strange[0]!r} is unknown")
    return modes or ["mean"]


def _most_tokens(folder: Path) -> int:
    """The least of the limits that the tokenizer and the network name."""
    limits = [
        (_read_json(folder / TOKENIZER).get("truncation") or {}).get("max_length"),
        _read_json(folder / "tokenizer_config.json").get("model_max_length"),
        _read_json(folder / "config.json").get("max_position_embeddings"),
    ]
    return int(min((one for one in limits if one and one < _NO_LIMIT), default=_USUAL_TOKENS))


def _fingerprint(paths: list[Path], settings: list[Any]) -> str:
    """Of all that decides the vectors."""
    digest = hashlib.sha256(json.dumps(settings).encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
