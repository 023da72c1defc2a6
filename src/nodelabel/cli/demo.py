"""``nodelabel demo``: writes synthetic files, and labels them as a user would."""

import shlex
import sys
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from nodelabel.demo import synthetic_papers, synthetic_shop
from nodelabel.errors import InputError
from nodelabel.report import can_plot
from nodelabel.support.files import user_path, write_bytes
from nodelabel.workflows.classify import classify


class _Demo(NamedTuple):
    what: str
    files: dict[Path, pd.DataFrame]
    arguments: dict[str, Any]  # of `classify`, and of the command
    truth: pd.Series


def _papers(folder: Path) -> _Demo:
    nodes, edges, truth = synthetic_papers()
    paths = {"nodes": folder / "nodes.csv", "edges": folder / "edges.csv"}
    files = {paths["nodes"]: nodes, paths["edges"]: edges}
    return _Demo(f"graph of {len(nodes):,} papers", files, paths | {"label": "topic"}, truth)


def _shop(folder: Path) -> _Demo:
    tables, truth = synthetic_shop()
    files = {folder / "shop" / f"{name}.csv": table for name, table in tables.items()}
    arguments = {"tables": folder / "shop", "label": "customers.churned"}
    return _Demo(f"shop with {len(truth):,} customers", files, arguments, truth)


def run_demo(name: str, out: str | None) -> None:
    folder = user_path(out) if out else _unused_folder()
    demo = _shop(folder) if name == "shop" else _papers(folder)
    outputs = {"out": folder / "labels.csv", "report": folder / "report.html"}
    if taken := [path for path in (*demo.files, *outputs.values()) if path.exists()]:
        raise InputError(
            f"{taken[0]} exists, and the demo would overwrite it. Choose another folder."
        )
    for path, table in demo.files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, table.to_csv(index=False).encode())
    if not can_plot():
        del outputs["report"]

    arguments: dict[str, Any] = demo.arguments | outputs
    words = [word for option, value in arguments.items() for word in (f"--{option}", str(value))]
    print(f"Made a synthetic {demo.what}, and now running:", file=sys.stderr)
    print(f"  {shlex.join(['nodelabel', 'predict', *words])}\n", file=sys.stderr)
    result = classify(**arguments)
    print(result.summary, file=sys.stderr)

    table = result.table
    accuracy = (table["label"] == demo.truth)[~table["known"]].mean()
    print(
        f"\nThe data is synthetic, so its true labels are known: {accuracy:.1%} of the "
        f"predictions are right, from {result.summary['labels_fitted']} labels fitted. "
        f"They are in {outputs['out']}."
    )
    if "report" in outputs:
        print(f"Open {outputs['report']} in a browser.")
    else:
        print("With the 'plot' extra, it writes a report too.")


def _unused_folder() -> Path:
    folder = Path("nodelabel-demo")
    numbers = count(2)
    while folder.exists():
        folder = Path(f"nodelabel-demo-{next(numbers)}")
    return folder
