"""A trained model with all that it needs to label other tables, and its file."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from nodelabel import __version__
from nodelabel.core.assurance import Assurance
from nodelabel.core.targets import BY_TASK, Multiclass, Target
from nodelabel.errors import InputError
from nodelabel.features.encoder import Encoder
from nodelabel.features.linked import LinkedEncoder
from nodelabel.models.base import Model
from nodelabel.models.registry import check_method, create_model
from nodelabel.support.archive import damaged, read_archive, write_archive
from nodelabel.support.files import user_path
from nodelabel.tables.expected import Expected, Layout
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.rows import ID_TEXT
from nodelabel.tables.table import shortlist
from nodelabel.workflows.decision import Decision
from nodelabel.workflows.integrity import blaming, check_restored

# What the columns mean carries over to other files. How one file is written does not.
_REMEMBERED = (
    "label",
    "label_separator",
    "id",
    "id_as_text",
    "unknown",
    "exact_labels",
    "source",
    "target",
    "weight",
    "node_type",
    "edge_type",
)


@dataclass(frozen=True)
class SavedModel:
    method: str
    model: Model
    encoder: Encoder
    target: Target
    options: ReadOptions
    needs_edges: bool
    linked: LinkedEncoder | None = None  # of the tables beside the label's
    layout: Layout = field(default_factory=Layout)
    decision: Decision = field(default_factory=Decision)
    path: Path | None = None  # of the file that it was loaded from
    verified: bool = True  # False if that file has no checksum

    @classmethod
    def of(
        cls,
        method: str,
        model: Model,
        encoder: Encoder,
        target: Target,
        options: ReadOptions,
        had_edges: bool,
    ) -> Self:
        """After a fit. `options` have the names that reading found filled in."""
        options = replace(options, id_as_text=ID_TEXT in encoder.roles)
        remembered = ReadOptions(**_remembered(options), task=target.task)
        return cls(method, model, encoder, target, remembered, model.uses_graph and had_edges)

    @property
    def classes(self) -> list[str]:
        return list(self.target.classes.tolist())

    @property
    def expected(self) -> Expected:
        others = self.linked.others if self.linked else {}
        roles = {name: table.columns.roles for name, table in others.items()}
        return Expected(self.encoder.roles, self.classes, roles, self.layout)

    @property
    def columns(self) -> list[dict[str, Any]]:
        return self.encoder.describe() + (self.linked.describe() if self.linked else [])

    def check_edges(self, given: bool) -> None:
        if self.needs_edges and not given:
            raise InputError(
                "The model was trained with edges, and would label nodes badly without them. Give "
                "them with --edges; if there are none, give a table with only its header."
            )

    def unlearned(self, names: list[str]) -> list[str]:
        """A note on those of an input's classes that follow the model's own, if there are any."""
        new = names[len(self.classes) :]
        note = f"Labels that the model never saw were kept, but not learned: {shortlist(new)}."
        return [note] if new else []

    def blaming_file(self) -> AbstractContextManager[None]:
        """A block in which a failure is put down to the model's file, if that may be damaged."""
        return blaming(self.path) if self.path and not self.verified else nullcontext()

    def save(self, path: Any) -> None:
        """Write one file, which `load` opens."""
        content = {
            "written_by": f"nodelabel {__version__}",
            "method": self.method,
            "settings": self.model.saved_settings,
            "task": self.target.task,
            "classes": self.classes,
            "target": self.target.state(),
            "reading": _remembered(self.options),
            **vars(self.model.assurance_),
            "decision": vars(self.decision),
            "needs_edges": self.needs_edges,
            "encoder": self.encoder.state(),
            "linked": self.linked and self.linked.state(),
            "layout": vars(self.layout),
            "state": self.model.state(),
        }
        write_archive(Path(path), content)

    @classmethod
    def load(cls, path: Any) -> Self:
        path = user_path(path)
        content, verified = read_archive(path)
        try:
            check_method(content["method"])
            model = create_model(content["method"], content["settings"])
            model.restore(content["state"], Assurance.within(content))
            encoder, linked = Encoder.restore(content["encoder"]), content.get("linked")
            kind = BY_TASK[content.get("task", Multiclass.task)]
            saved = cls(
                method=content["method"],
                model=model,
                encoder=encoder,
                target=kind.restore(content["classes"], **content.get("target", {})),
                options=ReadOptions(**content["reading"], task=kind.task),
                needs_edges=content.get("needs_edges", False),
                linked=linked and LinkedEncoder.restore(linked, encoder),
                layout=Layout(**content.get("layout", {})),
                decision=Decision(**content.get("decision", {})),
                path=path,
                verified=verified,
            )
            if not verified:
                check_restored(saved, "the model")
                saved._check_sizes()
        except Exception as error:  # a value of the wrong kind fails in many ways
            raise damaged(path, error) from error
        return saved

    def _check_sizes(self) -> None:
        """The classes, the encoder and the model must agree, or output would be mislabelled."""
        model, encoder, count = self.model, self.encoder, len(self.classes)
        if not all(isinstance(name, str) for name in self.classes):
            raise ValueError("classes has the wrong type")
        if model.class_prior_.shape != (count,) or len(set(self.classes)) != count:
            raise ValueError("its classes do not match its weights")
        features = sum(column["features"] for column in encoder.describe())
        if model.n_features_in_ != (features if encoder.ids is None else len(encoder.ids)):
            raise ValueError("its columns do not match its weights")


def _remembered(options: ReadOptions) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _REMEMBERED}
