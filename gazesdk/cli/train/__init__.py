"""`gazesdk train`. Each network's subcommand is the `command` of a file here."""

from importlib import import_module

import typer

NETWORKS = ("eyes", "l2cs", "mcgaze", "sectors")

command = typer.Typer(help="Train a network on your own data.")
for _name in NETWORKS:
    command.command(_name)(import_module(f"{__name__}.{_name}").command)
