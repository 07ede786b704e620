"""The commands that make the bundled weights. docs/model-card.md gives them in order."""

from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
import typer

from gazesdk.errors import GazeError
from gazesdk_export.data.bands import read_renders
from gazesdk_export.data.face_crops import FaceCrops
from gazesdk_export.data.label_faces import label_faces
from gazesdk_export.data.real_bands import read_clutter, read_faces
from gazesdk_export.data.teachers import IntelTeacher, IrisTeacher
from gazesdk_export.networks import eye_net, keypoint_net
from gazesdk_export.training.bundling import CALIBRATION_CROPS, write_eyes, write_keypoints
from gazesdk_export.training.eye_losses import batch_losses, drawn_batch
from gazesdk_export.training.head_axes import fit_head_axes
from gazesdk_export.training.keypoint_losses import keypoint_losses
from gazesdk_export.training.loop import Schedule, train

SETTLING_BATCHES = 150

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)

Portraits = Annotated[Path, typer.Argument(help="A folder of FairFace's JPEG files.", exists=True)]
Intel = Annotated[Path, typer.Option(help="The folder of Intel's .xml and .bin files.", exists=True)]
Faces = Annotated[Path, typer.Option(help="The file that `label` wrote.", exists=True)]
Out = Annotated[Path, typer.Option(help="The file to write.")]
Limit = Annotated[int | None, typer.Option(help="Use only this many images.")]
Checkpoint = Annotated[Path, typer.Option(help="Written as training goes; a rerun resumes from it.")]
StartFrom = Annotated[Path | None, typer.Option(help="A checkpoint to go on from.", exists=True)]


@app.command()
def head_axes(portraits: Portraits, intel: Intel, out: Out, limit: Limit = None) -> None:
    """Learn the mean face that head pose is measured against."""
    fit_head_axes(portraits, IntelTeacher(intel), out, limit)


@app.command()
def label(
    portraits: Portraits,
    intel: Intel,
    wheel: Annotated[Path, typer.Option(help="The wheel of mediapipe 0.10.21.", exists=True)],
    out: Out,
    limit: Limit = None,
) -> None:
    """Have the teachers label real faces."""
    print(label_faces(portraits, IntelTeacher(intel), IrisTeacher(wheel), out, limit), "faces labelled")


@app.command()
def eyes(
    renders: Annotated[Path, typer.Option(help="The renderer's folder of shards.", exists=True)],
    faces: Faces,
    checkpoint: Checkpoint,
    out: Out,
    opinion: Annotated[
        Path | None, typer.Option(help="An earlier eye engine, to correct the teacher with.", exists=True)
    ] = None,
    start_from: StartFrom = None,
    steps: int = 3000,
    learning_rate: float = 3e-3,
    seed: int = 0,
) -> None:
    """Train the eye network and write it as an engine."""
    torch.manual_seed(seed)
    model = eye_net.EyeNet()
    if start := start_from and torch.load(start_from, weights_only=True)["model_state_dict"]:
        model.load_state_dict(start)
    real, lookers = read_faces(faces, opinion)
    draw = partial(drawn_batch, (read_renders(renders), real, read_clutter(faces)), lookers)
    train(
        model,
        lambda rng: batch_losses(model, *draw(rng)),
        Schedule(steps, learning_rate, seed=seed),
        checkpoint,
    )
    if start:  # two rounds err in different ways, and weights halfway between them err less than either
        model.load_state_dict({name: (value + start[name]) / 2 for name, value in model.state_dict().items()})
    rng = np.random.default_rng(seed)
    batches = [draw(rng)[0] for _ in range(SETTLING_BATCHES)]
    # The statistics that training leaves are those of its last few batches, which move pitch by a degree.
    torch.optim.swa_utils.update_bn(map(torch.from_numpy, batches), model)
    sample = np.stack([crop for batch in batches for crop in batch][:CALIBRATION_CROPS])
    write_eyes(model, sample, out)


@app.command()
def keypoints(
    faces: Faces,
    checkpoint: Checkpoint,
    out: Out,
    turned: Annotated[Path | None, typer.Option(help="A folder of Pointing'04's JPEG files.")] = None,
    start_from: StartFrom = None,
    steps: int = 9000,
    learning_rate: float = 8e-3,
    seed: int = 0,
) -> None:
    """Train the keypoint network and write it as an engine."""
    torch.manual_seed(seed)
    crops = FaceCrops.read(faces, turned)
    sample, points, _ = crops.batch(CALIBRATION_CROPS, np.random.default_rng(seed))
    model = keypoint_net.KeypointNet(torch.from_numpy(points).mean(0))
    if start_from:
        model.load_state_dict(torch.load(start_from, weights_only=True)["model_state_dict"])
    train(
        model, partial(keypoint_losses, model, crops), Schedule(steps, learning_rate, seed=seed), checkpoint
    )
    write_keypoints(model, sample, out)


if __name__ == "__main__":
    cv2.setNumThreads(1)  # its pool would fight PyTorch's
    try:
        app()
    except GazeError as error:
        raise SystemExit(str(error)) from error
