"""`python -m gazesdk_export.training`: the one command that makes the bundled weights."""

from pathlib import Path
from typing import Annotated

import cv2
import typer

from gazesdk.errors import GazeError
from gazesdk_export.data.label_faces import Teachers
from gazesdk_export.training.weights import STAGES, Rebuild, Sources

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def rebuild(
    fairface: Annotated[Path, typer.Option(help="The folder of FairFace's training images.", exists=True)],
    pointing: Annotated[Path, typer.Option(help="Pointing'04: images/ and a labels.csv.", exists=True)],
    facekit: Annotated[Path, typer.Option(help="A checkout of ICT-FaceKit.", exists=True)],
    avatars: Annotated[Path, typer.Option(help="VALID's folder of .glb files.", exists=True)],
    intel: Annotated[Path, typer.Option(help="The folder of Intel's .xml and .bin files.", exists=True)],
    wheel: Annotated[Path, typer.Option(help="The wheel of mediapipe 0.10.21.", exists=True)],
    landmarker: Annotated[Path, typer.Option(help="Google's face_landmarker.task.", exists=True)],
    openpilot: Annotated[Path, typer.Option(help="openpilot's dmonitoring_model.onnx.", exists=True)],
    work: Annotated[Path, typer.Option(help="A folder for labels, renders and checkpoints.")],
    only: Annotated[list[str] | None, typer.Option(help=f"A stage to run: {', '.join(STAGES)}.")] = None,
    jobs: Annotated[int, typer.Option(help="Processes that label and render.", min=1)] = 1,
) -> None:
    """Make the weights in gazesdk/models from their public sources. A rerun goes on where it stopped."""
    cv2.setNumThreads(1)  # its pool would fight PyTorch's
    sources = Sources(fairface, pointing, facekit, avatars, Teachers(intel, wheel, landmarker, openpilot))
    try:
        Rebuild(sources, work, jobs).run(only or ())
    except (GazeError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from error


if __name__ == "__main__":
    app()
