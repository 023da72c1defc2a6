"""Reads a table that has one row for each node."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.tables.false_nodes import MOST_COMPARED, refuse_lost_zeros
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Counted, Workspace, literal

ADDED = "added {:,} nodes that have no row of their own"
LABELLED_KIND = 0  # the number of the kind of node that is to be labelled
_ROSTER_TABLES = ("roster", "spelled_apart")
FOOTERS = ("Total", "TOTAL", "Totals", "Grand Total", "Sum")  # as spreadsheets call a last row
_HASH_MASK = 2**32 - 1  # the hashes of ids have 32 bits


@dataclass(frozen=True)
class NodeRows:
    """`relation` has the columns `id`, `key` (the id for matching) and those asked for."""

    table: Table
    id_column: int | None  # None for rows that have no id, whose `key` is their number
    relation: str  # its rowid is the node's row
    count: int
    matrix: Matrix | None = None

    @property
    def id_name(self) -> str:
        assert self.id_column is not None
        return self.table.columns[self.id_column]


def load_nodes(
    space: Workspace,
    table: Table,
    id_column: int,
    columns: Mapping[str, str],
    matrix: Matrix | None = None,
    key: str = "keyed(id)",
) -> NodeRows:
    """Read the ids and `columns` (name to SQL), and merge the rows of a `key` that are the same."""
    selected = "".join(f", {sql} as {name}" for name, sql in columns.items())
    ids = table.text(id_column)
    relation = table.load(
        space,
        f"select {key} as key, * from (select {ids} as id {selected} from {table.sql})",
    )
    if table.head:
        _drop_footer(space, relation, table.name)
    count, named, distinct = space.one(
        f"select count(*), count(key), count(distinct key) from {relation}"
    )
    if not count:
        raise InputError(f"{table.name} has no rows below its header.")
    if named < count:
        raise InputError(
            f"{table.row_where(space, f'{ids} is null')} has no id in the column "
            f"{table.columns[id_column]!r}. If the ids are in another column, name it with --id."
        )
    nodes = NodeRows(table, id_column, relation, count=count, matrix=matrix)
    return nodes if distinct == count else _merge_repeats(space, nodes, list(columns))


def _drop_footer(space: Workspace, relation: str, name: str) -> None:
    footer = space.one(f"""delete from {relation} where rowid = (select max(rowid) from {relation})
        and label is null and id in ({", ".join(map(literal, FOOTERS))}) returning id""")
    if footer:
        space.notes.append(f"{name}: left out the last row, {footer[0]!r}, as a footer.")


def _merge_repeats(space: Workspace, nodes: NodeRows, columns: list[str]) -> NodeRows:
    """Keep the first row of each key. Its other rows must be the same in all `columns`."""
    table = nodes.table
    relation = nodes.relation
    matrix = nodes.matrix
    (first,) = space.arrays(
        f"select min(rowid) over (partition by key) from {relation} order by rowid"
    )
    repeats = np.flatnonzero(first != np.arange(nodes.count))
    differences = [f"a.{name} is distinct from b.{name}" for name in columns]
    differing = " or ".join(differences) if differences else "false"
    firsts = f"(select min(rowid) from {relation} group by key)"
    clash = space.one(f"""select a.id from (from {relation} where rowid in {firsts}) a
        join {relation} b using (key) where {differing} order by a.id limit 1""")
    if not clash and matrix is not None:
        rows, _ = sp.csr_array(matrix[repeats] != matrix[first[repeats]]).nonzero()
        if len(rows):
            clash = space.one(f"select id from {relation} where rowid = {repeats[rows[0]]}")
        matrix = matrix[np.unique(first)]
    if clash:
        raise InputError(
            f"{table.name}: the id {clash[0]!r} is on several rows that differ. Keep one of them "
            f"or, if {nodes.id_name!r} is not the id column, name that with --id, or pass "
            "--id none."
        )
    space.db.execute(f"""create or replace table {relation} as
        from {relation} where rowid in {firsts} order by rowid""")
    space.notes.append(
        Counted(f"{table.name}: merged ", len(repeats), " rows that repeat an earlier row.")
    )
    return replace(nodes, count=nodes.count - len(repeats), matrix=matrix)


def start_roster(space: Workspace, nodes: NodeRows | None) -> None:
    """Create `roster`: the id, key and row of every node, to which later files may add.

    The key of 26.0 is 26, unless the table has a row for each of the two. Other files reach a node
    through the macro `node_key`.
    """
    relation = nodes.relation if nodes else "(select '' as id, '' as key, 0 as rowid where false)"
    space.db.execute(f"""create table roster as
        select id, numbered(key) as key, rowid::int as row from {relation};
        create table spelled_apart (key varchar);
        create macro if not exists node_key(x) as
            if(keyed(x) in (from spelled_apart), keyed(x), numbered(keyed(x)))""")
    if space.one(f"from {relation} where key <> numbered(key) limit 1"):
        space.db.execute(f"""insert into spelled_apart select key from {relation}
            qualify key <> numbered(key) and count(*) over (partition by numbered(key)) > 1;
            update roster set key = keyed(id) where keyed(id) in (from spelled_apart)""")


@contextmanager
def roster_of(space: Workspace, kind: int) -> Iterator[None]:
    """A block in which `roster` is that of this kind of node, or in which it can be started."""
    if kind == LABELLED_KIND:
        yield
        return

    def swap(outgoing: int, incoming: int) -> None:
        for name in _ROSTER_TABLES:
            space.db.execute(f"""alter table {name} rename to {name}{outgoing};
                alter table if exists {name}{incoming} rename to {name}""")

    swap(LABELLED_KIND, kind)
    yield
    swap(kind, LABELLED_KIND)


def add_nodes(space: Workspace, ids: str) -> int:
    """Append to `roster` the ids of a query that it lacks, in sorted order. Returns how many."""
    # A new node 27.0 is called 27, unless the node table writes its own ids with a point.
    pointed = space.one("from roster where '.' in id limit 1")
    spelling = "id" if pointed else "if(key = keyed(id), id, key)"
    (added,) = space.one(f"""insert into roster
        select min({spelling}), key,
            (select count(*) from roster) + row_number() over (order by key) - 1
        from (select id, node_key(id) as key from ({ids}) as given(id) where id is not null)
        anti join roster using (key) group by key order by key""")
    return int(added)


def add_unlisted(space: Workspace, ids: str, name: str) -> int:
    """`add_nodes`, with a note on the table of that name."""
    if added := add_nodes(space, ids):
        _check_zeros(space, name, added)
        before, after = ADDED.split("{:,}")
        space.notes.append(Counted(f"{name}: {before}", added, f"{after}."))
    return added


def _check_zeros(space: Workspace, name: str, added: int) -> None:
    if not space.one("from roster where key like '0_%' limit 1"):
        return
    first_new = roster_size(space) - added

    def listed(keys: set[str]) -> set[str]:
        found = f"roster semi join {space.listed(list(keys))} on key = word"
        return set(space.arrays(f"select key from {found} where row < {first_new}")[0])

    # Ids that lost their zeros are the shortest, and those that kept them sort first.
    (strangers,) = space.arrays(f"""select key from roster where row >= {first_new}
        order by length(key), key limit {MOST_COMPARED}""")
    refuse_lost_zeros(name, list(strangers), listed)


def roster_size(space: Workspace) -> int:
    return int(space.one("select count(*) from roster")[0])


def roster_arrays(space: Workspace) -> list[np.ndarray]:
    """The ids, and the hashes on which the nodes' random draws depend."""
    return space.arrays(f"select id, (md5_number(key) & {_HASH_MASK})::uinteger from roster")
