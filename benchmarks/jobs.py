"""Scores whole jobs, given nothing but a folder of tables and the name of the label.

A job's folder holds `tables/`; `job.json`, with its `label`, `metric` and any `positive`; and
`answers.csv.gz`, with each `id`'s `answer` and whether it is `given` in each `split`.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import header, print_machine, row
from sklearn.metrics import average_precision_score

from nodelabel import classify


def run(folder, facts, answers, shuffled, embed):
    """The labels fitted; the score, the held-out one and that of guessing; and the seconds."""
    name, column = facts["label"].split(".")
    tables = {path.name.split(".")[0]: path for path in (folder / "tables").iterdir()}
    own = (pd.read_parquet if tables[name].suffix == ".parquet" else pd.read_csv)(tables[name])
    given, rest = (answers["answer"][answers["given"] == flag] for flag in (1, 0))
    if shuffled:
        given[:] = np.random.default_rng(0).permutation(given)
    tables[name] = own.assign(**{column: own["id"].map(given)})
    start = time.perf_counter()
    result = classify(tables=tables, label=facts["label"], embed=embed, show_progress=False)
    seconds = time.perf_counter() - start

    found = result.table.set_index("id").loc[rest.index.astype(str)]
    held = result.summary["held_out"]
    if facts["metric"] == "accuracy":
        score = np.mean(found["label"].to_numpy() == rest.to_numpy())
        return len(given), score, held["accuracy"], held["commonest_class"], seconds
    score = average_precision_score(rest == facts["positive"], found["score"])
    return len(given), score, held["average_precision"], held["positive_share"], seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", type=Path, help="their folders")
    parser.add_argument("--shuffled", action="store_true", help="shuffle the given labels")
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--splits", type=int, help="at most so many")
    options = parser.parse_args()
    print_machine()
    header("Job", "Metric", "Labels", "Score %", "Held out %", "Guessing %", "Seconds")
    for folder in options.jobs:
        facts = json.loads((folder / "job.json").read_text())
        answers = pd.read_csv(folder / "answers.csv.gz", keep_default_na=False, index_col="id")
        splits = [own for _, own in answers.groupby("split")][: options.splits]
        runs = [run(folder, facts, own, options.shuffled, options.embed) for own in splits]
        labels, *shares, seconds = np.mean(runs, axis=0)
        cells = (f"{100 * share:.1f}" for share in shares)
        row(folder.name, facts["metric"], f"{labels:,.0f}", *cells, f"{seconds:.0f}")
