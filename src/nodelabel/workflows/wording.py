"""A run's summary in plain words and tables, for the terminal and the report."""

from collections import defaultdict
from typing import Any

from nodelabel.core.targets import BY_TASK, Multilabel, Positives
from nodelabel.models.registry import METHODS
from nodelabel.tables.table import shortlist
from nodelabel.workflows.text_table import Facts, TextTable, percent, percents
from nodelabel.workflows.verdicts import METRIC_WORDS, verdict

# These keep the summary to about a screen. --json has everything.
_MOST_CLASSES_SHOWN = 20
_MOST_COLUMNS_SHOWN = 8  # of each role


def in_words(summary: Facts) -> str:
    paragraphs = [
        answer(summary),
        _section("Read", _indented(input_lines(summary))),
        _section("Candidates, on hidden labels", _candidate_lines(summary)),
        _section(
            "Labels" if summary["task"] == Multilabel.task else "Classes", _class_lines(summary)
        ),
        _section("Notes", _indented(summary["notes"])),
        [_time(summary)],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def answer(summary: Facts) -> list[str]:
    """What was labelled, and how well."""
    method = METHODS[summary["method"]].in_words
    nodes = f"{summary['predicted']:,} of {summary['nodes']:,} nodes with {method}"
    lines = [f"Labelled {nodes}, fitted on {summary['labels_fitted']:,} labels."]
    if summary["task"] == Positives.task:
        lines = [
            f"Ranked {nodes}, from {summary['known']:,} known positives.",
            "Go by the column 'rank'. A 'score' is no probability: it compares a node with an "
            "average one, which has 1.",
        ]
    return [*lines, *verdict(summary), *graph_verdict(summary)]


def graph_verdict(summary: Facts) -> list[str]:
    if not (effect := summary.get("graph_effect")):
        return []
    outcome = "helped" if effect["helped"] else "did not clearly help"
    measure = METRIC_WORDS[effect["metric"]]
    return [f"The graph {outcome}: without it, {measure} is {effect['without']:.1%}."]


def input_lines(summary: Facts) -> list[str]:
    """A line for each table, each link and each role of columns."""
    nodes, edges = summary["read"]["nodes"], summary["read"]["edges"]
    line = f"{nodes['name']}: {nodes['rows']:,} nodes"
    if nodes["id"] is not None:
        line += f", with ids in {nodes['id']!r}"
    if nodes["label"] is not None:
        line += f"; {summary['known']:,} labels in {nodes['label']!r}"
    lines = [line]
    if not (kind := BY_TASK[summary["task"]]).exclusive:
        lines.append(f"task: {kind.task}, which is {kind.in_words} (see --task)")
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


_DROPPED = "dropped"  # after the first folds


def candidate_table(summary: Facts) -> TextTable:
    candidates = summary.get("candidates")
    metric = summary.get("metric") or "accuracy"
    rows = [_candidate_row(candidate, metric) for candidate in candidates] if candidates else []
    if all(weight == _DROPPED for _, _, weight, _ in rows):  # they were compared, and not blended
        rows = [[name, accuracy, seconds] for name, accuracy, _, seconds in rows]
        return TextTable(["", METRIC_WORDS[metric], "seconds"], rows)
    return TextTable(["", METRIC_WORDS[metric], "weight", "seconds"], rows)


def _candidate_row(candidate: Facts, metric: str) -> list[str]:
    name, seconds = candidate["name"], candidate["seconds"]
    if seconds is None:
        return [name, "skipped", "", ""]
    weight = _DROPPED if candidate["weight"] is None else percent(candidate["weight"])
    return [name, percent(candidate.get(metric)), weight, f"{seconds:.1f}"]


def _candidate_lines(summary: Facts) -> list[str]:
    table = candidate_table(summary)
    return table.lines() if table.rows else []


def class_table(summary: Facts) -> TextTable:
    header = ["", "known", "predicted"]
    first: Facts = next(iter(summary["classes"]), {})
    header += ["recall", "90% interval", "precision"] * ("recall" in first) + ["F1"] * (
        "f1" in first
    )
    return TextTable(header, [_class_row(figures) for figures in summary["classes"]])


def _class_row(figures: Facts) -> list[str]:
    row = [figures["label"], f"{figures['known']:,}", f"{figures['predicted']:,}"]
    if "recall" in figures:
        row += [
            percent(figures["recall"]),
            percents(figures["recall_interval"]),
            percent(figures["precision"]),
        ]
    return [*row, percent(figures["f1"])] if "f1" in figures else row


def _class_lines(summary: Facts) -> list[str]:
    table = class_table(summary)
    left_out = len(table.rows) - _MOST_CLASSES_SHOWN
    if not table.rows or summary["task"] == Positives.task:
        return []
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
