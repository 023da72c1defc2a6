"""From a user's own tables to a label for every node."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nodelabel.features.encoder import Encoder
from nodelabel.features.leaks import giveaways
from nodelabel.files import check_outputs
from nodelabel.labeller import Labeller, remembered
from nodelabel.methods import DEFAULT_METHOD, create_model
from nodelabel.progress import progress
from nodelabel.result import Result, check_table_paths
from nodelabel.summary import Stopwatch, summarise
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.reader import read_input
from nodelabel.tables.workspace import workspace


def classify(
    nodes: Any = None,
    edges: Any = None,
    label: str | None = None,
    *,
    graph: Any = None,
    labels: Any = None,
    method: str = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    engine: str = "numba",
    seed: int = 0,
    balance: bool = False,
    probabilities: bool = False,
    out: Any = None,
    save: Any = None,
    show_progress: bool = True,
    **reading: Any,
) -> Result:
    """Label every node of a graph that is given as files or data frames.

    Parameters
    ----------
    nodes, edges : path, or pandas, Polars or Arrow table
        One row for each node, and one for each edge.
    label : str
        The column of known labels. An empty cell is unknown.
    graph : path, NetworkX graph or PyTorch Geometric Data
        Stands for both `nodes` and `edges`. It may also be passed as `nodes`.
    labels : path or table
        Labels in a table of their own, joined by id.
    method : str
    settings : dict
        Parameters of the method's estimator.
    balance : bool
        Weight all classes equally.
    probabilities : bool
        Add a column ``p_<class>`` for each class to the table.
    out, save : path
        Where to write the table and the model. Both are checked before training.
    **reading
        How to read the input: `id`, `ignore`, `roles`, `id_as_text`, `unknown`, `source`,
        `target`, `weight`, `header`, `encoding`, `delimiter`, `decimal`, `date_format`, `sheet`.

    Examples
    --------
    >>> nodes = {"id": ["a", "b", "c", "d"], "team": ["red", None, None, "blue"]}
    >>> edges = {"from": ["a", "c"], "to": ["b", "d"]}
    >>> classify(nodes, edges, label="team").table["label"].tolist()
    ['red', 'red', 'blue', 'blue']
    """
    clock, nodes = Stopwatch(), nodes if graph is None else graph
    options, inputs = ReadOptions(label=label, **reading), [nodes, edges, labels]
    chosen = {
        "engine": engine,
        "random_state": seed,
        "class_weight": "balanced" if balance else None,
        **(settings or {}),
    }
    model = create_model(method, chosen)
    check_outputs([out, save], inputs)
    check_table_paths([out])

    with workspace() as space:
        data = read_input(space, nodes, edges, labels, options)
        check_table_paths([out], data.graph.size)
        clock.lap("read")
        known = data.labels.among(len(data.labels.names))
        encoder = Encoder.fit(space, data)
        problem = encoder.transform(space, data)
        for name in giveaways(space, data, known):
            space.notes.append(
                f"The column {name!r} alone gives the label away. If it was made from the label, "
                f"leave it out with --ignore {name!r}."
            )
        data = replace(data, columns=[])  # they are encoded, and need not be held through the fit
        clock.lap("encode")

    model.scaling = chosen.get("scaling", encoder.scaling)
    with progress(method, show_progress) as callback:
        model.fit_nodes(problem, known, callback)
    clock.lap("fit")

    names = data.facts["nodes"]
    options = replace(options, id=names["id"], label=names["label"], unknown=data.labels.unknown)
    labeller, scores = (
        Labeller(method, model, encoder, data.labels.names, remembered(options)),
        model.label_distributions_,
    )
    result = Result(
        labeller,
        data,
        scores,
        summarise(labeller, data, scores, space.notes, clock),
        probabilities,
        inputs,
    )
    if out:
        result.write(out)
    if save:
        result.save(save)
    if out or save:
        clock.lap("write")
    return result
