"""The options that `gazesdk export` and `gazesdk import` share."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from gazesdk.cli import options
from gazesdk.cli.terminal import console, tidy_termination
from gazesdk.engines.plan import is_plan
from gazesdk.errors import InputError

Triple = tuple[float, float, float]


def _fact(text: str) -> Any:
    return Option(help=text, rich_help_panel="What the model's shapes cannot tell")


def conversion_command(
    function: Literal["export_checkpoint", "import_onnx"], summary: str
) -> Callable[..., None]:
    is_import = function == "import_onnx"

    def command(
        model: Annotated[Path, Argument(help="The file to convert.")],
        out: Annotated[
            Path, Option("--out", "-o", help="The engine to write: .onnx, or .engine on the GPU's machine.")
        ],
        precision: Annotated[Literal["fp32", "fp16", "int8"], Option(help="int8 needs --images.")] = "fp32",
        target: Annotated[
            Literal["cpu", "tensorrt"] | None,
            Option(help="Without it: tensorrt for a .engine file, else cpu."),
        ] = None,
        images: Annotated[
            Path | None, Option(help="A folder or a video of faces, to check and calibrate on.")
        ] = None,
        faces: Annotated[int, Option(help="The most faces to take; a third are held out to verify.")] = 96,
        budget: Annotated[
            float, Option(help="The mean difference from the original allowed, in degrees.")
        ] = 0.5,
        check: Annotated[bool, Option(help="Check axis, sign and slope on the images.")] = True,
        preset: Annotated[
            str | None, _fact("l2cs, mobilegaze, mpiifacegaze, xgaze, ptgaze-faces, mpiigaze-eyes or intel.")
        ] = None,
        region: Annotated[
            str | None, _fact("The crop: box, mpiifacegaze, xgaze, mpiigaze-eyes or intel-eyes.")
        ] = None,
        input_size: Annotated[str | None, _fact("In pixels: 448, or 160x224 for width and height.")] = None,
        color: Annotated[Literal["rgb", "bgr", "gray"] | None, _fact("The input's channels.")] = None,
        mean: Annotated[Triple | None, _fact("Taken from levels of 0 to 1; ImageNet's without it.")] = None,
        deviation: Annotated[Triple | None, _fact("Divides them; ImageNet's without it.")] = None,
        output: Annotated[str | None, _fact("bins, degrees, radians or vector.")] = None,
        gaze_output: Annotated[str | None, _fact("Among several outputs: gaze, or 1,2, or 0[4:6].")] = None,
        eyes: Annotated[
            str | None, _fact("Patches: left,right, right,left, mirror-left or mirror-right.")
        ] = None,
        head_pose: Annotated[
            str | None, _fact("The last input, such as radians:pitch,-yaw; or none.")
        ] = None,
        bin_width: Annotated[float | None, _fact("Degrees from one bin to the next.")] = None,
        bin_offset: Annotated[float | None, _fact("Degrees that the first bin stands for.")] = None,
        yaw_head: Annotated[str | None, _fact("The horizontal output: 0, 1 or its name.")] = None,
        yaw_sign: Annotated[int | None, _fact("1 if positive is toward the image's right, else -1.")] = None,
        pitch_sign: Annotated[int | None, _fact("1 if positive is up, else -1.")] = None,
        z_sign: Annotated[int | None, _fact("1 if a vector's z points to the camera, else -1.")] = None,
        origin: Annotated[str | None, _fact("Where the weights came from; kept in the engine.")] = None,
        licence: Annotated[str | None, _fact("The weights' licence; kept in the engine.")] = None,
        trust_code: Annotated[
            bool,
            Option(
                "--trust-code", help="Open a file that can hold code, such as TorchScript.", hidden=is_import
            ),
        ] = False,
        prefix: Annotated[
            str | None, Option(help="That of the network's keys, in a file of several.", hidden=is_import)
        ] = None,
        quiet: options.Quiet = False,
    ) -> None:
        import gazesdk_export

        convert = getattr(gazesdk_export, function)
        description = gazesdk_export.Description(
            preset=preset,
            region=region,
            input_size=None if input_size is None else _size(input_size),
            color=color,
            mean=mean,
            deviation=deviation,
            output=output,
            bin_width=bin_width,
            bin_offset=bin_offset,
            yaw_head=yaw_head,
            yaw_sign=yaw_sign,
            pitch_sign=pitch_sign,
            z_sign=z_sign,
            origin=origin,
            licence=licence,
            gaze_output=gaze_output,
            eyes=eyes,
            head_pose=head_pose,
        )
        target = target or ("tensorrt" if is_plan(out) else "cpu")
        report = console(quiet)
        report.file = sys.stdout  # the table is the result
        settings = gazesdk_export.Settings(precision, target, images, faces, budget, check, report)
        opening = {} if is_import else {"trust_code": trust_code, "prefix": prefix}
        with tidy_termination():
            convert(model, out, description, settings, **opening)

    command.__doc__ = summary
    return command


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})(?:x(\d{1,9}))?", text)):
        raise InputError(f"--input-size must be like 448 or 160x224, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])
