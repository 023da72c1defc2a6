"""Writes a run's arguments back as the command that repeats it."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

from nodelabel.tables.several import each_source

_PAIRS = {"roles": "--role", "settings": "--set"}
_OFF = ("header", "estimate", "id_as_text")  # those with a --no- form


def as_command(name: str, arguments: Mapping[str, Any]) -> str:
    """`arguments` are those of a call, with its further keywords under "reading"."""
    words, arguments = ["nodelabel", name], dict(arguments)
    reading = arguments.pop("reading", {})
    for key, value in (arguments | reading).items():
        flag = "--" + key.replace("_", "-")
        if value is None or (value is True and key in _OFF[:2]):
            continue
        if key == "dataset":
            words.insert(2, str(value))
        elif isinstance(value, bool):
            words += [flag] if value else [f"--no-{flag[2:]}"] * (key in _OFF)
        elif key in _PAIRS:
            words += [
                word for pair in value.items() for word in (_PAIRS[key], "{}={}".format(*pair))
            ]
        elif key in ("ignore", "unknown"):
            items = [value] if isinstance(value, str | int) else value
            if key == "unknown" and not items:
                items = [""]
            words += [f"{flag}={item}" for item in items]
        else:
            for item in each_source(value):
                in_memory = not isinstance(item, str | int | float | os.PathLike)
                words += [flag, f"{key.upper()}_FILE" if in_memory else str(item)]
    return shlex.join(words)
