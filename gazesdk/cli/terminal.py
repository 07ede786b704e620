"""Progress, messages and Ctrl-C, the same in every command. Standard output is left for results."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import IO, cast

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from gazesdk.errors import EngineError, GazeError, OutputError
from gazesdk.files import CutShort, despite_full_disk

INTERRUPTED = 130  # the shell's status for Ctrl-C


class _StandardError:
    """A message that cannot be shown, as after a hang-up, must not cost a run its files."""

    def write(self, text: str) -> None:
        with despite_full_disk():
            sys.stderr.write(text)

    def flush(self) -> None:
        with despite_full_disk():
            sys.stderr.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(sys.stderr, name)


def console(quiet: bool = False) -> Console:
    # With markup on, a file named "[bold]" would not be printed as it is.
    stream = cast(IO[str], _StandardError())
    return Console(file=stream, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)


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
    """Ctrl-C, SIGTERM or SIGHUP sets the event, so that a command ends between frames with its files whole.

    A batch's worker does not `listen`: a signal must kill it, or half a recording would pass for done.
    """
    requested = threading.Event()
    with _handling([signal.SIGINT, *_terminations()] if listen else [], lambda *_: requested.set()):
        yield requested


def tidy_termination() -> AbstractContextManager[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, so that a command removes its unfinished files."""
    return _handling(_terminations(), signal.default_int_handler)


def refuse_unfinished(stopped: bool, failure: GazeError | None) -> None:
    """Call it while the outputs are open. Those of a damaged source are whole: it has no more to give."""
    if isinstance(failure, EngineError | OutputError):
        raise CutShort(failure)
    if stopped:
        raise CutShort


def _terminations() -> list[int]:
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGTERM] if under_nohup else [signal.SIGTERM, signal.SIGHUP]


@contextmanager
def _handling(numbers: list[int], handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
