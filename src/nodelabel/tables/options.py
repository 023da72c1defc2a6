"""How a user's files are to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nodelabel.errors import InputError

ROLES = ("number", "boolean", "date", "list", "category", "text", "tags")


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of `classify` and an option of the command line."""

    label: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    id_as_text: bool | None = None
    unknown: Sequence[str] | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    header: bool = True
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    exact_labels: bool = False
    links: Mapping[str, str] = field(default_factory=dict)  # "table.column" to a table, or "none"
    node_type: str | None = None
    edge_type: str | None = None
    embed: str | Path | bool | None = (
        None  # a sentence model's name or folder; True for the default
    )

    def __post_init__(self) -> None:
        for name in ("ignore", "unknown"):
            if (value := getattr(self, name)) is not None:
                values = [value] if isinstance(value, str | int) else value
                object.__setattr__(self, name, [str(item) for item in values])
        for column, role in self.roles.items():
            if role not in ROLES:
                raise InputError(f"{column}={role} names no role. Choose from: {', '.join(ROLES)}.")
        if self.embed == "":
            raise InputError("--embed was given an empty name. Name a model, or give it no value.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and len(self.delimiter) != 1:
            raise InputError(f"--delimiter must be one character or 'tab', not {self.delimiter!r}.")
