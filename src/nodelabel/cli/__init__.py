"""The command line. Numeric libraries load only once a command runs."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from nodelabel.cli.arguments import build_parser
from nodelabel.errors import InputError
from nodelabel.support.signals import Stopped, raising_on_stop


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake is one message and exit status 2."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # or its notices would bury the summary
    try:
        words = sys.argv[1:] if argv is None else argv
        arguments = vars(build_parser().parse_args(words or ["--help"]))
        from nodelabel.cli import commands

        with raising_on_stop():
            getattr(commands, arguments.pop("command"))(**arguments)
    except (InputError, OSError) as error:
        print(f"nodelabel: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"nodelabel: out of memory. {error}", file=sys.stderr)
        return 2
    except Stopped as stop:
        with suppress(OSError):  # after SIGHUP the terminal is gone
            print(f"nodelabel: stopped by {stop.signal.name}.", file=sys.stderr)
        return stop.status
    except KeyboardInterrupt:
        print("nodelabel: interrupted.", file=sys.stderr)
        return 130
    return 0
