"""The `gazesdk` command. Each subcommand has a file, and imports what is heavy only when it runs."""

import os
import sys
from importlib import import_module
from typing import Annotated, TextIO

import typer

from gazesdk.checks import MAX_FRAME_SIDE
from gazesdk.cli.terminal import INTERRUPTED, console
from gazesdk.errors import GazeError
from gazesdk.files import CutShort
from gazesdk.passwords import scrub

COMMANDS = (
    *("track", "monitor", "demo", "calibrate", "export", "import", "build", "eval"),
    *("score", "setup", "bench", "doctor", "service", "train"),
)


def _app(first_argument: str) -> typer.Typer:
    """Only the command that was asked for: each one takes time to import and to set up."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        command = import_module(f"gazesdk.cli.{name}").command  # by name, since one is a keyword
        if isinstance(command, typer.Typer):  # a group of subcommands
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("gazesdk"))
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Gaze, head pose and eye state for edge devices."""


def main(arguments: list[str] | None = None) -> int:
    # OpenCV reads these as it loads. Its own lines would bury the one that names the cause.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_WIDTH", str(MAX_FRAME_SIDE))
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_HEIGHT", str(MAX_FRAME_SIDE))
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        return _app(arguments[0])(arguments, prog_name="gazesdk", standalone_mode=False) or 0
    except CutShort as stop:
        kept = f"; what was done is in {' and '.join(map(str, stop.kept))}" if stop.kept else ""
        message, status = f"{stop}{kept}", 1 if stop.cause else INTERRUPTED
    except KeyboardInterrupt:
        return INTERRUPTED
    except (GazeError, OSError) as error:
        message, status = str(error), 1
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    finally:
        _let_go(sys.stdout)
        _let_go(sys.stderr)
    # An address can be typed where any file's name belongs.
    console().print("gazesdk:", *scrub(message, arguments).split())
    return status


def _let_go(stream: TextIO) -> None:
    """What is left for a pipe or a terminal that is gone would fail again as Python exits."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
