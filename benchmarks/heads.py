"""Turned heads: `python benchmarks/heads.py DATA [PART...] --avatars FOLDER`.

docs/performance.md gives the protocols.
"""

import csv
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from far_faces import backdrop

import gazesdk
from gazesdk.angles import angle_between, angles_of
from gazesdk.face.boxes import centre, pair_up
from gazesdk.io import open_source
from gazesdk.io.stills import read_image
from gazesdk_export.data.head_sprites import avatar_files
from gazesdk_export.render.avatar_sprites import HEAD_PIXELS, SIDE, avatar_sprites
from gazesdk_export.training.heads import POINTING_PEOPLE

BEYOND, WITHIN = 60, 30  # degrees
TURNING_CLIPS = "cabin_head_down.mp4", "cabin_looks_behind.mp4", "cabin_night_head_turns.mp4"
RENDER_SIDE, RENDERS_PER_FILE = 320, 24


def _nearest_the_middle(tracker: gazesdk.Tracker, image: np.typing.NDArray[np.uint8]) -> gazesdk.Face | None:
    tracker.reset()
    middle = complex(*image.shape[1::-1]) / 2
    return min(tracker.infer(image).faces, key=lambda face: abs(centre(face.box) - middle), default=None)


def turned(data: Path, folder: str, people: bool) -> str:
    tracker, errors, count, reliable = gazesdk.Tracker(people=people), [], 0, 0
    for row in csv.DictReader((data / folder / "labels.csv").read_text().splitlines()):
        truth = float(row["head_yaw"]), float(row["head_pitch"])
        if max(map(abs, truth)) > BEYOND and row.get("subject") not in POINTING_PEOPLE:
            count += 1
            if face := _nearest_the_middle(tracker, read_image(data / folder / row["file"])):
                errors.append(angle_between((face.head.yaw, face.head.pitch), truth))
                reliable += face.reliable
    answers = f"{len(errors)} of {count} answered, {reliable} as reliable"
    return f"{folder}, people={people}: {np.mean(errors):.1f}° with {answers}"


def renders(avatars: Path) -> Iterator[str]:
    """Before photographs, which training never uses. A head that is not found counts as wrong."""
    tracker, rng, rows = gazesdk.Tracker(people=True), np.random.default_rng(1), []
    photos, reach = backdrop(rng), 0.75 * HEAD_PIXELS * RENDER_SIDE / SIDE
    for path in avatar_files(avatars, held_out=True):
        for sprite in avatar_sprites(path, RENDERS_PER_FILE, rng, RENDER_SIDE):
            top, left = rng.integers(np.subtract(photos.shape[:2], RENDER_SIDE))
            behind = photos[top : top + RENDER_SIDE, left : left + RENDER_SIDE] * (
                1 - sprite.image[..., 3:] / 255
            )
            face = _nearest_the_middle(
                tracker, np.clip(behind + sprite.image[..., :3], 0, 255).astype(np.uint8)
            )
            truth, error = angles_of(*sprite.head[:, 2]), math.inf
            if face and abs(centre(face.box) - RENDER_SIDE * (0.5 + 0.5j)) < reach:
                error = float(angle_between((face.head.yaw, face.head.pitch), truth))
            rows.append((abs(truth[0]), error))
    yaws, errors = np.transpose(rows)
    for low, high in ((0, 180), (0, 45), (45, 90), (90, 135), (135, 180)):
        own = errors[(low <= yaws) & (yaws <= high)]
        yield (
            f"renders, yaw {low} to {high}: {np.mean(own <= WITHIN):.1%} of {len(own)} within {WITHIN}°; "
            f"{np.isfinite(own).mean():.1%} found; median {np.median(own):.1f}°"
        )


def precisions(clip: Path) -> str:
    """Gaze in INT8 against gaze in float, for each face that both report."""
    trackers, apart = [gazesdk.Tracker(int8=int8) for int8 in (True, False)], []
    with open_source(clip) as frames:
        for frame in frames:
            quick, exact = (tracker.infer(frame.image, frame.timestamp).faces for tracker in trackers)
            for index, other in pair_up([f.box for f in quick], ((f.box, f) for f in exact), 0.5).items():
                one = quick[index].gaze
                apart.append(angle_between((one.yaw, one.pitch), (other.gaze.yaw, other.gaze.pitch)))
    return f"{clip.name}: {np.mean(apart) if apart else 0:.2f}° over {len(apart)} faces"


def turned_cost(clip: Path) -> str:
    """To set beside MediaPipe's time in speed.py."""
    tracker, seconds = gazesdk.Tracker(max_faces=1), []
    with open_source(clip) as frames:
        for frame in frames:
            started = time.thread_time()
            face = tracker.infer(frame.image, frame.timestamp).primary
            if face and face.head.source == "body":
                seconds.append(time.thread_time() - started)
    return (
        f"{clip.name}: {1000 * np.mean(seconds):.2f} ms for each of {len(seconds)} frames with a turned head"
    )


def main(
    data: Path,
    parts: Annotated[
        list[str] | None, typer.Argument(help="turned, renders, cost or int8; without any, all.")
    ] = None,
    avatars: Annotated[Path | None, typer.Option(help="VALID's folder of .glb files.")] = None,
) -> None:
    cv2.setNumThreads(1)
    if not parts or "turned" in parts:
        for folder in ("aflw2000", "pointing04"):
            print(turned(data, folder, False), turned(data, folder, True), sep="\n", flush=True)
    if avatars and (not parts or "renders" in parts):
        print(*renders(avatars), sep="\n", flush=True)
    if not parts or "cost" in parts:
        print(*(turned_cost(data / "videos" / name) for name in TURNING_CLIPS), sep="\n", flush=True)
    if not parts or "int8" in parts:
        for clip in sorted(path for path in (data / "videos").iterdir() if path.suffix != ".csv"):
            print(precisions(clip), flush=True)


if __name__ == "__main__":
    typer.run(main)
