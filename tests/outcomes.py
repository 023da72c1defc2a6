"""How a run really did, beside what it says of itself."""

from types import SimpleNamespace

import numpy as np

from nodelabel import classify


def outcome(nodes, edges, truth, **options):
    """The result's summary, and how it really did on the predicted nodes."""
    result = classify(nodes, edges, "team", **options)
    table = result.table[: len(truth)]
    rest = table[~table["known"]]
    truth = truth[rest.index].astype(str)
    found = SimpleNamespace(
        summary=result.summary,
        estimate=result.summary["estimate"],
        accuracy=(rest["label"] == truth).mean(),
        confidence=rest["confidence"].mean(),
        labels=rest["label"],
    )
    if "plausible" in rest:
        found.sets = [cell.split(" | ") for cell in rest["plausible"]]
        found.coverage = np.mean(
            [label in labels for label, labels in zip(truth, found.sets, strict=True)]
        )
    return found


def noisy_columns(truth, random, noise, width=6):
    centres = random.standard_normal((truth.max() + 1, width))
    values = centres[truth] + noise * random.standard_normal((len(truth), width))
    return {f"x{place}": column for place, column in enumerate(values.T)}
