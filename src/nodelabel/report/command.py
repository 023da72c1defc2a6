"""Writes a run's arguments back as the command that repeats it."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from nodelabel.tables.several import each_source

_PAIR_FLAGS = {"roles": "--role", "settings": "--set", "links": "--link"}  # these take NAME=VALUE
_ON_BY_DEFAULT = ("header", "estimate")
_NEGATABLE = (*_ON_BY_DEFAULT, "id_as_text")  # those with a --no- form


def as_command(name: str, arguments: Mapping[str, Any]) -> str:
    """`arguments` are those of a call, with its further keywords under "reading"."""
    arguments = dict(arguments)
    reading = arguments.pop("reading", {})
    positional, options = [], []
    for key, value in (arguments | reading).items():
        if value is None:
            continue
        if key == "dataset":
            positional.append(str(value))
        else:
            options += _option(key, value)
    return shlex.join(["nodelabel", name, *positional, *options])


def _option(key: str, value: Any) -> list[str]:
    """The words that stand for one keyword argument."""
    name = key.replace("_", "-")
    if value is True:
        return [] if key in _ON_BY_DEFAULT else [f"--{name}"]
    if value is False:
        return [f"--no-{name}"] if key in _NEGATABLE else []
    if key in ("ignore", "unknown"):
        items = [value] if isinstance(value, str | int) else value
        if key == "unknown" and not items:
            items = [""]
        return [f"--{name}={item}" for item in items]

    words = []
    if key in _PAIR_FLAGS:
        for setting, choice in value.items():
            words += [_PAIR_FLAGS[key], f"{setting}={choice}"]
    else:
        for item in each_source(value):
            in_memory = not isinstance(item, str | int | float | os.PathLike)
            text = f"{key.upper()}_FILE" if in_memory else str(item)
            words += [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    return words
