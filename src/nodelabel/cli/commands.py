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
    if options.get("engine") == "spark":
        return bool(options.pop("engine"))
    if given := options.keys() & {"master", "partitions", "distributed"}:
        raise InputError(f"--{min(given)} needs --engine spark.")
    return False


def predict(as_json: bool = False, **options: Any) -> None:
    if _on_spark(options):
        from nodelabel.spark import commands

        return _tell(commands.predict(**options), as_json)
    from nodelabel.workflows.classify import classify

    _tell(classify(**options).summary, as_json)


def apply(model: str, as_json: bool = False, **options: Any) -> None:
    from nodelabel.workflows.labeller import load

    if _on_spark(options):
        from nodelabel.spark import commands

        return _tell(commands.apply(load(model), **options), as_json)
    _tell(load(model).apply(**options).summary, as_json)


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

    _on_spark(dict(options))
    result = comparison.compare(**options)
    print(f"{result}\nThe pictures are in {options['out']}.", file=sys.stderr)
    if as_json:
        print(json.dumps(result.summary, indent=2))


def demo(out: str | None = None) -> None:
    from nodelabel.demo import synthetic_papers
    from nodelabel.report import can_plot
    from nodelabel.workflows.classify import classify

    names = (Path("nodelabel-demo" + (f"-{n}" if n > 1 else "")) for n in count(1))
    folder = user_path(out) if out else next(name for name in names if not name.exists())
    paths = [folder / name for name in ("nodes.csv", "edges.csv", "labels.csv", "report.html")]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(
            f"{taken[0]} exists, and the demo would overwrite it. Choose another folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    nodes, edges, truth = synthetic_papers()
    write_bytes(paths[0], nodes.to_csv(index=False).encode())
    write_bytes(paths[1], edges.to_csv(index=False).encode())
    command = "nodelabel predict --nodes {} --edges {} --label topic --out {}"
    report = paths[3] if can_plot() else None
    command += " --report {}" if report else ""
    print(f"Made a synthetic graph of {len(nodes):,} papers, and now running:", file=sys.stderr)
    print(f"  {command.format(*(shlex.quote(str(path)) for path in paths))}\n", file=sys.stderr)

    result = classify(paths[0], paths[1], "topic", out=paths[2], report=report)
    _tell(result.summary, as_json=False)
    table = result.table
    right = (table["label"] == truth)[~table["known"]].mean()
    print(
        f"\nThe graph is synthetic, so its true topics are known: {right:.1%} of the predictions "
        f"are right, from {result.summary['labels_fitted']} labels fitted. They are in {paths[2]}."
    )
    print(
        f"Open {report} in a browser."
        if report
        else "With the 'plot' extra, it writes a report too."
    )
