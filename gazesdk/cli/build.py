"""`gazesdk build`."""

from pathlib import Path
from typing import Annotated

import typer

from gazesdk.cli import options
from gazesdk.cli.terminal import console, tidy_termination
from gazesdk.engines.building import build_plan, cache_folder, cached_runner
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.loading import bundled_engines
from gazesdk.engines.plan import PLAN_SUFFIX, is_plan, require_file, write_plan
from gazesdk.errors import InputError, OutputError
from gazesdk.files import refuse_overwriting


def command(
    model: Annotated[
        Path | None,
        typer.Argument(help="An ONNX engine. Without it, the bundled networks are built and cached."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The .engine file. Without it, beside the model.")
    ] = None,
    people: Annotated[bool, typer.Option("--people", help="Also the network that --people adds.")] = False,
    hands: Annotated[
        bool, typer.Option("--hands", help="Also those for hands, which the monitor uses.")
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Make a TensorRT plan for this GPU, and check it against the model's reference outputs."""
    terminal = console(quiet)
    if model is None:
        if out:
            raise InputError("--out needs a model to build")
        gpu = Gpu()
        wanted = {"head_detector": people, "palm_detector": hands, "hand": hands}
        for path in bundled_engines():
            if wanted.get(path.stem, True):
                cached_runner(path, gpu)
        terminal.print(f"The bundled networks are ready for {gpu.name}; their cache is {cache_folder()}")
        return

    require_file(model, "model")
    out = out or model.with_suffix(PLAN_SUFFIX)
    refuse_overwriting([model], [out])
    if not is_plan(out):
        raise InputError(f"the name of a plan must end in {PLAN_SUFFIX}, and {out} does not")
    if not out.parent.is_dir():
        raise OutputError(f"cannot write {out}: its folder does not exist")
    gpu = Gpu()
    with terminal.status("Building; this can take minutes"):
        plan, gap = build_plan(model, gpu)
    with tidy_termination():
        write_plan(plan, out)
    terminal.print(
        f"Wrote {out} for {plan.gpu} and TensorRT {plan.tensorrt}: "
        f"{gap.degrees:.3f}° and {gap.share:.2%} from the reference outputs"
    )
