"""`gazesdk demo`."""

from pathlib import Path
from typing import Annotated

import typer

from gazesdk import driver
from gazesdk.cli import options
from gazesdk.cli.monitor import watch
from gazesdk.errors import OutputError

DRIVE = Path(driver.__file__).with_name("demo_drive.mp4")


def command(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the video and the report.")] = Path(
        "gazesdk-demo"
    ),
    show: Annotated[bool, typer.Option("--show", help="Also play it in a window.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Run the driver monitor on a short rendered drive, and write the annotated video and the report."""
    from gazesdk.driver.trip import Outputs

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot make the folder {out}: {error.strerror}") from error
    outputs = Outputs(report=out / "report.html", video=out / "drive.mp4", show=show)
    watch(str(DRIVE), driver.DriverMonitor(), options.Tracking().for_driver().open, outputs, [], quiet)
