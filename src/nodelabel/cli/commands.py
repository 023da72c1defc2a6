"""What each command does. Each imports only what it needs."""

import json
import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Any

from nodelabel.errors import InputError
from nodelabel.models.registry import DEFAULT_METHOD
from nodelabel.support.files import user_path, write_bytes


def _tell(summary: Any, as_json: bool) -> None:
    print(summary, file=sys.stderr)
    if as_json:
        print(json.dumps(summary, indent=2))


def _on_spark(options: dict[str, Any]) -> bool:
    return options.get("engine") == "spark"


def _check_spark_options(options: dict[str, Any]) -> None:
    given = options.keys() & {"master", "partitions", "distributed"}
    if given and not _on_spark(options):
        raise InputError(f"--{min(given)} needs --engine spark.")


def predict(as_json: bool = False, **options: Any) -> None:
    _check_spark_options(options)
    if _on_spark(options):
        from nodelabel.spark import commands

        del options["engine"]
        summary = commands.predict(**options)
    else:
        from nodelabel.workflows.classify import classify

        summary = classify(**options).summary
    _tell(summary, as_json)


def apply(model: str, as_json: bool = False, **options: Any) -> None:
    from nodelabel.workflows.labeller import load

    _check_spark_options(options)
    if _on_spark(options):
        from nodelabel.spark import commands

        del options["engine"]
        summary = commands.apply(load(model), **options)
    else:
        summary = load(model).apply(**options).summary
    _tell(summary, as_json)


def evaluate(
    dataset: str,
    data_dir: str | None = None,
    engine: str | None = None,
    seed: int = 0,
    method: str = DEFAULT_METHOD,
    as_json: bool = False,
    **options: Any,
) -> None:
    from nodelabel.datasets import load_dataset
    from nodelabel.workflows.evaluate import describe, evaluate

    if engine:
        options.setdefault("settings", {})["engine"] = engine
    data = load_dataset(dataset, data_dir)
    result = evaluate(data, method, first_seed=seed, show_progress=True, **options)
    print(json.dumps(result, indent=2) if as_json else describe(result))


def compare(as_json: bool = False, **options: Any) -> None:
    from nodelabel.workflows import comparison

    _check_spark_options(options)
    result = comparison.compare(**options)
    print(f"{result}\nThe pictures are in {options['out']}.", file=sys.stderr)
    if as_json:
        print(json.dumps(result.summary, indent=2))


def demo(out: str | None = None) -> None:
    from nodelabel.demo import synthetic_papers
    from nodelabel.report import can_plot
    from nodelabel.workflows.classify import classify

    folder = user_path(out) if out else _unused_demo_folder()
    paths = [folder / name for name in ("nodes.csv", "edges.csv", "labels.csv", "report.html")]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(
            f"{taken[0]} exists, and the demo would overwrite it. Choose another folder."
        )
    nodes_file, edges_file, labels_file, report_file = paths
    folder.mkdir(parents=True, exist_ok=True)
    nodes, edges, truth = synthetic_papers()
    write_bytes(nodes_file, nodes.to_csv(index=False).encode())
    write_bytes(edges_file, edges.to_csv(index=False).encode())

    report = report_file if can_plot() else None
    command = ["nodelabel", "predict", "--nodes", nodes_file, "--edges", edges_file]
    command += ["--label", "topic", "--out", labels_file]
    if report:
        command += ["--report", report]
    print(f"Made a synthetic graph of {len(nodes):,} papers, and now running:", file=sys.stderr)
    print(f"  {shlex.join(map(str, command))}\n", file=sys.stderr)

    result = classify(nodes_file, edges_file, "topic", out=labels_file, report=report)
    _tell(result.summary, as_json=False)
    table = result.table
    accuracy = (table["label"] == truth)[~table["known"]].mean()
    print(
        f"\nThe graph is synthetic, so its true topics are known: {accuracy:.1%} of the "
        f"predictions are right, from {result.summary['labels_fitted']} labels fitted. "
        f"They are in {labels_file}."
    )
    if report:
        print(f"Open {report} in a browser.")
    else:
        print("With the 'plot' extra, it writes a report too.")


def _unused_demo_folder() -> Path:
    folder = Path("nodelabel-demo")
    numbers = count(2)
    while folder.exists():
        folder = Path(f"nodelabel-demo-{next(numbers)}")
    return folder
