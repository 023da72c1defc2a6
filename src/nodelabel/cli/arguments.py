"""The commands' options. One that is not given is left out, so defaults live in the library."""

import argparse
import ast
from typing import Any, NoReturn

from nodelabel import __version__
from nodelabel.engines import NAMES
from nodelabel.errors import InputError
from nodelabel.models.registry import DEFAULT_METHOD, OFFERED
from nodelabel.tables.options import ROLES, TASKS

_ENGINES = f"{', '.join(NAMES[:-1])} or {NAMES[-1]} (default: numba)"
_NODES = "a row for each node: CSV, TSV, Parquet, xlsx or JSON lines; repeatable"
_EDGES = "a row for each edge, or an adjacency matrix or list; repeatable"
_GRAPH = (
    "both in one: GraphML, GML, GEXF, node-link JSON, Pajek, SIF, MATLAB, Matrix Market, "
    "an adjacency list, .npz or LINQS"
)
_TABLES = "tables that refer to each other: a file, folder, workbook or database; repeatable"
_EMBED = (
    "encode text with a pretrained sentence model: a folder, or a name on the Hugging Face hub "
    "(default: all-MiniLM-L6-v2)"
)
_TASK = "one class a node, several labels, positives only, or numbers (default: as the labels show)"
_UNKNOWN = "a label that means unknown, or '' if only empty cells do; repeatable"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.register("action", None, _Once)  # for every option that names no action

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


class _Once(argparse.Action):
    """Stores a value, and refuses a second one that differs."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, value)
        if option and earlier != value:
            parser.error(f"{option} takes one value, but was given {earlier!r} and {value!r}")
        setattr(namespace, self.dest, value)


class _Switch(argparse.BooleanOptionalAction):
    """--NAME and --no-NAME, which may not come together."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        super().__call__(parser, namespace, value, option)
        if earlier not in (None, getattr(namespace, self.dest)):
            parser.error(f"{' and '.join(self.option_strings)} contradict each other")


class _Files(argparse.Action):
    """Stores one path as it is, and several as a list."""

    def __call__(self, parser: Any, namespace: Any, path: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, [])
        paths = [earlier] if isinstance(earlier, str) else earlier
        setattr(namespace, self.dest, [*paths, path] if paths else path)


class _Pairs(argparse.Action):
    """Gathers repeated NAME=VALUE options into a dictionary."""

    def __call__(self, parser: Any, namespace: Any, text: Any, option: str | None = None) -> None:
        name, equals, value = text.rpartition("=")
        if not equals:
            parser.error(f"{option} takes {self.metavar}, not {text!r}")
        pairs = vars(namespace).setdefault(self.dest, {})
        name = name.strip()
        value = self.const(value.strip())  # each option gives its converter as `const`
        if name in pairs and pairs[name] != value:
            parser.error(f"{option} gives {name!r} two values, {pairs[name]!r} and {value!r}")
        pairs[name] = value


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _add_files(parser: argparse.ArgumentParser, training: bool) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--nodes", metavar="FILE", action=_Files, help=_NODES)
    add("--edges", metavar="FILE", action=_Files, help=_EDGES)
    add("--graph", metavar="FILE", help=_GRAPH)
    add("--tables", metavar="PATH", action=_Files, help=_TABLES)
    add("--label", metavar="COLUMN", help="the known labels, as TABLE.COLUMN with --tables")
    add("--labels", metavar="FILE", action=_Files, help="labels to join by id; repeatable")
    add("--id", metavar="COLUMN", help="the ids, or 'none' to number the rows from 0")
    if training:
        add("--task", choices=TASKS, type=str.lower, help=_TASK)
        add("--ignore", metavar="COLUMN", action="append", help="leave a column out; repeatable")
        add(
            "--role",
            metavar="COLUMN=ROLE",
            dest="roles",
            action=_Pairs,
            const=str,
            help=f"read a column as one of: {', '.join(ROLES)}; repeatable",
        )
        add(
            "--id-as-text",
            action=_Switch,
            help="use the words in the ids as features (auto may do so itself)",
        )
        add("--exact-labels", action="store_true", help="keep spellings such as Co and CO apart")
        add(
            "--link",
            metavar="TABLE.COLUMN=TABLE",
            dest="links",
            action=_Pairs,
            const=str,
            help="the table whose ids a column holds, or 'none'; repeatable",
        )
        add("--node-type", metavar="COLUMN", help="what tells the kinds of --nodes apart")
        add("--edge-type", metavar="COLUMN", help="what tells the kinds of edges apart")
    embed = _EMBED if training else "where the sentence model of training is now, if it has moved"
    add("--embed", metavar="MODEL", nargs="?", const=True, help=embed)
    add("--unknown", metavar="TEXT", action="append", help=_UNKNOWN)
    add("--source", metavar="COLUMN", help="where an edge starts")
    add("--target", metavar="COLUMN", help="where an edge ends")
    add("--weight", metavar="COLUMN", help="the edges' weights, or 'none'")
    add = parser.add_argument_group("how the files are written").add_argument
    add(
        "--no-header",
        dest="header",
        action="store_false",
        help="node and label files have no header; their columns are 1, 2, ...",
    )
    add("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8)")
    add("--delimiter", metavar="MARK", help="what separates cells: one character, or 'tab'")
    add("--label-separator", metavar="MARK", help="what separates the labels within a cell")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--sheet", metavar="NAME", help="a workbook's sheet, where none is called nodes or edges")


def _add_method(parser: argparse.ArgumentParser, several: bool = False) -> Any:
    add = parser.add_argument_group("method").add_argument
    if several:
        add("--methods", metavar="NAMES", help="separated by commas (default: mlp,gcn,ogc)")
    else:
        add(
            "--method",
            choices=OFFERED,
            type=str.lower,
            help=f"default: {DEFAULT_METHOD}; on Spark, gcn",
        )
    add(
        "--set",
        metavar="NAME=VALUE",
        dest="settings",
        action=_Pairs,
        const=_value,
        help="a setting of the method, such as hidden=64; repeatable",
    )
    add("--engine", metavar="NAME", type=str.lower, help=_ENGINES)
    add("--seed", metavar="N", type=int, help="default: 0")
    return add


def _add_spark(parser: argparse.ArgumentParser, training: bool) -> None:
    add = parser.add_argument_group("with --engine spark").add_argument
    add("--master", metavar="URL", help="default: that of spark-submit, else local[*]")
    add("--partitions", metavar="N", type=_count, help="default: one for each 400 MB or core")
    if training:
        add(
            "--distributed",
            action=_Switch,
            help="train GCN and MLP across partitions (default: only if need be)",
        )


def _add_output(parser: argparse.ArgumentParser) -> Any:
    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="FILE", required=True, help="the labels: .csv, .tsv, .parquet or .xlsx")
    add("--probabilities", action="store_true", help="add a column for each class")
    add(
        "--coverage",
        metavar="SHARE",
        type=float,
        help="add each node's plausible labels, which hold the true one this often",
    )
    add(
        "--positive",
        metavar="LABEL",
        help="of two classes, the one to rank by (default: the rarer)",
    )
    add("--top", metavar="N", type=_count, help="give that class to the first N nodes")
    add("--precision", metavar="SHARE", type=float, help="or to as many as keep this precision")
    add("--recall", metavar="SHARE", type=float, help="or to as many as find this share of it")
    _add_json(add)
    return add


def _add_dataset(parser: argparse.ArgumentParser, **keywords: Any) -> Any:
    add = parser.add_argument
    add(
        "dataset",
        metavar="DATASET",
        **keywords,
        help="cora, citeseer, pubmed, an .npz file, or a LINQS folder or zip",
    )
    add("--data-dir", metavar="DIR", help="look for data sets here, and download nothing")
    add("--split", metavar="NAME", help="public, few, many or first:N (default: public, else few)")
    return add


def _add_json(add: Any) -> None:
    add("--json", dest="as_json", action="store_true", help="print the summary as JSON")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="nodelabel", description="Label every node of a graph from a few labels.")
    parser.add_argument("--version", action="version", version=f"nodelabel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )

    predict = command("predict", "label the nodes in your own files")
    _add_files(predict, training=True)
    add = _add_method(predict)
    add("--balance", action="store_true", help="weight all classes equally")
    add("--effort", choices=("low", "normal", "high"), help="how much auto tries (default: normal)")
    add("--time-limit", metavar="SECONDS", type=float, help="auto skips candidates to keep to it")
    add(
        "--no-estimate",
        dest="estimate",
        action="store_false",
        help="with a named method, fit once: no estimate and no calibration",
    )
    add = _add_output(predict)
    add("--report", metavar="FILE.html", help="a page with the answer, a map and the evidence")
    add("--review", metavar="FILE", help="a table of labels to check and nodes to label next")
    add("--save", metavar="MODEL", help="store the model for 'nodelabel apply'")
    _add_spark(predict, training=True)

    apply = command("apply", "label another graph with a saved model")
    apply.add_argument("model", metavar="MODEL", help="a file from 'nodelabel predict --save'")
    apply.add_argument("--engine", metavar="NAME", type=str.lower, help=_ENGINES)
    _add_files(apply, training=False)
    _add_output(apply)
    _add_spark(apply, training=False)

    evaluate = command("evaluate", "score a method on a data set with known labels")
    add = _add_dataset(evaluate)
    add(
        "--validation",
        choices=("aside", "train", "none"),
        help="validation labels are set aside (default), trained on or hidden",
    )
    add("--seeds", metavar="N", type=_count, help="how many runs (default: 1)")
    add("--curve", action="store_true", help="show accuracy after each iteration or epoch")
    _add_json(add)
    _add_method(evaluate)

    compare = command("compare", "watch methods learn: t-SNE through training, and a report")
    _add_dataset(compare, nargs="?")
    _add_files(compare, training=True)
    add = _add_method(compare, several=True)
    add("--epochs", metavar="N", type=_count, help="for GCN and MLP (default: 200)")
    add = compare.add_argument_group("output").add_argument
    add("--out", metavar="FOLDER", required=True, help="for the GIF, grid, coordinates and report")
    add("--frames", metavar="N", type=_count, help="snapshots of each method (default: 5)")
    add("--report", metavar="FILE.html", help="default: report.html in the folder")
    _add_json(add)
    _add_spark(compare, training=True)

    demo = command("demo", "label a small synthetic graph; needs no network")
    demo.add_argument(
        "name",
        nargs="?",
        choices=("papers", "shop"),
        default="papers",
        help="papers that cite each other (default), or a shop in three tables",
    )
    demo.add_argument("--out", metavar="FOLDER", help="default: a new folder, nodelabel-demo")
    return parser
