"""How a user's files are to be read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nodelabel.errors import InputError

ROLES = ("number", "boolean", "date", "list", "category", "text", "tags")
TASKS = ("multiclass", "multilabel", "positive", "regression")
OUTPUT_SEPARATOR = " | "  # between the labels of a node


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
    task: str | None = None  # one of TASKS; None to recognise it
    label_separator: str | None = None  # between the labels of one cell

    def __post_init__(self) -> None:
        _check_label(self.label)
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
        if self.task not in (None, *TASKS):
            raise InputError(f"--task must be one of {', '.join(TASKS)}, not {self.task!r}.")
        if self.label_separator == "":
            raise InputError("--label-separator was given no text. Name a mark, such as '|'.")
        if self.label_separator and self.task not in (None, "multilabel"):
            raise InputError(
                f"--label-separator is for several labels a node, but the task is {self.task}."
            )

    @property
    def asked_task(self) -> str | None:
        """The task that the options settle, if they do."""
        return "multilabel" if self.label_separator else self.task

    def allows(self, task: str) -> bool:
        return self.asked_task in (None, task)


def _check_label(label: object) -> None:
    if isinstance(label, Iterable) and not isinstance(label, str):
        raise InputError(
            f"label takes the name of one column, but got a {type(label).__name__}. For a column "
            "of 0 and 1 for each label, pass labels=frame.melt('id', columns, 'label'). For the "
            "labels themselves, pass labels= a table or dictionary of ids and labels."
        )
