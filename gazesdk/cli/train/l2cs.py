"""`gazesdk train l2cs`."""

from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from gazesdk import checks
from gazesdk.cli.options import with_groups
from gazesdk.cli.train import shared
from gazesdk.errors import InputError

PresetName = Literal[
    "small", "small-face", "small-eyes", "mpiifacegaze", "mpiigaze", "gaze360", "xgaze", "gazecapture"
]


@with_groups
def command(
    data: shared.Data,
    out: shared.Out,
    training: shared.Training,
    faces: shared.Faces,
    preset: Annotated[
        PresetName | None, Option(help="Small for a CPU, the default, or the paper's for a data set.")
    ] = None,
    block: Annotated[
        Literal["plain", "se", "cbam", "psa"] | None, Option(help="psa, the default, is FPSA-L2CSNet.")
    ] = None,
    depth: Annotated[int | None, Option(help="The ResNet's, in place of the preset's.")] = None,
    alpha: Annotated[float | None, Option(help="The weight of the squared error.")] = None,
) -> None:
    """Train FPSA-L2CSNet, or its plain, SE or CBAM variant, and write it as an engine."""
    checks.number(alpha or 0, "--alpha", 0, 1000)
    parent = training.parent(data, out, "l2cs")
    from gazesdk_export.networks.resnet import BLOCKS, SHALLOW_BLOCKS
    from gazesdk_export.training.l2cs import train_l2cs
    from gazesdk_export.training.l2cs_presets import PRESETS

    depths = sorted(BLOCKS | SHALLOW_BLOCKS)
    if depth is not None and depth not in depths:
        raise InputError(f"--depth must be one of {', '.join(map(str, depths))}, not {depth}")
    before = parent.settings if parent else {}
    name, kind = preset or before.get("preset", "small"), block or before.get("block", "psa")
    chosen = PRESETS[name]
    chosen = replace(
        chosen,
        schedule=training.schedule(chosen.schedule),
        epochs=None if training.steps else chosen.epochs,
        **shared.given(depth=depth or before.get("depth"), alpha=alpha, batch=training.batch),
    )
    with training.job(data, out, faces, parent, name, f"L2CS ({kind})", chosen.mixed) as job:
        train_l2cs(job, chosen, kind)
