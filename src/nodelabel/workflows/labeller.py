"""Labels other tables with a trained model."""

from dataclasses import replace
from typing import Any

from nodelabel.core.coverage import check_coverage
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.engines import create_engine
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.fit import Prediction
from nodelabel.support.files import check_outputs
from nodelabel.support.stopwatch import Stopwatch
from nodelabel.tables.reader import Given, Input, given_sources, read_input
from nodelabel.tables.workspace import Workspace, workspace
from nodelabel.trust.transfer import recalibrated
from nodelabel.workflows.decision import Decision
from nodelabel.workflows.result import Answer, Result, Wanted, check_table_paths
from nodelabel.workflows.saved_model import SavedModel
from nodelabel.workflows.summary import summarise


class Labeller(SavedModel):
    """What `load` returns, and `classify` as ``result.labeller``."""

    def apply(
        self,
        nodes: Any = None,
        edges: Any = None,
        *,
        graph: Any = None,
        labels: Any = None,
        tables: Any = None,
        out: Any = None,
        probabilities: bool = False,
        coverage: float | None = None,
        positive: Any = None,
        top: int | None = None,
        precision: float | None = None,
        recall: float | None = None,
        engine: str = "numba",
        show_progress: bool = True,
        **reading: Any,
    ) -> Result["Labeller"]:
        """Label a grown or different graph without training again.

        Nodes are matched by id and columns by name. Labels in the input are kept, and methods that
        spread known labels use them. The arguments are those of `classify`. `embed` is only
        needed to say where a sentence model has moved to.
        """
        clock, inputs = Stopwatch(), given_sources(nodes, edges, graph, labels, tables)
        check_outputs([out], [*inputs, self.path])
        check_table_paths([out])
        check_coverage(coverage)
        decision = Decision(positive, top, precision, recall).over(self.decision)
        decision = decision.suited_to(self.target, self.model.class_prior_)
        wanted = Wanted(probabilities, coverage)
        wanted.check(self.target)
        create_engine(engine)  # a missing one is reported before the files are read
        clock.lap("start")
        with self.blaming_file():
            data, encoded, notes = self._read(inputs, reading, clock, show_progress)
            model = self.model.on(engine)
            prediction = self._predict(model, encoded, data.labels.under(self.target, data.size))
            found = model.probabilities(prediction.scores, self.target)
            clock.lap("apply")
        notes += prediction.notes
        assurance, deciding = prediction.assurance, replace(self, decision=decision)
        answer = Answer.of(deciding, data, found, assurance, wanted, notes)
        summary = summarise(self.method, model, self.columns, data, answer.tally, notes, clock)
        result = Result(self, data.ids, answer, summary, inputs)
        if out:
            result.write(out)
            clock.lap("write")
        return result

    def _read(
        self, inputs: Given, reading: dict[str, Any], clock: Stopwatch, show_progress: bool
    ) -> tuple[Input, Nodes, list[str]]:
        """The input, its encoded nodes, and the notes for the summary."""
        options = replace(self.options, **reading)
        with workspace() as space:
            self._open_sentence_model(space, options.embed, show_progress)
            data = read_input(space, inputs, options, self.expected, self.linked is not None)
            self.check_edges(data.facts["edges"] is not None or "tables" in data.facts)
            clock.lap("read")
            encoded = (self.linked or self.encoder).transform(space, data)
            clock.lap("encode")
        return data.without_columns(), encoded, space.notes + self.unlearned(data.labels.names)

    def _open_sentence_model(self, space: Workspace, moved_to: Any, show_progress: bool) -> None:
        """Before reading, so that a missing or different model is reported at once."""
        elsewhere = self.linked.embeddings if self.linked else []
        if embedding := self.encoder.embedding or next(iter(elsewhere), None):
            embedding.open(space, moved_to, show_progress)
        elif moved_to:
            raise InputError("The model has no embedded column, so --embed is of no use here.")

    def _predict(self, model: Model, nodes: Nodes, labels: Labels) -> Prediction:
        lost_edges = self.needs_edges and not nodes.union.graph.has_edges
        changed = bool(
            self.linked and nodes.hetero and self.linked.differs_from_training(nodes.hetero)
        )
        prediction = model.predict_nodes(nodes, labels)
        return recalibrated(prediction, model, nodes, labels, lost_edges, other_tables=changed)


def load(path: Any) -> Labeller:
    """Open a model that `classify` or ``nodelabel predict --save`` stored. Nothing is unpickled."""
    return Labeller.load(path)
