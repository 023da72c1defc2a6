"""Tells a file's format from its first bytes and, where they do not show it, from its name."""

import re
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import BYTE_ORDER_MARK, first_bytes, unpacked
from nodelabel.tables.formats.parquet import parts_in
from nodelabel.tables.table import unreadable
from nodelabel.tables.workspace import Workspace


class Format(Enum):
    TEXT = auto()
    PARQUET = auto()
    WORKBOOK = auto()
    JSON = auto()
    GRAPHML = auto()
    GEXF = auto()
    GML = auto()
    PAJEK = auto()
    SIF = auto()
    ADJACENCY_LIST = auto()
    MATLAB = auto()
    MATRIX_MARKET = auto()
    NPZ = auto()
    LINQS = auto()
    SQLITE = auto()
    DUCKDB = auto()


class File(NamedTuple):
    path: Path  # of a folder, or of the bytes without their gzip
    name: str  # as the user gave it, for messages
    format: Format


class Unread(NamedTuple):
    """A format that has no reader."""

    what: str
    advice: str = "Save its tables as CSV or Parquet."


_UNPACK = "Unpack it, or compress the file with gzip."
_EXPORT = "Export the graph as GraphML or as a list of edges."
_PICKLE = Unread("a Python pickle", "Loading one can run code. Save its tables as CSV or Parquet.")
_TORCH = Unread("a PyTorch file", "Load it in Python, and pass its Data to nodelabel.classify.")
_R_DATA = Unread("an R data file (.rds or .RData)", "Save its tables with write.csv.")
_STATA = Unread("a Stata file (.dta)")
_SAS = Unread("a SAS file")
_ARROW = Unread("an Arrow (Feather) file")
_OLD_EXCEL = Unread("an old (.xls) or protected Excel file", "Save it as .xlsx or CSV.")

_DATABASES = {Format.SQLITE: "SQLite", Format.DUCKDB: "DuckDB"}

_START_BYTES = 4096  # room for the comments that may come before a signature
_ZIP_SIGNATURE = b"PK\x03\x04"
_XML = rb"\s*(?:<[?!](?:--[\s\S]*?--|[^>]*)>\s*)*+"  # all that comes before the root element
_REMARKS = rb"\s*(?:(?:[#%]|//)[^\n]*\n\s*)*+"

# Patterns for the start of a file. The first that matches decides.
_SIGNATURES: list[tuple[bytes, Format | Unread]] = [
    (rb"PAR1(?![\w,;\t|])", Format.PARQUET),
    (rb"MATLAB 7\.3", Unread("a MATLAB 7.3 (HDF5) file", "Save it with save(..., '-v7').")),
    (rb"MATLAB \d\.\d MAT-file", Format.MATLAB),
    (rb"# Created by Octave", Unread("an Octave text file", "Save it with save -v7.")),
    (rb"(?i)\s*%+ ?MatrixMarket", Format.MATRIX_MARKET),
    (_XML + rb"<(\w+:)?graphml\b", Format.GRAPHML),
    (_XML + rb"<(\w+:)?gexf\b", Format.GEXF),
    (rb"(?i)" + _REMARKS + rb"\*(network|vertices)\s", Format.PAJEK),
    (_REMARKS + rb"((Creator|Version)\s[^\n]*\s+)*graph\s*\[", Format.GML),
    (rb"""\s*(\[\s*)?\{\s*("([^"\\]|\\.)*"\s*:|\})""", Format.JSON),
    (rb"#[^\n]*\n# GMT \w{3} \w{3} ", Format.ADJACENCY_LIST),  # as NetworkX starts one
    (rb"\xd0\xcf\x11\xe0", _OLD_EXCEL),
    (rb"SQLite format 3\0", Format.SQLITE),
    (rb"(?s).{8}DUCK.{0,7}\0", Format.DUCKDB),
    (rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff", _ARROW),
    (rb"\x89HDF", Unread("an HDF5 file")),
    (rb"\x93NUMPY", Unread("a NumPy array (.npy)")),
    (rb"(?s)\x80\x02\x8a\x0al\xfc\x9c", _TORCH),
    (rb"\x80[\x02-\x05]", _PICKLE),
    (rb"RD[XAB][23]\n|X\n\0\0\0", _R_DATA),
    (rb"<stata_dta>", _STATA),
    (rb"\$FL[23]@", Unread("an SPSS file (.sav)")),
    (rb"HEADER RECORD\*{7}", _SAS),
    (rb"Obj\x01", Unread("an Avro file")),
    (rb"ORC[\0-\x08\x0b-\x1f]", Unread("an ORC file")),
    (rb"BZh\d(1AY&SY|\x17rE8P)", Unread("a bzip2 (.bz2) file", _UNPACK)),
    (rb"\xfd7zXZ\0", Unread("an xz file", _UNPACK)),
    (rb"\x28\xb5\x2f\xfd", Unread("a Zstandard (zstd) file", _UNPACK)),
    (rb"\x04\x22\x4d\x18", Unread("an LZ4 file", _UNPACK)),
    (rb"7z\xbc\xaf", Unread("a 7-Zip archive", _UNPACK)),
    (rb"Rar!\x1a", Unread("a RAR archive", _UNPACK)),
    (rb"(?s).{257}ustar[\0 ]", Unread("a tar archive", "Unpack it, and name the files in it.")),
    (rb"%PDF-", Unread("a PDF document")),
    (rb"\{\\rtf", Unread("an RTF document", "Save it as plain text.")),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", Unread("an image", _EXPORT)),
    (
        rb"version https://git-lfs",
        Unread("a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    ),
    (
        rb"(?i)\s*<!doctype html|" + _XML + rb"<(html|head|body|table)[\s>]",
        Unread("an HTML page", "If it was downloaded, fetch the raw file. Else save it as CSV."),
    ),
    (_XML + rb"<graph\s[^>]*XGMML", Unread("an XGMML file", _EXPORT)),
    (
        rb"\s*<\?xml\s|" + _XML + rb"<[\w:]+(\s+[\w:]+=[^>]*>|>\s*<[\w:]+[^>]*>[^<]*</)",
        Unread("an XML file other than GraphML or GEXF", "Export it as one of those, or as CSV."),
    ),
    (
        rb"(?i)" + _REMARKS + rb"(/\*[\s\S]*?\*/\s*)?(strict\s+)?(di)?graph\b[^\n,;{]*\s*\{",
        Unread("a Graphviz DOT file", _EXPORT),
    ),
    (rb"(?i)\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d|format\s*=)", Unread("a UCINET DL file", _EXPORT)),
    (rb"(?i)\s*nodedef>", Unread("a GDF file", _EXPORT)),
    (rb"(?i)\s*\*node data", Unread("a VNA file", _EXPORT)),
    (rb"\s*\(tlp\s", Unread("a Tulip file", _EXPORT)),
    (_REMARKS + rb"LEDA\.GRAPH", Unread("a LEDA file", _EXPORT)),
    (rb">>(di)?(graph|sparse)6<<", Unread("a graph6 or sparse6 file", _EXPORT)),
    (_REMARKS + rb"@prefix\s", Unread("an RDF (Turtle) file", _EXPORT)),
    (rb"(?i)" + _REMARKS + rb"@relation\s", Unread("an ARFF file")),
]

_SUFFIXES: dict[str, Format | Unread] = {
    ".graphml": Format.GRAPHML,
    ".gexf": Format.GEXF,
    ".gml": Format.GML,
    ".json": Format.JSON,
    ".jsonl": Format.JSON,
    ".ndjson": Format.JSON,
    ".cyjs": Format.JSON,
    ".sif": Format.SIF,
    ".adjlist": Format.ADJACENCY_LIST,
    ".mtx": Format.MATRIX_MARKET,
    ".content": Format.LINQS,
    ".pkl": _PICKLE,
    ".pickle": _PICKLE,
    ".gpickle": _PICKLE,
    ".joblib": _PICKLE,
    ".rds": _R_DATA,
    ".yaml": Unread("a YAML file"),
    ".yml": Unread("a YAML file"),
    ".sql": Unread("a SQL script"),
}

# Plain tables go by these suffixes too, so they count only for a file that holds a NUL byte.
_BINARY_SUFFIXES: dict[str, Format | Unread] = {
    ".mat": Format.MATLAB,  # version 4 has no signature
    ".dta": _STATA,
    ".sas7bdat": _SAS,
    ".feather": _ARROW,
    ".pt": _TORCH,
    ".dbf": Unread("a dBASE file (.dbf)"),
    ".mdb": Unread("an Access database"),
    ".accdb": Unread("an Access database"),
    ".gt": Unread("a graph-tool file", _EXPORT),
    ".bin": Unread("a binary file"),
}

# Patterns for the name of any member of a zip archive.
_MEMBERS: list[tuple[str, Format | Unread]] = [
    (r"xl/workbook\.bin", Unread("a binary Excel file (.xlsb)", "Save it as .xlsx or CSV.")),
    (r"xl/.*", Format.WORKBOOK),
    (r".*\.content", Format.LINQS),
    (r".*/data\.pkl", _TORCH),
    (r"content\.xml", Unread("an OpenDocument file (.ods)", "Save it as .xlsx or CSV.")),
    (r"word/.*", Unread("a Word document")),
    (r"Index/.*\.iwa", Unread("an Apple Numbers file", "Export it as .xlsx or CSV.")),
    (r"Project_xml", Unread("a Gephi project", "Export the graph as GEXF.")),
    (r".*\.xgmml", Unread("a Cytoscape session", "Export the network as GraphML.")),
]


def identify(space: Workspace, path: Path, name: str, databases: bool = False) -> File:
    """Refuses a format that has no reader, by its name, and `databases` unless they may come."""
    if path.is_dir():
        return File(path, name, _folder_format(path, name))
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    path = unpacked(space, path, name)
    start = first_bytes(path, _START_BYTES).removeprefix(BYTE_ORDER_MARK)
    if start.startswith(_ZIP_SIGNATURE):
        found = _zip_format(path, name, suffix)
    else:
        suffixes = _SUFFIXES | _BINARY_SUFFIXES if b"\0" in start else _SUFFIXES
        matches = (kind for pattern, kind in _SIGNATURES if re.match(pattern, start))
        found = next(matches, suffixes.get(suffix, Format.TEXT))
    if isinstance(found, Unread):
        raise InputError(f"{name} is {found.what}, which nodelabel does not read. {found.advice}")
    if found in _DATABASES and not databases:
        raise InputError(
            f"{name} is a {_DATABASES[found]} database. Pass it as --tables, with --label "
            "TABLE.COLUMN."
        )
    return File(path, name, found)


def _folder_format(path: Path, name: str) -> Format:
    if (path / "_delta_log").is_dir():
        raise InputError(
            f"{name} is a Delta Lake table, whose files may hold deleted rows. "
            "Save it as plain Parquet."
        )
    if any(path.glob("*.content")) or any(path.glob("*/*.content")):
        return Format.LINQS
    if not parts_in(path):
        raise InputError(
            f"{name} is a folder with neither Parquet files nor a LINQS data set. "
            "Name the files in it."
        )
    return Format.PARQUET


def _zip_format(path: Path, name: str, suffix: str) -> Format | Unread:
    try:
        with ZipFile(path) as archive:
            members = archive.namelist()
    except BadZipFile as error:
        raise unreadable(f"{name}, a damaged zip archive or workbook,", error) from error
    for pattern, kind in _MEMBERS:
        if any(re.fullmatch(pattern, member) for member in members):
            return kind
    if suffix == ".nodelabel":
        return Unread("a saved model", "Pass it to nodelabel apply as MODEL.")
    if all(member.endswith(".npy") for member in members):
        return Format.NPZ
    return Unread("a zip archive", "Unpack it, and name the files in it.")
