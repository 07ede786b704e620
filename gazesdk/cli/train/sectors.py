"""`gazesdk train sectors`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gazesdk.cli import options
from gazesdk.cli.terminal import console
from gazesdk.cli.train.shared import check_outputs, export_extra
from gazesdk.engines.record import Weights
from gazesdk.engines.reference import Precision, Target
from gazesdk.errors import InputError
from gazesdk.files import atomic_path
from gazesdk.tracking.tracker import Tracker

SOURCES_HELP = "Videos or folders of a person looking at a red marker, or folders with a labels.csv."


def command(
    sources: Annotated[list[Path], typer.Argument(help=SOURCES_HELP, exists=True)],
    out: Annotated[Path, typer.Option("--out", "-o", help="The .onnx engine to write.")],
    features: Annotated[
        Literal["xy", "distances"] | None,
        typer.Option(help="The keypoints' x and y (the default), or the paper's distances."),
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option(help="A float engine of this command's, to fine-tune.")
    ] = None,
    loss: Literal["cross_entropy", "hinge"] = "cross_entropy",
    optimiser: Literal["adam", "adamax", "nadam"] = "adam",
    steps: Annotated[int, typer.Option(min=1, help="Batches of 128 samples.")] = 3000,
    precision: Precision = "fp32",
    target: Target = "cpu",
    min_face: options.MinFace = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    quiet: options.Quiet = False,
) -> None:
    """Train the 12-sector classifier of viewing direction, for Tracker(sectors=...)."""
    check_outputs([*sources, start_from], out)
    with export_extra():
        from gazesdk_export.data.sector_samples import read_samples
        from gazesdk_export.networks.sector_net import sector_record
        from gazesdk_export.training.sector_engine import read_sector_engine, write_sector_engine
        from gazesdk_export.training.sectors import Recipe, examples_of, split, train_sectors

    start, own = read_sector_engine(start_from) if start_from else (None, features or "xy")
    if features not in (None, own):
        raise InputError(f"{start_from} reads the features {own}: leave out --features")
    features = own
    say, tracker = console(quiet).print, Tracker(min_face=min_face)
    with atomic_path(out) as partial:  # first, so that a folder that cannot be written costs no time
        samples = [sample for source in sources for sample in read_samples(source, tracker)]
        to_learn, to_measure = split(samples, seed)
        examples = examples_of(to_learn, features, mirror=True), examples_of(to_measure, features)
        learnt, held_out = (len(part.inputs) for part in examples)
        say(f"Training on {learnt} examples, half of them mirrored, from {len(samples)} samples")
        network = train_sectors(examples[0], Recipe(features, loss, optimiser, steps, seed), start)
        record = sector_record(features, Weights(", ".join(path.name for path in sources), "unknown"))
        as_trained, as_written = write_sector_engine(network, record, examples, precision, target, partial)
    say(f"Right on {held_out} held out: {as_trained:.1%} as trained, {as_written:.1%} as written")
    say(f"Wrote {out}")
