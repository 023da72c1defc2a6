"""A trained model with all that it needs to label other tables."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nodelabel import __version__
from nodelabel.archive import damaged, read_archive, write_archive
from nodelabel.engines import create_engine
from nodelabel.features.encoder import Encoder
from nodelabel.files import check_outputs, user_path
from nodelabel.methods import create_model
from nodelabel.models.base import Model
from nodelabel.result import Result, check_table_paths
from nodelabel.summary import Stopwatch, summarise
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import Expected, given_sources, read_input
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import workspace
from nodelabel.trust import check_coverage

# What the columns mean carries over to other files. How one file is written does not.
_REMEMBERED = ("label", "id", "id_as_text", "unknown", "source", "target", "weight")


@dataclass(frozen=True)
class Labeller:
    method: str
    model: Model
    encoder: Encoder
    classes: list[str]
    options: ReadOptions
    conformity: np.ndarray  # the probabilities that hidden true labels got, in rising order

    def apply(
        self, nodes: Any = None, edges: Any = None, *, graph: Any = None, labels: Any = None,
        out: Any = None, probabilities: bool = False, coverage: float | None = None,
        engine: str = "numba", **reading: Any,
    ) -> Result:  # fmt: skip
        """Label a grown or different graph without training again.

        Nodes are matched by id and columns by name. Labels in the input are kept, and methods that
        spread known labels use them. The arguments are those of `classify`.
        """
        clock, inputs = Stopwatch(), given_sources(nodes, edges, graph, labels)
        nodes, edges, labels = inputs
        check_outputs([out], inputs)
        check_table_paths([out])
        check_coverage(coverage)
        create_engine(engine)  # a missing one is reported before the files are read
        clock.lap("start")
        options = replace(self.options, **reading)
        with workspace() as space:
            data = read_input(
                space, nodes, edges, labels, options, Expected(self.encoder.roles, self.classes)
            )
            clock.lap("read")
            problem = self.encoder.transform(space, data)
            clock.lap("encode")
        space.notes += unlearned(data.labels.names[len(self.classes) :])
        self.model.engine = engine
        scores = self.model.predict_nodes(problem, data.labels.among(len(self.classes)))
        clock.lap("apply")
        result = Result(
            self,
            data,
            scores,
            summarise(
                self.method, self.model, self.encoder.describe(), data, scores, space.notes, clock
            ),
            probabilities,
            coverage,
            inputs,
        )
        if out:
            result.write(out)
            clock.lap("write")
        return result

    def save(self, path: Any) -> None:
        """Write one file, which `load` opens."""
        settings = self.model.settings | {"random_state": self.model.seed_, "engine": "numba"}
        write_archive(Path(path), {
            "written_by": f"nodelabel {__version__}",
            "method": self.method,
            "settings": settings,
            "classes": self.classes,
            "reading": {name: getattr(self.options, name) for name in _REMEMBERED},
            "conformity": self.conformity,
            "encoder": self.encoder.state(),
            "state": self.model.state(),
        })  # fmt: skip


def load(path: Any) -> Labeller:
    """Open a model that `classify` or ``nodelabel predict --save`` stored. Nothing is unpickled."""
    path = user_path(path)
    content = read_archive(path)
    try:
        model = create_model(content["method"], content["settings"])
        model.restore(content["state"])
        encoder, options = Encoder.restore(content["encoder"]), ReadOptions(**content["reading"])
        return Labeller(
            content["method"],
            model,
            encoder,
            list(content["classes"]),
            options,
            content["conformity"],
        )
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from error


def unlearned(names: list[str]) -> list[str]:
    note = f"Labels that the model never saw were kept, but not learned: {shortlist(names)}."
    return [note] if names else []


def remembered(options: ReadOptions) -> ReadOptions:
    return ReadOptions(**{name: getattr(options, name) for name in _REMEMBERED})
