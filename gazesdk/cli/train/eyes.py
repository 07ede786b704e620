"""`gazesdk train eyes`."""

import tempfile
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from gazesdk import checks
from gazesdk.cli import options
from gazesdk.cli.terminal import console, tidy_termination
from gazesdk.cli.train import shared
from gazesdk.engines.loading import bundled_file
from gazesdk.files import atomic_path

BUNDLED = "bundled"


@options.with_groups
def command(
    data: shared.Data,
    out: shared.Out,
    faces: shared.Faces,
    start_from: Annotated[
        str, Option(help="bundled, an engine that this command wrote, or an eye network's checkpoint.")
    ] = BUNDLED,
    max_drift: Annotated[float, Option(help="Degrees by which the gaze of other faces may move.")] = 1.5,
    seed: shared.Seed = 0,
    licence: shared.Licence = None,
    quiet: options.Quiet = False,
) -> None:
    """Fit the eye network to your own camera and people, and write it as an engine."""
    is_bundled = start_from.lower() == BUNDLED
    start = bundled_file("eyes.onnx") if is_bundled else Path(start_from)
    shared.check_outputs([*data, start], out)
    checks.number(max_drift, "--max-drift", 0.01, 90)
    with shared.export_extra():
        import gazesdk_export
        from gazesdk_export.convert.eye_graph import EyeGraph
        from gazesdk_export.training.eyes import fine_tune
        from gazesdk_export.training.splits import read_splits

    terminal = console(quiet)
    with tidy_termination(), atomic_path(out) as partial, tempfile.TemporaryDirectory() as folder:
        if start.suffix.lower() != ".onnx":
            start = gazesdk_export.export_checkpoint(start, Path(folder, f"{start.name}.onnx")).path
        graph = EyeGraph(start)
        splits = read_splits(data, None, faces.layout, faces.hold_out or ())
        correction = fine_tune(graph, splits, faces.framing(), faces.min_found, max_drift, seed, terminal)
        terms = shared.terms_of(data, licence, graph.record.weights)
        record = msgspec.structs.replace(
            graph.record, weights=terms, replaces_bundled=is_bundled or graph.record.replaces_bundled
        )
        partial.write_bytes(graph.corrected(correction, record).SerializeToString())
    terminal.print(f"Wrote {out}")
