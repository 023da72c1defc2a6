"""How good a result is expected to be, in words, for each kind of target."""

from collections.abc import Callable

from nodelabel.core.targets import Multiclass, Multilabel, Positives, Regression
from nodelabel.core.targets.binary import AVERAGE_PRECISION
from nodelabel.support.figures import in_digits
from nodelabel.workflows.text_table import Facts, percent, percents

METRIC_WORDS = {
    "accuracy": "accuracy",
    AVERAGE_PRECISION: "average precision",
    "micro_f1": "micro-F1",
    "roc_auc": "ROC AUC",
    "r2": "R²",
}
_RANKS_IN_WORDS = (100, 1000)
_FEW_POSITIVES = 10  # held-out ones, below which no figure for a ranking means much


def verdict(summary: Facts) -> list[str]:
    """Nothing, unless labels were held out."""
    return _BY_TASK[summary["task"]](summary) if summary.get("held_out") else []


def _of_classes(summary: Facts) -> list[str]:
    def beside(figures: Facts) -> list[str]:
        return [
            f"Macro-F1 is {figures['macro_f1']:.1%}. Always guessing the commonest class would "
            f"score {figures['commonest_class']:.1%}."
        ]

    return [
        *_ranking(summary),
        *_estimate(summary, "accuracy", beside, "confidence may be too high"),
    ]


def _of_several_labels(summary: Facts) -> list[str]:
    def beside(figures: Facts) -> list[str]:
        return [
            f"Of the labels predicted, about {figures['precision']:.0%} are right, and they are "
            f"{figures['recall']:.0%} of the true ones. A node gets those with a probability of "
            f"{figures['threshold']:.0%} or more.",
            f"Macro-F1 is {figures['macro_f1']:.1%}. Always guessing the commonest labels would "
            f"score a micro-F1 of {figures['guessing']:.1%}.",
        ]

    return _estimate(summary, "micro_f1", beside, "confidence may be too high")


def _of_a_number(summary: Facts) -> list[str]:
    def beside(figures: Facts) -> list[str]:
        lines = [
            f"A prediction is off by {in_digits(figures['mae'], 3)} on average; always "
            f"guessing the median would be off by {in_digits(figures['guessing_mae'], 3)}."
        ]
        if figures["coverage"] is not None:
            lines.append(
                f"About {figures['coverage']:.0%} of the true numbers lie between 'low' and "
                f"'high', which are {in_digits(figures['interval_width'], 3)} apart on average."
            )
        if figures["compressed"]:
            lines.append(
                "The numbers have a long tail, so they were fitted on a logarithmic scale. The "
                "figures for the graph and for the candidates are on that scale."
            )
        return lines

    return _estimate(summary, "r2", beside, "intervals may be too narrow")


def _of_positives(summary: Facts) -> list[str]:
    if not (figures := summary["estimate"]):
        return [f"How good the ranking is cannot be estimated: {summary['estimate_withheld']}."]
    expected = [
        f"the top {row['rank']:,} hold about {row['recall']:.0%} (90% interval "
        f"{percents(row['interval'])})"
        for row in _ranks(figures)
    ]
    return [
        f"Of the nodes that are {figures['positive']!r} but not known to be, "
        f"{'; '.join(expected)}.",
        f"That is how {figures['labels_hidden']:,} known ones came back when hidden in turn, with "
        f"a ROC AUC of {figures['roc_auc']:.1%} where guessing scores 50%. It holds if the others "
        "are like them.",
    ]


def _estimate(
    summary: Facts, metric: str, beside: Callable[[Facts], list[str]], danger: str
) -> list[str]:
    """The main figure, and those `beside` it. `danger` is what else may be off without one."""
    held_out, estimate, name = summary["held_out"], summary["estimate"], METRIC_WORDS[metric]
    count = f"{held_out['labels_hidden']:,}"
    as_found = (
        f"Held-out {name}, on the {count} labels hidden in turn: {percent(held_out[metric])}."
    )
    if not estimate:
        return [
            f"{name[0].upper()}{name[1:]} cannot be estimated: {summary['estimate_withheld']}.",
            f"Their {danger} as well. To mend both, label some nodes picked at random.",
            f"{as_found} This, and all figures below, hold for the labelled nodes only.",
        ]
    lines = [
        f"Estimated {name}: {estimate[metric]:.1%} (90% interval "
        f"{percents(estimate['interval'])}), from {count} labels hidden in turn.",
        *beside(estimate),
    ]
    if causes := estimate["corrected_for"]:
        lines.append(
            f"The labelled nodes differ from the rest, so the estimate is corrected for: "
            f"{', '.join(causes)}. {as_found}"
        )
    elif summary["predicted"]:
        lines.append("The labelled nodes resemble the rest in all that was measured.")
    return lines


def _ranks(figures: Facts) -> list[Facts]:
    rows = figures["by_rank"]
    return [row for row in rows if row["rank"] in _RANKS_IN_WORDS] or list(rows[:1])


def _ranking(summary: Facts) -> list[str]:
    """What to expect of the first ranks, where one of two classes is rare."""
    if summary.get("metric") != AVERAGE_PRECISION:
        return []
    figures = summary["estimate"] or summary["held_out"]
    positive, share = figures["positive"], figures["positive_share"]
    (row,) = (row for row in summary["classes"] if row["label"] == positive)
    if row["known"] < _FEW_POSITIVES:
        return [
            f"Go by the column 'rank'. With only {row['known']} labels of {positive!r}, how good "
            "it is cannot be estimated."
        ]
    whom = "" if summary["estimate"] else " among the labelled nodes"
    expected = [
        f"of the top {rank['rank']:,}, about {rank['precision'] * rank['rank']:,.0f} are "
        f"{positive!r}, which is {rank['recall']:.0%} of them"
        for rank in _ranks(figures)
    ]
    flagged = f"{row['predicted']:,} nodes were flagged as {positive!r}"
    if row["predicted"] and row["precision"] is not None:
        flagged += (
            f", at a precision of about {row['precision']:.0%} and a recall of {row['recall']:.0%}"
        )
    return [
        f"One class is rare, so go by the column 'rank'{whom}: {'; '.join(expected)}.",
        f"Average precision{whom}: {figures[AVERAGE_PRECISION]:.1%} (90% interval "
        f"{percents(figures['average_precision_interval'])}), where guessing scores {share:.1%}. "
        f"ROC AUC is {figures['roc_auc']:.1%}.",
        f"{flagged}. --top, --precision or --recall sets who is.",
    ]


_BY_TASK = {
    Multiclass.task: _of_classes,
    Multilabel.task: _of_several_labels,
    Positives.task: _of_positives,
    Regression.task: _of_a_number,
}
