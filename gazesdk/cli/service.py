"""`gazesdk service`."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gazesdk.cli import monitor
from gazesdk.cli.terminal import console
from gazesdk.driver.settings import load_settings
from gazesdk.errors import InputError
from gazesdk.passwords import CREDENTIAL_PREFIX, may_hold_password, redact

UNFIT = {
    "video": "would grow until the disk is full",
    "report": "would be replaced at each restart",
    "show": "needs a screen",
    "out_dir": "is for recordings",
}
IN_STATE_FOLDER = ("events", "evidence", "state_dir")  # may be relative, to the service's own folder


def command(
    arguments: Annotated[
        list[str], typer.Argument(metavar="-- SOURCE [OPTIONS]", help="The arguments of `gazesdk monitor`.")
    ],
    user: Annotated[str | None, typer.Option(help="The account to run as. Without it, yours.")] = None,
) -> None:
    """Print a systemd unit that runs the monitor from this installation."""
    from gazesdk.device.systemd import CREDENTIALS, unit_text
    from gazesdk.io.sources import MISTYPED, is_mistyped

    parser = typer.Typer(add_completion=False)
    parser.command()(monitor.command)
    given = typer.main.get_command(parser).make_context("monitor", list(arguments)).params
    for name, reason in UNFIT.items():
        if given[name]:
            raise InputError(f"--{name.replace('_', '-')} does not suit a service: it {reason}")
    if len(given["sources"]) > 1:
        raise InputError("a service watches one source")
    for name, value in given.items():
        if isinstance(value, Path) and not value.is_absolute() and name not in IN_STATE_FOLDER:
            raise InputError(f"a service runs in another folder: give {value.absolute()} in full")

    # Any user can read a unit file, and a process's arguments.
    [source], secrets = given["sources"], {}
    if is_mistyped(source):
        raise InputError(MISTYPED)
    if may_hold_password(source):
        secrets["source"] = "the source's address"
        arguments = [f"{CREDENTIAL_PREFIX}source" if word == source else word for word in arguments]
    if stray := next(filter(may_hold_password, arguments), None):
        raise InputError(f"only the source can be an address, not {redact(stray)}")
    mqtt = load_settings(given["settings"]).mqtt if given["settings"] else None
    if mqtt and mqtt.username and not mqtt.password:
        secrets["mqtt-password"] = "the MQTT password"

    account = user or os.environ.get("SUDO_USER") or getpass.getuser()
    print(unit_text([sys.executable, "-m", "gazesdk", "monitor", *arguments], account, list(secrets)), end="")
    for name, what in secrets.items():
        console().print(
            f"The unit takes {what} from a file. Run this, type it, and end with Enter and Ctrl-D:\n"
            f"  sudo install -D -m 600 /dev/stdin {CREDENTIALS / name}"
        )
