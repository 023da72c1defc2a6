"""Lets a process that is told to stop remove its temporary files first, as it does on Ctrl-C."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_RETRY_SECONDS = 0.01  # time to leave the destructor or callback that dropped the exception
_SIGNAL_STATUS = 128  # a shell adds it to the number of the signal that ended a process
_interrupts: list[Callable[[], None]] = []


class Stopped(KeyboardInterrupt):
    """A signal asked the process to end. Libraries that are ready for Ctrl-C are ready for it."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)
        self.status = _SIGNAL_STATUS + number


@contextmanager
def raising_on_stop() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP raise `Stopped` where they would end the process.

    A signal that is ignored, as under nohup, or that has a handler already is left alone.
    """
    ours = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if not ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    report_unraisable = sys.unraisablehook

    def stop(number: int, _frame: Any) -> None:
        cleaning_up = bool(received) and sys.exception() is not None
        received.append(number)
        if not cleaning_up:
            for interrupt in _interrupts.copy():
                interrupt()
            raise Stopped(number)

    def stop_again(unraisable: Any) -> None:
        # Python drops an exception in a destructor, or in a callback such as Numba's compiler has.
        if isinstance(unraisable.exc_value, Stopped):
            threading.Timer(_RETRY_SECONDS, _thread.interrupt_main, args=received[:1]).start()
        else:
            report_unraisable(unraisable)

    try:
        sys.unraisablehook = stop_again
        for number in ours:
            signal.signal(number, stop)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        sys.unraisablehook = report_unraisable
        if received:  # DuckDB, for one, puts an error of its own in the place of ours
            raise Stopped(received[0])


@contextmanager
def cleaning_up_on_stop() -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP end the process only once the block has been left."""
    try:
        with raising_on_stop():
            yield
    except Stopped as stop:
        if signal.getsignal(stop.signal) == signal.SIG_DFL:  # no outer block is waiting for it
            signal.raise_signal(stop.signal)
        raise


@contextmanager
def interrupting_on_stop(interrupt: Callable[[], None]) -> Iterator[None]:
    """Within the block, a stop first calls `interrupt`, to end work that other threads are doing.

    DuckDB needs it: after an exception, it waits until its threads have finished their scans.
    """
    _interrupts.append(interrupt)
    try:
        yield
    finally:
        _interrupts.remove(interrupt)


@contextmanager
def postponing_stop() -> Iterator[None]:
    """A stop that comes within the block takes effect at its end. A second one does so at once."""
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    received = []

    def postpone(number: int, _frame: Any) -> None:
        received.append(number)
        signal.signal(number, handlers[signal.Signals(number)])

    try:
        for number in handlers:
            signal.signal(number, postpone)
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
