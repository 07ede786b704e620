"""`gazesdk bench`."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer
from rich.console import Console
from rich.table import Column, Table

from gazesdk.cli import options
from gazesdk.cli.demo import DRIVE
from gazesdk.cli.terminal import console
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.loading import DEVICES
from gazesdk.errors import InputError

if TYPE_CHECKING:
    from gazesdk.device.timing import Timings
    from gazesdk.io import Frame

PACED_FRAMES = 150


@options.with_groups
def command(
    source: Annotated[
        str | None, typer.Argument(help="Any source of `gazesdk track`. Without it, the demo's drive.")
    ] = None,
    *,
    tracking: options.Tracking,
    frames: Annotated[int, typer.Option(min=1, help="The most frames to time.")] = 300,
    compare: Annotated[
        bool, typer.Option("--compare", help="Time the CPU, then the GPU, and say which is faster.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Time each stage of the tracker on this device, also at a camera's pace, and measure its memory."""
    from gazesdk.device.board import board_name
    from gazesdk.device.timing import measure, measure_paced
    from gazesdk.io import open_source

    if compare and tracking.device:
        raise InputError("--compare times both devices: leave out --device")
    if compare:
        Gpu()  # a missing one is told before the CPU's turn
    reports = {}
    for device in DEVICES if compare else ["cuda" if tracking.needs_gpu else "cpu"]:
        chosen = replace(tracking, device=tracking.device or device)
        with ExitStack() as stack:
            opened = stack.enter_context(open_source(DRIVE if source is None else source))
            stream: Iterable[Frame] = iter(opened)
            timings = measure(chosen.open, stream, frames, opened.stills)
            if not opened.live:  # a camera is best not opened twice
                stream = stack.enter_context(open_source(DRIVE if source is None else source))
            paced = measure_paced(chosen.open(), stream, min(frames, PACED_FRAMES), opened.stills)
            timings = msgspec.structs.replace(timings, paced=paced)
        setup = {
            "board": board_name(),
            "device": device,
            "threads": tracking.threads,
            "engine": str(tracking.engine or "bundled"),
            "source": DRIVE.name if source is None else opened.name,
        }
        reports[device] = setup | msgspec.to_builtins(timings)
        if not as_json:
            print("; ".join(f"{name}: {value}" for name, value in setup.items()))
            _print_table(timings)
        if not timings.frames_with_face:
            console().print("gazesdk: no face was found, so only the search was timed")

    rates = {device: report["frames_per_second"] for device, report in reports.items()}
    faster = max(rates, key=rates.__getitem__)
    if as_json:
        print(msgspec.json.encode(reports | {"faster": faster} if compare else reports[faster]).decode())
    elif compare:
        print(f"Use --device {faster}: it is {rates[faster] / min(rates.values()):.1f} times as fast.")


def _print_table(timings: "Timings") -> None:
    headings = "Frames", "Mean", "Median", "95%", "99%", "Worst"
    table = Table("Stage, in ms", *(Column(heading, justify="right") for heading in headings), box=None)
    paced = {"CPU time at a camera's pace": timings.paced} if timings.paced else {}
    for name, stage in (timings.stages | paced).items():
        frames, *milliseconds = msgspec.structs.astuple(stage)
        table.add_row(name, str(frames), *(f"{value:.2f}" for value in milliseconds))
    Console(markup=False, highlight=False).print(table)
    width, height = timings.frame_size
    print(
        f"{timings.frames_per_second:.0f} frames a second at {width}x{height}; "
        f"a face in {timings.frames_with_face} of {timings.frames}.\n"
        f"Loaded in {timings.load_seconds:.1f} s. "
        f"Memory: {timings.loaded_memory_mb:.0f} MB loaded, {timings.peak_memory_mb:.0f} MB at the peak."
    )
