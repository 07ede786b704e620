"""`gazesdk service`."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gazesdk.cli import monitor
from gazesdk.errors import InputError

UNFIT = {
    "video": "would grow until the disk is full",
    "report": "would be replaced at each restart",
    "show": "needs a screen",
    "out_dir": "is for recordings",
}


def command(
    arguments: Annotated[
        list[str], typer.Argument(metavar="-- SOURCE [OPTIONS]", help="The arguments of `gazesdk monitor`.")
    ],
    user: Annotated[str | None, typer.Option(help="The account to run as. Without it, yours.")] = None,
) -> None:
    """Print a systemd unit that runs the monitor from this installation."""
    from gazesdk.device.systemd import unit_text

    parser = typer.Typer(add_completion=False)
    parser.command()(monitor.command)
    given = typer.main.get_command(parser).make_context("monitor", list(arguments)).params
    for name, reason in UNFIT.items():
        if given[name]:
            raise InputError(f"--{name.replace('_', '-')} does not suit a service: it {reason}")
    if len(given["sources"]) > 1:
        raise InputError("a service watches one source")
    for name, value in given.items():
        if isinstance(value, Path) and not value.is_absolute() and name != "events":
            raise InputError(f"a service runs in another folder: give {value.absolute()} in full")
    account = user or os.environ.get("SUDO_USER") or getpass.getuser()
    print(unit_text([sys.executable, "-m", "gazesdk", "monitor", *arguments], account), end="")
