"""Progress, messages and Ctrl-C, the same in every command. Standard output is left for results."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

INTERRUPTED = 130  # the shell's status for Ctrl-C


def console(quiet: bool = False) -> Console:
    # With markup on, a file named "[bold]" would not be printed as it is.
    return Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)


def progress_bar(quiet: bool = False) -> Progress:
    terminal = console(quiet)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    return Progress(
        *columns,
        TimeRemainingColumn(),
        console=terminal,
        transient=True,
        redirect_stdout=False,
        disable=quiet or not terminal.is_terminal,
    )


@contextmanager
def stop_request(listen: bool = True) -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that a command can end between frames with its files whole.

    A batch's worker does not `listen`: a signal must kill it, or half a recording would pass for done.
    """
    requested = threading.Event()
    previous = {
        number: signal.signal(number, lambda *_: requested.set())
        for number in (signal.SIGINT, signal.SIGTERM)
        if listen
    }
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
