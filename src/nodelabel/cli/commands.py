"""What each command does. Each imports only what it needs."""

import json
import sys
from typing import Any

from nodelabel.errors import InputError
from nodelabel.models.registry import DEFAULT_METHOD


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


def demo(name: str = "papers", out: str | None = None) -> None:
    from nodelabel.cli.demo import run_demo

    run_demo(name, out)
