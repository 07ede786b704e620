"""Puts an engine record into words, with where each fact came from."""

from collections.abc import Iterator, Sequence

from gazesdk.engines.record import Angles, Bins, Direction, EyePatches, Record
from gazesdk.face.patches import patch_input
from gazesdk_export.convert.description import PRESETS, Description, completed, yaw_index


def assumptions(
    given: Description, assumed: Description, record: Record, names: Sequence[str], fixed: Sequence[str] = ()
) -> Iterator[str]:
    """`assumed` is what was `given`, with whatever the model suggested. `fixed` names what it dictates."""
    known, spec, output = completed(assumed), record.input, record.output
    patches = isinstance(spec.region, EyePatches)
    picture = patch_input(spec) if patches else spec
    facts: dict[str, object] = {
        "region": known.region,
        "input_size": f"{picture.width}x{picture.height}",
        **{name: getattr(known, name) for name in ("color", "mean", "deviation")},
    }
    if patches:
        facts |= {"eyes": known.eyes or "left,right", "head_pose": known.head_pose or "none"}
    if isinstance(output, Bins):
        facts |= {
            "bin_width": f"{output.yaw.width:g}°, {output.yaw.count} bins",
            "bin_offset": f"{output.yaw.offset:g}°",
        }
    else:
        facts["output"] = output.unit if isinstance(output, Angles) else "vector"
    if not isinstance(output, Direction):
        index = yaw_index(known, names)
        facts["yaw_head"] = f"{index} ({names[index]})" if len(names) == 2 else index
    facts["yaw_sign"] = (
        f"{known.yaw_sign} (positive toward the image's {'right' if known.yaw_sign == 1 else 'left'})"
    )
    facts["pitch_sign"] = f"{known.pitch_sign} (positive {'up' if known.pitch_sign == 1 else 'down'})"
    if isinstance(output, Direction):
        facts["z_sign"] = (
            f"{known.z_sign} (positive {'toward' if known.z_sign == 1 else 'away from'} the camera)"
        )
    facts["licence"] = known.licence

    from_preset = PRESETS[assumed.preset.lower()].stated() if assumed.preset else []
    clue = "bin count" if isinstance(output, Bins) else "network"
    for name, value in facts.items():
        source = "assumed"
        if name in given.stated():
            source = "given"
        elif name in fixed:
            source = "from the model"
        elif name in from_preset and name not in assumed.stated():
            source = f"preset {assumed.preset}" + ("" if given.preset else f", assumed from the {clue}")
        yield f"  --{name.replace('_', '-'):<11} {value} [{source}]"
