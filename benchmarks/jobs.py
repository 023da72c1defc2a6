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
from sklearn.metrics import average_precision_score, r2_score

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
    result = classify(
        tables=tables, label=facts["label"], embed=embed, probabilities=True, show_progress=False
    )
    seconds = time.perf_counter() - start

    found = result.table.set_index("id").loc[rest.index.astype(str)]
    figures = result.summary["estimate" if facts["metric"] == "recall_at_100" else "held_out"]
    return len(given), *scores(facts, found, rest, figures), seconds


def scores(facts, found, rest, held):
    """On the answers that were not given, on held-out labels, and by guessing."""
    match facts["metric"]:
        case "accuracy":
            score = np.mean(found["label"].to_numpy() == rest.to_numpy())
            return score, held["accuracy"], held["commonest_class"]
        case "average_precision":
            score = average_precision_score(rest == facts["positive"], found["score"])
            return score, held["average_precision"], held["positive_share"]
        case "r2":
            return r2_score(rest, found["label"]), held["r2"], 0
        case "recall_at_100":
            recalls = {row["rank"]: row["recall"] for row in held["by_rank"]}
            return np.mean(found["rank"] <= 100), recalls[100], 100 / max(recalls)
    true = [set(cell.split(" | ")) for cell in rest]
    said = [set(cell.split(" | ")) for cell in found["label"]]
    if facts["metric"] == "micro_f1_top_k":  # each node gets as many labels as it truly has
        chances = found.filter(like="p_")
        ranked = chances.columns.str[2:].to_numpy()[np.argsort(-chances.to_numpy())]
        said = [set(names[: len(own)]) for names, own in zip(ranked, true, strict=True)]
    hits = sum(len(one & other) for one, other in zip(true, said, strict=True))
    return 2 * hits / sum(map(len, true + said)), held["micro_f1"], held["guessing"]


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
