"""A trained model with all that it needs to label other tables."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel import __version__
from nodelabel.auto.model import AutoModel
from nodelabel.core.coverage import check_coverage
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines import create_engine
from nodelabel.errors import InputError
from nodelabel.features.encoder import Encoder
from nodelabel.models.base import Model
from nodelabel.models.registry import create_model
from nodelabel.support.archive import damaged, read_archive, write_archive
from nodelabel.support.files import check_outputs, user_path
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Expected, given_sources, read_input
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import workspace
from nodelabel.trust.transfer import overconfidence
from nodelabel.workflows.integrity import blaming, check_restored
from nodelabel.workflows.result import Result, check_table_paths
from nodelabel.workflows.summary import Stopwatch, summarise

# What the columns mean carries over to other files. How one file is written does not.
_REMEMBERED = ("label", "id", "id_as_text", "unknown", "exact_labels", "source", "target", "weight")


@dataclass(frozen=True)
class Labeller:
    method: str
    model: Model
    encoder: Encoder
    classes: list[str]
    options: ReadOptions
    conformity: np.ndarray  # of the held-out labels, from which --coverage takes its threshold
    needs_edges: bool = False
    path: Path | None = None  # of the file that it was loaded from
    verified: bool = True  # False if that file has no checksum

    def blaming_file(self) -> AbstractContextManager[None]:
        """A block in which a failure is put down to the model's file, if that may be damaged."""
        return blaming(self.path) if self.path and not self.verified else nullcontext()

    def check_edges(self, given: bool) -> None:
        if self.needs_edges and not given:
            raise InputError(
                "The model was trained with edges, and would label nodes badly without them. Give "
                "them with --edges; if there are none, give a table with only its header."
            )

    def apply(
        self,
        nodes: Any = None,
        edges: Any = None,
        *,
        graph: Any = None,
        labels: Any = None,
        out: Any = None,
        probabilities: bool = False,
        coverage: float | None = None,
        engine: str = "numba",
        show_progress: bool = True,
        **reading: Any,
    ) -> Result:
        """Label a grown or different graph without training again.

        Nodes are matched by id and columns by name. Labels in the input are kept, and methods that
        spread known labels use them. The arguments are those of `classify`. No progress
        bar is drawn.
        """
        clock, inputs = Stopwatch(), given_sources(nodes, edges, graph, labels)
        nodes, edges, labels = inputs
        check_outputs([out], [*inputs, self.path])
        check_table_paths([out])
        check_coverage(coverage)
        create_engine(engine)  # a missing one is reported before the files are read
        clock.lap("start")
        options = replace(self.options, **reading)
        with self.blaming_file():
            with workspace() as space:
                expected = Expected(self.encoder.roles, self.classes)
                data = read_input(space, nodes, edges, labels, options, expected)
                self.check_edges(data.facts["edges"] is not None)
                clock.lap("read")
                problem = self.encoder.transform(space, data)
                clock.lap("encode")
            space.notes += unlearned(data.labels.names[len(self.classes) :])
            self.model.engine = engine
            known, conformity = data.labels.among(len(self.classes)), self.conformity
            scores, doubts = self._probabilities(problem, known)
            if doubts:
                conformity = np.empty(0)
                space.notes += doubts
            if isinstance(self.model, AutoModel) and (blend := self.model.stand_in(problem, known)):
                if len(
                    conformity
                ):  # else no coverage is promised, for a reason that holds here too
                    conformity = blend.conformity
                space.notes.append(blend.note)
            clock.lap("apply")
            columns = self.encoder.describe()
            summary = summarise(self.method, self.model, columns, data, scores, space.notes, clock)
        result = Result(self, data, scores, summary, probabilities, coverage, conformity, inputs)
        if out:
            result.write(out)
            clock.lap("write")
        return result

    def _probabilities(self, nodes: Nodes, known: Labels) -> tuple[np.ndarray, list[str]]:
        """With notes, if the calibration from training does not hold for this graph."""
        scores, notes = self.model.scores(nodes, known), []
        lost_edges = self.needs_edges and not nodes.graph.adjacency.nnz
        # Without features, the same ids may well be those of another graph.
        if (lost_edges or nodes.featureless) and (
            found := overconfidence(self.model, nodes, known)
        ):
            scores *= np.float32(found.factor)
            notes.append(found.note)
        elif lost_edges:
            notes.append("The confidence was calibrated with edges, and is too high without any.")
        return self.model.probabilities(scores), notes

    def save(self, path: Any) -> None:
        """Write one file, which `load` opens."""
        settings = self.model.settings | {"random_state": self.model.seed_, "engine": "numba"}
        write_archive(
            Path(path),
            {
                "written_by": f"nodelabel {__version__}",
                "method": self.method,
                "settings": settings,
                "classes": self.classes,
                "reading": {name: getattr(self.options, name) for name in _REMEMBERED},
                "conformity": self.conformity,
                "needs_edges": self.needs_edges,
                "encoder": self.encoder.state(),
                "state": self.model.state(),
            },
        )


def load(path: Any) -> Labeller:
    """Open a model that `classify` or ``nodelabel predict --save`` stored. Nothing is unpickled."""
    path = user_path(path)
    content, verified = read_archive(path)
    try:
        model = create_model(content["method"], content["settings"])
        model.restore(content["state"])
        labeller = Labeller(
            content["method"],
            model,
            Encoder.restore(content["encoder"]),
            content["classes"],
            ReadOptions(**content["reading"]),
            content["conformity"],
            content.get("needs_edges", False),
            path,
            verified,
        )
        if not verified:
            check_restored(labeller, "the model")
            _check_sizes(labeller)
    except Exception as error:  # a value of the wrong kind fails in many ways
        raise damaged(path, error) from error
    return labeller


def _check_sizes(labeller: Labeller) -> None:
    """The classes, the encoder and the model must agree, or output would be mislabelled."""
    model, encoder, classes = labeller.model, labeller.encoder, labeller.classes
    if model.class_prior_.shape != (len(classes),) or len(set(classes)) != len(classes):
        raise ValueError("its classes do not match its weights")
    features = sum(column["features"] for column in encoder.describe())
    if model.n_features_in_ != (features if encoder.ids is None else len(encoder.ids)):
        raise ValueError("its columns do not match its weights")


def unlearned(names: list[str]) -> list[str]:
    note = f"Labels that the model never saw were kept, but not learned: {shortlist(names)}."
    return [note] if names else []


def remembered(options: ReadOptions) -> ReadOptions:
    return ReadOptions(**{name: getattr(options, name) for name in _REMEMBERED})
