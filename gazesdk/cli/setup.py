"""`gazesdk setup`."""

import shlex
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gazesdk.cli import options
from gazesdk.cli.monitor import DriverSide, side_or_region
from gazesdk.cli.reading import Reading
from gazesdk.driver import Settings, load_settings
from gazesdk.driver.settings import with_cabin
from gazesdk.errors import GazeError, InputError, SourceError
from gazesdk.files import refuse_overwriting
from gazesdk.tracking.tracker import Tracker

LIVE_SECONDS, RECORDING_SECONDS = 5.0, 60.0


@options.with_groups
def command(
    source: Annotated[str, typer.Argument(help="A camera, a stream address, or a recording of the cab.")],
    out: Annotated[
        Path,
        typer.Option("--out", "-o", help="The settings to write. An earlier file keeps its other tables."),
    ] = Path("cab.toml"),
    driver_side: DriverSide = None,
    steering: Annotated[
        str | None, typer.Option(help="left or right. Without it, the looks at the mirrors tell.")
    ] = None,
    truck: Annotated[bool, typer.Option("--truck", help="A truck's cab, with no rear-view mirror.")] = False,
    questions: Annotated[
        bool, typer.Option(help="With a camera, ask the driver to look at the road and at each mirror.")
    ] = True,
    force: Annotated[bool, typer.Option("--force", help="Write the settings even if a check fails.")] = False,
    *,
    tracking: options.Tracking,
    reading: Reading,
) -> None:
    """Check how the camera is mounted, and write the cab's settings and a picture of the result."""
    from gazesdk.driver.setup import dialogue
    from gazesdk.driver.setup.cab import examine, unmeasured, write_settings
    from gazesdk.driver.setup.mounting import Verdict
    from gazesdk.driver.setup.picture import draw_setup
    from gazesdk.driver.setup.survey import Survey
    from gazesdk.io.feed import Feed
    from gazesdk.io.pictures import write_image

    if out.suffix.lower() != ".toml":
        raise InputError(f"the settings are a TOML file: end {out} in .toml")
    picture = out.with_suffix(".setup.jpg")
    settings = unmeasured(load_settings(out)) if out.exists() else Settings()
    settings = with_cabin(
        settings,
        driver_side=side_or_region(driver_side),
        steering=steering,
        vehicle="truck" if truck else None,
    )
    with ExitStack() as stack:
        feed = Feed(stack, source, tracking.for_driver().open, **reading.keywords)
        refuse_overwriting([*feed.files, *tracking.files.values()], [out, picture])
        if feed.is_replay:
            raise InputError(f"{feed.name} holds no pictures, so the mounting cannot be checked")
        sightings = iter(feed)
        asking = (
            questions
            and feed.live
            and dialogue.ask("Seat the driver, and have them look at the road until the bell")
        )
        survey = (
            dialogue.look(sightings, LIVE_SECONDS) if feed.live else Survey.take(sightings, RECORDING_SECONDS)
        )
        if not (feed.live or survey.results):
            raise SourceError(f"{feed.name} holds no frames")
        finder = partial(Tracker, device=tracking.device, threads=tracking.threads)
        settings, checks = examine(survey, settings, finder, tracking.rotate)
        for check in checks:
            dialogue.show(check, bell=asking and check is checks[0])
        failed = [check.name for check in checks if check.verdict is Verdict.FAIL]
        if asking and settings.cabin.forward and (force or not failed):
            settings = dialogue.ask_for_mirrors(sightings, survey, settings)
    if survey.samples:
        write_image(picture, draw_setup(survey, checks, settings))
        print(f"Wrote {picture}.")
    if failed and not force:
        raise GazeError(f"{out} is not written, because of: {', '.join(failed)}. Mend that, or give --force")
    write_settings(out, settings)
    turned = f" --rotate {tracking.rotate}" * bool(tracking.rotate) + " --mirror" * tracking.mirror
    print(f"Wrote {out}. Give the monitor: --settings {shlex.quote(str(out))}{turned}")
