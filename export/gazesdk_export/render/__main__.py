"""`python -m gazesdk_export.render`: writes labelled eye windows, a contact sheet, or clips of heads."""

from pathlib import Path
from typing import Annotated

import cv2
import typer
from rich.progress import track

from gazesdk.errors import GazeError

from .arrays import RenderError
from .head_sets import write_heads
from .photos import load_photos
from .rig import load_rig
from .shards import SHARD_SIZE, write_shard, write_sheet

app = typer.Typer(add_completion=False)


@app.command()
def render(
    facekit: Annotated[Path, typer.Argument(help="A checkout of ICT-FaceKit.")],
    out: Annotated[Path | None, typer.Option(help="The folder for shards; finished ones are kept.")] = None,
    sheet: Annotated[Path | None, typer.Option(help="A contact sheet to write.")] = None,
    heads: Annotated[Path | None, typer.Option(help="The folder for clips of whole heads.")] = None,
    count: Annotated[int, typer.Option(help="Samples in all the shards.")] = 100_000,
    people: Annotated[int, typer.Option(help="Whole heads; each gives a clip of seven frames.")] = 2000,
    seed: int = 0,
    faces: Annotated[Path | None, typer.Option(help="An .npz index of photos to take skin from.")] = None,
    images: Annotated[Path | None, typer.Option(help="The folder that the index's paths start from.")] = None,
) -> None:
    """Render eyes or whole heads with exact gaze and head pose."""
    cv2.setNumThreads(1)  # the pictures are too small to share out
    try:
        if out is None and sheet is None and heads is None:
            raise RenderError("give --out, --sheet or --heads")
        if (faces is None) != (images is None):
            raise RenderError("give --faces and --images together")
        if min(count, people) < 1 or seed < 0:
            raise RenderError("--count and --people must be positive and --seed must not be negative")
        photos = load_photos(faces, images) if faces and images else None
        rig = load_rig(facekit)
        if sheet:
            write_sheet(sheet, rig, photos, seed)
        if out:
            for shard, start in enumerate(track(range(0, count, SHARD_SIZE), "Rendering")):
                write_shard(out, rig, photos, seed, shard, min(SHARD_SIZE, count - start))
        if heads:
            write_heads(heads, rig, photos, seed, people)
    except (GazeError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise typer.Exit(1) from error


if __name__ == "__main__":
    app()
