"""`gazesdk train mcgaze`."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from gazesdk.cli.options import with_groups
from gazesdk.cli.train import shared

PresetName = Literal["small", "gaze360", "gaze360-faces"]


@with_groups
def command(
    data: shared.Data,
    out: shared.Out,
    training: shared.Training,
    faces: shared.Faces,
    preset: Annotated[
        PresetName | None,
        Option(help="Small for a CPU (the default), or the paper's for all of Gaze360 or for its faces."),
    ] = None,
    scconv: Annotated[
        bool | None,
        Option("--scconv/--no-scconv", help="With none, the network is MCGaze on a plain ResNet."),
    ] = None,
) -> None:
    """Train RSP-MCGaze on clips or stills, and write it as an engine."""
    parent = training.parent(data, out, "mcgaze")
    from gazesdk_export.training.mcgaze import train_mcgaze
    from gazesdk_export.training.mcgaze_presets import PRESETS

    before = parent.settings if parent else {}
    name, scconv = (
        preset or before.get("preset", "small"),
        before.get("scconv", True) if scconv is None else scconv,
    )
    chosen = PRESETS[name]
    chosen = replace(
        chosen,
        design=replace(chosen.design, scconv=scconv),
        schedule=training.schedule(chosen.schedule),
        batch=training.batch or chosen.batch,
    )
    with training.job(
        data, out, faces, parent, name, "RSP-MCGaze" if scconv else "MCGaze", chosen.mixed
    ) as job:
        train_mcgaze(job, chosen)
