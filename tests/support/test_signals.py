"""A run that is told to stop leaves no partial file and no copy of its input."""

import signal
from pathlib import Path

import pytest
from processes import exit_status

COMMAND = """
from nodelabel.cli import main
words = "predict --nodes n.csv --edges e.csv --label team --method linear --out {out}"
sys.exit(main(words.split()))
"""
PRELUDE = """
import os, signal, sys, tempfile, threading, time

tempfile.tempdir = os.path.abspath("temporary")
os.dup2(os.open({said!r}, os.O_WRONLY | os.O_CREAT), 2)

def stop_soon():
    threading.Timer(0.1, os.kill, [os.getpid(), signal.{name}]).start()

def stop_and_wait(*_):
    stop_soon()
    time.sleep(60)
"""
MOMENTS = {
    "in a query": """
from nodelabel.workflows import stages
from nodelabel.support.signals import interrupting_on_stop
def read_input(space, *_, **__):
    (space.folder / "copy").write_text("private")
    stop_soon()
    with interrupting_on_stop(space.db.interrupt):
        space.one("select sum(hash(range)) from range(10_000_000_000_000)")
stages.read_input = read_input
""",
    "in kernels": """
import numpy as np
from nodelabel.workflows import stages
from nodelabel.core.scaling import Scaler
def read_input(space, *_, **__):
    (space.folder / "copy").write_text("private")
    Scaler.fit(features := np.ones((50_000, 100)), "standard", True)
    stop_soon()
    while True:
        Scaler.fit(features, "standard", True)
stages.read_input = read_input
""",
    "in a destructor": """
from nodelabel.workflows import stages
class Slow:
    __del__ = stop_and_wait
def read_input(space, *_, **__):
    Slow()
    for _ in range(6000):
        time.sleep(0.01)
    print("went on", file=sys.stderr)
stages.read_input = read_input
""",
    "in a sheet": """
from nodelabel.tables import workbook_writer
cell = workbook_writer.WriteOnlyCell
workbook_writer.WriteOnlyCell = lambda sheet, text: (
    stop_and_wait() if text == "p50" else cell(sheet, text)
)
""",
    "in a write": "os.fsync = stop_and_wait",
    "twice": """
import shutil
remove = shutil.rmtree
def rmtree(*arguments, **options):
    if sys.exception():
        signal.raise_signal(signal.SIGTERM)
    remove(*arguments, **options)
os.fsync, shutil.rmtree = stop_and_wait, rmtree
""",
}


@pytest.fixture
def run(here, people, tmp_path_factory):
    """Runs a program, and checks that the folder is afterwards as it was."""
    people[0].drop(columns="city").to_csv("n.csv", index=False)
    people[1].to_csv("e.csv", index=False)
    Path("temporary").mkdir()
    for name in ("o.csv", "o.xlsx"):
        Path(name).write_text("earlier")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in here.rglob("*")}

    def run_program(code, name="SIGTERM"):
        before, said = contents(), tmp_path_factory.mktemp("said") / "stderr"
        status = exit_status(PRELUDE.format(name=name, said=str(said)) + code)
        assert contents() == before
        return status, said.read_text()

    return run_program


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_terminated_command_cleans_up(run, moment):
    command = COMMAND.format(out="o.xlsx" if moment == "in a sheet" else "o.csv")
    assert run(MOMENTS[moment] + command) == (143, "nodelabel: stopped by SIGTERM.\n")


def test_a_hang_up_does_the_same(run):
    code = "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n" + MOMENTS["in a query"]
    found = run(code + COMMAND.format(out="o.csv"), "SIGHUP")
    assert found == (129, "nodelabel: stopped by SIGHUP.\n")


def test_a_program_that_uses_the_library_still_dies_of_the_signal(run):
    code = """
os.fsync = stop_and_wait
from nodelabel.support.files import write_bytes
write_bytes("o.csv", b"new")
"""
    assert run(code) == (-signal.SIGTERM, "")


def test_signals_that_a_program_handles_are_left_alone(run):
    code = """
from nodelabel.support.signals import cleaning_up_on_stop
signal.signal(signal.SIGHUP, signal.SIG_IGN)
with cleaning_up_on_stop():
    signal.raise_signal(signal.SIGHUP)
assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
"""
    assert run(code) == (0, "")


def test_a_stop_can_wait_for_a_step_to_end(run):
    code = """
from nodelabel.support.signals import cleaning_up_on_stop, postponing_stop
with cleaning_up_on_stop():
    with postponing_stop():
        signal.raise_signal(signal.SIGTERM)
        print("ended", file=sys.stderr)
    print("went on", file=sys.stderr)
"""
    assert run(code) == (-signal.SIGTERM, "ended\n")
