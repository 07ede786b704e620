"""Progress, messages and Ctrl-C, the same in every command. Standard output is left for results."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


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
def stop_request() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that a command can end between frames with its files whole."""
    requested = threading.Event()
    previous = {
        number: signal.signal(number, lambda *_: requested.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
