"""The command line. Numeric libraries load only once a command runs."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from nodelabel.cli.arguments import build_parser
from nodelabel.errors import InputError
from nodelabel.support.signals import Stopped, raising_on_stop

# Exit statuses.
_MISTAKE = 2  # as for any error of usage
_INTERRUPTED = 130  # as a shell reports Ctrl-C: 128 and the signal's number


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. A user's mistake is one message and exit status 2."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # or its notices would bury the summary
    try:
        words = sys.argv[1:] if argv is None else argv
        if not words:
            words = ["--help"]
        arguments = vars(build_parser().parse_args(words))
        from nodelabel.cli import commands

        with raising_on_stop():
            command = getattr(commands, arguments.pop("command"))
            command(**arguments)
    except (InputError, OSError) as error:
        print(f"nodelabel: {error}", file=sys.stderr)
        return _MISTAKE
    except MemoryError as error:
        print(f"nodelabel: out of memory. {error}", file=sys.stderr)
        return _MISTAKE
    except Stopped as stop:
        with suppress(OSError):  # after SIGHUP the terminal is gone
            print(f"nodelabel: stopped by {stop.signal.name}.", file=sys.stderr)
        return stop.status
    except KeyboardInterrupt:
        print("nodelabel: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0
