"""The stages that `classify`, `compare` and Spark's commands are made of."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.engines import SPARK
from nodelabel.features.embeddings import open_embedder
from nodelabel.features.encoder import Encoder
from nodelabel.features.fitting import fit_features
from nodelabel.features.linked import LinkedEncoder
from nodelabel.models.base import Model
from nodelabel.models.fit import Callback
from nodelabel.models.registry import METHODS, check_method, create_model, setting_names
from nodelabel.report.snapshots import Recorder
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Given, Input, read_input
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import workspace
from nodelabel.trust.trained import Trained
from nodelabel.trust.validation import cross_validate, deal_folds


@dataclass(frozen=True)
class Recipe:
    """A method with the settings that a user chose. Making one checks them, before any reading."""

    method: str
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        check_method(self.method, on_spark=self.settings.get("engine") == SPARK)
        self.model()

    @classmethod
    def of(
        cls,
        method: str,
        settings: Mapping[str, Any] | None,
        engine: str,
        seed: int = 0,
        balance: bool = False,
        time_limit: float | None = None,
        effort: str | None = None,
    ) -> "Recipe":
        """From a command's options, which `settings` override."""
        options = {
            "engine": engine,
            "random_state": seed,
            "class_weight": "balanced" if balance else None,
        }
        of_auto = {"time_limit": time_limit, "effort": effort}
        limits = {name: value for name, value in of_auto.items() if value is not None}
        return cls(method, {**options, **limits, **(settings or {})})

    def model(self, scaled: bool = False) -> Model:
        """An unfitted one, for features that may have been `scaled` by their encoder."""
        defaults = {"scaling": "none"} if scaled and "scaling" in setting_names(self.method) else {}
        return create_model(self.method, {**defaults, **self.settings})


class Prepared(NamedTuple):
    """A user's tables, ready for a fit."""

    data: Input
    encoder: Encoder
    linked: LinkedEncoder | None  # of the other tables
    nodes: Nodes
    labels: Labels
    notes: list[str]  # for the summary
    doubt: str | None  # why held-out labels may say nothing of the other nodes

    @property
    def scaled(self) -> bool:
        """Whether the encoders have scaled the features, so that a model must leave them be."""
        return self.encoder.scales_features or bool(self.linked and self.linked.several_kinds)

    @property
    def columns(self) -> list[dict[str, Any]]:
        return self.encoder.describe() + (self.linked.describe() if self.linked else [])


def prepare(
    given: Given,
    options: ReadOptions,
    clock: Stopwatch,
    methods: Collection[str] = (),
    show_progress: bool = False,
) -> Prepared:
    """Read and encode all that these methods can use."""
    takes_all = any(METHODS[method].takes_all for method in methods)
    with workspace() as space:
        if options.embed:  # a missing model is reported before the files are read
            open_embedder(space, options.embed, show_progress)
            clock.lap("start")
        data = read_input(space, given, options, edge_columns=takes_all)
        clock.lap("read")
        encoded = fit_features(space, data, options, guess_id_text=takes_all)
        clock.lap("encode")
    if methods and not takes_all and encoded.nodes.hetero:
        tables = encoded.nodes.hetero.tables.values()
        if unused := [table.name for table in tables if table.has_columns and not table.is_kind]:
            space.notes.append(
                f"The columns of {shortlist(unused)} were not used, as only --method auto learns "
                "from those of edges and events."
            )
    return Prepared(
        data=data.without_columns(),
        encoder=encoded.encoder,
        linked=encoded.linked,
        nodes=encoded.nodes,
        labels=data.labels.under(data.labels.target(data.size), data.size),
        notes=space.notes,
        doubt=encoded.doubt,
    )


def train(
    model: Model,
    nodes: Nodes,
    labels: Labels,
    *,
    validate: bool = True,
    doubt: str | None = None,
    bar: Callback | None = None,
    recorder: Recorder | None = None,
    seconds_spent: float = 0,
) -> Trained:
    """Fit on all labels and, if asked to `validate`, calibrate on folds of held-out ones."""
    callback = recorder.watch(bar, frames=True) if recorder else bar
    fit = model.fit_nodes(nodes, labels, callback, seconds_spent=seconds_spent)
    if validate and not fit.cross_validated:
        folds = deal_folds(model, nodes, labels)
        callbacks = [bar] * folds.used
        if recorder and callbacks:  # the first fold gives the learning curve
            first = labels.subset(folds.numbers == 0)
            callbacks[0] = recorder.watch(bar, frames=False, scored=first)
        fit = cross_validate(model, fit, nodes, labels, folds, callbacks)
    if fit.held_out and doubt:
        fit = replace(fit, held_out=fit.held_out.doubted(doubt))
    model.calibrate(fit, labels)
    return Trained(model, nodes, labels, fit)
