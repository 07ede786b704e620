"""Runs a command in a process of its own, which is sent a signal at an exact point of its work."""

import itertools
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path
from signal import SIG_DFL, SIGHUP, SIGINT, default_int_handler
from signal import signal as set_handler

import pytest

# A server that has imported these forks each process, which then starts at once. Missing ones are skipped.
PRELOADED = [__name__, "gazesdk.cli.monitor", "gazesdk.driver.trip", "gazesdk_export.convert.from_torch"]


def run_signalled(arguments, signal, function, call=1, prepare=None):
    """The signal comes before that call of a function, such as "os.fsync". Gives the status and output."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with tempfile.NamedTemporaryFile() as printed:
        given = list(map(str, arguments)), signal, function, call, prepare, printed.name
        process = context.Process(target=_run, args=given)
        process.start()
        process.join()
        return process.exitcode, Path(printed.name).read_text("utf-8")


def plug_in_gpu():
    from engines.gpu_double import VERSIONS, Machine

    Machine(pytest.MonkeyPatch(), VERSIONS[1])


def _run(arguments, signal, function, call, prepare, printed):
    from gazesdk.cli import main

    set_handler(SIGINT, default_int_handler)  # a test run in the background inherits it ignored
    set_handler(SIGHUP, SIG_DFL)
    for stream in (1, 2):
        os.dup2(os.open(printed, os.O_WRONLY | os.O_APPEND), stream)
    original, calls = pkgutil.resolve_name(function), itertools.count(1)

    def signalling(*given, **named):
        if next(calls) == call:
            os.kill(os.getpid(), signal)
        return original(*given, **named)

    if prepare:
        prepare()
    pytest.MonkeyPatch().setattr(function, signalling)
    sys.exit(main(arguments))
