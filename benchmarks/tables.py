"""Times reading CSVs with text ids into a graph and features, beside pandas and SciPy."""

import tempfile
from pathlib import Path

import numpy as np
from measure import header, isolated, print_machine, row, timed


def generate(folder, nodes):
    import duckdb

    def name(number):
        return f"'user_' || (hash({number}::bigint) % 1000000000000)"

    columns = ", ".join(f"round(hash(i, {j}) % 100000 / 1e4, 4) as x{j}" for j in range(20))
    duckdb.execute(f"""copy (select {name("i")} as id, {columns}, if(i % 100 = 0, 'class' || i
        // 100 % 8, null) as label
        from range({nodes}) t(i)) to '{folder}/nodes.csv'""")
    duckdb.execute(f"""copy (select {name(f"(hash(i, 1) % {nodes})")} as source,
        {name(f"floor((hash(i, 2) % 1e9::bigint / 1e9) ** 2 * {nodes})")} as target
        from range({10 * nodes}) t(i)) to '{folder}/edges.csv'""")


def ours(folder):
    from nodelabel.features.fitting import fit_features
    from nodelabel.tables.options import ReadOptions
    from nodelabel.tables.reader import Given, read_input
    from nodelabel.tables.workspace import workspace

    def read():
        with workspace() as space:
            options = ReadOptions(label="label")
            data = read_input(space, Given(folder / "nodes.csv", folder / "edges.csv"), options)
            return fit_features(space, data, options).nodes.features.shape

    return timed(read, 10)


def theirs(folder):
    import pandas as pd
    import scipy.sparse as sp

    def read():
        nodes, edges = pd.read_csv(folder / "nodes.csv"), pd.read_csv(folder / "edges.csv")
        codes, ids = pd.factorize(pd.concat([nodes["id"], edges["source"], edges["target"]]))
        ends = tuple(codes[len(nodes) :].reshape(2, -1))
        sp.csr_array((np.ones(len(edges), np.float32), ends), (len(ids), len(ids)))
        return nodes.drop(columns=["id", "label"]).to_numpy(np.float32).shape

    return timed(read, 15)


if __name__ == "__main__":
    print_machine()
    header("Nodes × 20 columns", "Edges", "Seconds, nodelabel / pandas", "Share", "Peak GB")
    for nodes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            generate(folder, nodes)
            ((mine, shape), my_peak), ((other, same), peak) = (
                isolated(reader, Path(folder)) for reader in (ours, theirs)
            )
            assert shape == same
            row(
                f"{nodes:,}",
                f"{10 * nodes:,}",
                f"{mine:.2f} / {other:.2f}",
                f"{mine / other:.2f}",
                f"{my_peak:.2f} / {peak:.2f}",
            )
