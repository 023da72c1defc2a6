"""Short texts, and a tiny sentence model for them."""

import json

import numpy as np
import pandas as pd

TOPICS = {
    "money": ["refund", "payment", "transfer", "balance"],
    "cards": ["plastic", "swallowed", "contactless", "magnetic"],
    "login": ["password", "identity", "passcode", "verify"],
}
COMMON = ["please", "help", "with", "my", "today", "again", "the", "urgent"]
WORDS = ["[UNK]", *COMMON, *(word for words in TOPICS.values() for word in words)]
WIDTH = 64


def questions(count=150, known=45):
    """A table of `id`, `text` and `topic`, and every row's true topic."""
    random = np.random.default_rng(0)
    truth = np.resize(list(TOPICS), count)
    texts = [
        " ".join([*random.choice(COMMON, 1 + row % 4), *random.choice(TOPICS[topic], 2)])
        for row, topic in enumerate(truth)
    ]
    topics = np.where(np.arange(count) < known, truth, None)
    ids = [f"q{row}" for row in range(count)]
    return pd.DataFrame({"id": ids, "text": texts, "topic": topics}), truth


def write_model(folder, seed=0, settings=None):
    """One that looks each word up in a table, which is returned. `settings` are further files."""
    table = np.random.default_rng(seed).standard_normal((len(WORDS), WIDTH), np.float32)
    vocabulary = {word: place for place, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    for name, content in {"tokenizer.json": tokenizer, **(settings or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    (folder / "model.onnx").write_bytes(_lookup_network(table))
    return table


def _lookup_network(table):
    """ONNX's protocol buffer for one Gather. The numbers are those of the fields in onnx.proto."""
    floats, integers = 1, 7

    def tensor(name, kind):
        return _message((1, name), (2, _message((1, _message((1, kind))))))

    node = _message((1, "table"), (1, "input_ids"), (2, "tokens"), (4, "Gather"))
    shape = ((1, size) for size in table.shape)
    weights = _message(*shape, (2, floats), (8, "table"), (9, table.tobytes()))
    inputs, outputs = tensor("input_ids", integers), tensor("tokens", floats)
    graph = _message((1, node), (2, "lookup"), (5, weights), (11, inputs), (12, outputs))
    return _message((1, 8), (7, graph), (8, _message((2, 13))))


def _message(*fields):
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(content)) + content
    return encoded


def _varint(number):
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])
