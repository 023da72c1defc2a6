"""A run's summary in plain words and tables, for the terminal and the report."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from nodelabel.core.targets.binary import AVERAGE_PRECISION
from nodelabel.models.registry import METHODS
from nodelabel.tables.table import shortlist

# These keep the summary to about a screen. --json has everything.
_MOST_CLASSES_SHOWN = 20
_MOST_COLUMNS_SHOWN = 8  # of each role
_WIDEST_CELL = 40

METRIC_WORDS = {"accuracy": "accuracy", AVERAGE_PRECISION: "average precision"}
_RANKS_IN_WORDS = (100, 1000)
_FEW_POSITIVES = 10  # held-out ones, below which no figure for a ranking means much

Facts = Mapping[str, Any]  # a `Summary`


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def lines(self) -> list[str]:
        """Indented, with the first column to the left and the others to the right."""
        rows = [self.header]
        for row in self.rows:
            rows.append([_printable(cell)[:_WIDEST_CELL] for cell in row])
        first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = []
        for first, *others in rows:
            cells = [first.ljust(first_width), *map(str.rjust, others, widths)]
            lines.append("  " + "  ".join(cells).rstrip())
        return lines


def in_words(summary: Facts) -> str:
    paragraphs = [
        answer(summary),
        _section("Read", _indented(input_lines(summary))),
        _section("Candidates, on hidden labels", _candidate_lines(summary)),
        _section("Classes", _class_lines(summary)),
        _section("Notes", _indented(summary["notes"])),
        [_time(summary)],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def answer(summary: Facts) -> list[str]:
    """What was labelled, and how well."""
    method = METHODS[summary["method"]].in_words
    labelled = (
        f"Labelled {summary['predicted']:,} of {summary['nodes']:,} nodes with {method}, "
        f"fitted on {summary['labels_fitted']:,} labels."
    )
    return [labelled, *_ranking(summary), *_accuracy(summary), *graph_verdict(summary)]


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
    ranks = [rank for rank in figures["by_rank"] if rank["rank"] in _RANKS_IN_WORDS]
    expected = [
        f"of the top {rank['rank']:,}, about {rank['precision'] * rank['rank']:,.0f} are "
        f"{positive!r}, which is {rank['recall']:.0%} of them"
        for rank in ranks or figures["by_rank"][:1]
    ]
    flagged = f"{row['predicted']:,} nodes were flagged as {positive!r}"
    if row["predicted"] and row["precision"] is not None:
        flagged += (
            f", at a precision of about {row['precision']:.0%} and a recall of {row['recall']:.0%}"
        )
    return [
        f"One class is rare, so go by the column 'rank'{whom}: {'; '.join(expected)}.",
        f"Average precision{whom}: {figures[AVERAGE_PRECISION]:.1%} (90% interval "
        f"{_interval(figures['average_precision_interval'])}), where guessing scores {share:.1%}. "
        f"ROC AUC is {figures['roc_auc']:.1%}.",
        f"{flagged}. --top, --precision or --recall sets who is.",
    ]


def _accuracy(summary: Facts) -> list[str]:
    if not (held_out := summary.get("held_out")):
        return []
    estimate = summary["estimate"]
    count = f"{held_out['labels_hidden']:,}"
    as_found = (
        f"Held-out accuracy, on the {count} labels hidden in turn: {held_out['accuracy']:.1%}."
    )
    if not estimate:
        return [
            f"Accuracy cannot be estimated: {summary['estimate_withheld']}.",
            "Their confidence may be too high as well. To mend both, label some nodes picked "
            "at random.",
            f"{as_found} This, and all figures below, hold for the labelled nodes only.",
        ]
    lines = [
        f"Estimated accuracy: {estimate['accuracy']:.1%} (90% interval "
        f"{_interval(estimate['interval'])}), from {count} labels hidden in turn.",
        f"Macro-F1 is {estimate['macro_f1']:.1%}. Always guessing the commonest class would "
        f"score {estimate['commonest_class']:.1%}.",
    ]
    if causes := estimate["corrected_for"]:
        lines.append(
            f"The labelled nodes differ from the rest, so the estimate is corrected for: "
            f"{', '.join(causes)}. {as_found}"
        )
    elif summary["predicted"]:
        lines.append("The labelled nodes resemble the rest in all that was measured.")
    return lines


def graph_verdict(summary: Facts) -> list[str]:
    if not (effect := summary.get("graph_effect")):
        return []
    verdict = "helped" if effect["helped"] else "did not clearly help"
    measure = METRIC_WORDS[effect["metric"]]
    return [f"The graph {verdict}: without it, {measure} is {effect['without']:.1%}."]


def input_lines(summary: Facts) -> list[str]:
    """A line for each table, each link and each role of columns."""
    nodes, edges = summary["read"]["nodes"], summary["read"]["edges"]
    line = f"{nodes['name']}: {nodes['rows']:,} nodes"
    if nodes["id"] is not None:
        line += f", with ids in {nodes['id']!r}"
    if nodes["label"] is not None:
        line += f"; {summary['known']:,} labels in {nodes['label']!r}"
    lines = [line]
    if edges:
        weights = "" if edges["weight"] is None else f", weighted by {edges['weight']!r}"
        lines.append(
            f"{edges['name']}: {edges['rows']:,} edges from {edges['source']!r} to "
            f"{edges['target']!r}{weights}"
        )
    lines += map(_table_line, summary["read"].get("tables", []))
    lines += map(_link_line, summary["read"].get("links", []))
    by_role = defaultdict(list)
    for column in summary["columns"]:
        by_role[column["role"]].append(column)
    return lines + [_role_line(role, columns) for role, columns in by_role.items()]


def _table_line(table: Facts) -> str:
    line = f"{table['name']}: {table['rows']:,} {table['holds']}"
    return line if table["id"] is None else f"{line}, with ids in {table['id']!r}"


def _link_line(link: Facts) -> str:
    return f"link: {link['from']} -> {link['to']} (by {link['found_by']})"


def _role_line(role: str, columns: list[dict[str, Any]]) -> str:
    names = shortlist((column["name"] for column in columns), _MOST_COLUMNS_SHOWN)
    features = sum(column["features"] for column in columns)
    if models := {column["embedding"] for column in columns if "embedding" in column}:
        return f"{role}: {names} ({features:,} features, with embeddings by {min(models)})"
    if features > len(columns):
        return f"{role}: {names} ({features:,} features)"
    return f"{role}: {names}"


def candidate_table(summary: Facts) -> TextTable:
    candidates = summary.get("candidates")
    metric = summary.get("metric") or "accuracy"
    rows = [_candidate_row(candidate, metric) for candidate in candidates] if candidates else []
    if all(weight == "-" for _, _, weight, _ in rows):  # they were compared, and not blended
        rows = [[name, accuracy, seconds] for name, accuracy, _, seconds in rows]
        return TextTable(["", "accuracy", "seconds"], rows)
    return TextTable(["", METRIC_WORDS[metric], "weight", "seconds"], rows)


def _candidate_row(candidate: Facts, metric: str) -> list[str]:
    name, seconds = candidate["name"], candidate["seconds"]
    if seconds is None:
        return [name, "skipped", "", ""]
    return [name, _percent(candidate[metric]), _percent(candidate["weight"]), f"{seconds:.1f}"]


def _candidate_lines(summary: Facts) -> list[str]:
    table = candidate_table(summary)
    return table.lines() if table.rows else []


def class_table(summary: Facts) -> TextTable:
    header = ["", "known", "predicted"]
    if summary.get("held_out"):
        header += ["recall", "90% interval", "precision"]
    return TextTable(header, [_class_row(figures) for figures in summary["classes"]])


def _class_row(figures: Facts) -> list[str]:
    row = [figures["label"], f"{figures['known']:,}", f"{figures['predicted']:,}"]
    if "recall" in figures:
        row += [
            _percent(figures["recall"]),
            _interval(figures["recall_interval"]),
            _percent(figures["precision"]),
        ]
    return row


def _class_lines(summary: Facts) -> list[str]:
    table = class_table(summary)
    left_out = len(table.rows) - _MOST_CLASSES_SHOWN
    if left_out <= 0:
        return table.lines()
    half = _MOST_CLASSES_SHOWN // 2  # the commonest and the rarest
    lines = TextTable(table.header, table.rows[:half] + table.rows[-half:]).lines()
    lines.insert(half + 1, f"  ({left_out:,} more, which --json lists)")
    return lines


def _time(summary: Facts) -> str:
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in summary["seconds"].items())
    where = f"with {summary['engine']} on {summary['device']}"
    return f"Time {sum(summary['seconds'].values()):.2f} s {where}: {stages}"


def _section(title: str, lines: list[str]) -> list[str]:
    return [title, *lines] if lines else []


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _interval(ends: list[float] | None) -> str:
    return "-" if ends is None else f"{100 * ends[0]:.1f} to {ends[1]:.1%}"


def _printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return text if text.isprintable() else repr(text)
