"""The command `demo`."""

from pathlib import Path


def test_demo_runs_twice_and_overwrites_nothing(cli):
    for folder in ("nodelabel-demo", "nodelabel-demo-2"):
        status, text, _ = cli("demo")
        assert (status, "synthetic" in text) == (0, True)
        assert len(Path(folder, "labels.csv").read_text().splitlines()) == 2001
    assert cli("demo", "--out", "nodelabel-demo")[0] == 2
