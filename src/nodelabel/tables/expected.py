"""What a saved model needs of its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Layout:
    """How the training input hung together, as plain values."""

    schema: dict[str, Any] | None = None  # of --tables or --node-type
    edge_files: Sequence[str] = ()  # the names of those that were relations of their own


@dataclass(frozen=True)
class Expected:
    roles: Mapping[str, str]  # of the label's table, by column name
    classes: Sequence[str]
    other_roles: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by table
    layout: Layout = field(default_factory=Layout)
