"""Links that no table holds, but that paths gain by: shortcuts, and large categories."""

from dataclasses import replace

import numpy as np

from nodelabel.core.hetero.records import NO_ROW, OWN, Records, Reference


def with_derived(tables: dict[str, Records]) -> dict[str, Records]:
    """The first table is the label's."""
    tables = dict(tables)
    for _ in range(len(tables)):  # each round reaches one table further
        shortened = {name: _with_shortcut(records, tables) for name, records in tables.items()}
        if all(shortened[name] is tables[name] for name in tables):
            break
        tables = shortened
    for records in list(tables.values()):
        for link in records.links:
            if link.kind not in tables:  # the values of a category
                values = np.arange(link.rows.max(initial=0) + 1, dtype=np.int32)
                own = {OWN: Reference(OWN, link.kind, values)}
                tables[link.kind] = Records(link.kind, len(values), own)
    return tables


def _with_shortcut(records: Records, tables: dict[str, Records]) -> Records:
    """An order's items belong to its customer too, who then has their sums and extremes."""
    labelled = next(iter(tables))
    if any(link.kind == labelled for link in records.references.values()):
        return records
    shortcuts = {}
    for link in records.links:
        for onward in tables[link.kind].links if link.kind in tables else ():
            if onward.kind == labelled:
                name, rows = f"{link.name}.{onward.name}", np.append(onward.rows, NO_ROW)[link.rows]
                shortcuts[name] = Reference(name, labelled, rows.astype(np.int32), link.name)
    return replace(records, references=records.references | shortcuts) if shortcuts else records
