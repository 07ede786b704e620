"""`python -m gazesdk_export.render.drive`: renders the short drive that `gazesdk demo` watches."""

import subprocess
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import typer

from gazesdk.files import atomic_path

from .arrays import Array
from .person import sample_person
from .portrait import render_portrait
from .rig import load_rig

WIDTH, HEIGHT, RATE = 640, 360, 15
HEAD_WIDTH, HEAD_LEFT = 320, 200  # only this strip of the frame is rendered
FOCAL, EYE_HEIGHT_MM, DISTANCE_MM = 850, -14, 600
PERSON_SEED = 1
NECK_X, COLLAR_TOP = 346, 284


class Pose(NamedTuple):
    head_yaw: float = 10
    head_pitch: float = 0
    gaze_yaw: float = 12
    gaze_pitch: float = 0
    closure: float = 0
    jaw: float = 0


ROAD, ROAD_LEFT = Pose(), Pose(head_yaw=8, gaze_yaw=6)
BLINK = Pose(closure=1)
MIRROR = Pose(head_yaw=-6, head_pitch=4, gaze_yaw=-24, gaze_pitch=14)
LAP = Pose(head_yaw=6, head_pitch=-24, gaze_yaw=6, gaze_pitch=-45)
YAWN = Pose(head_pitch=7, closure=0.4, jaw=0.9)
ASLEEP = Pose(head_yaw=8, head_pitch=-7, gaze_yaw=8, gaze_pitch=-7, closure=1)

# Seconds to move into each pose, and seconds to hold it.
SCRIPT = (
    *((ROAD, 0, 1.6), (BLINK, 0.07, 0.13), (ROAD, 0.13, 1.2), (ROAD_LEFT, 0.2, 1.2)),
    *((MIRROR, 0.2, 0.6), (ROAD, 0.2, 1.2), (BLINK, 0.07, 0.13), (ROAD, 0.13, 1)),
    *((LAP, 0.4, 4.4), (ROAD, 0.4, 1.6), (BLINK, 0.07, 0.13), (ROAD, 0.13, 1)),
    *((YAWN, 0.6, 3), (ROAD, 0.6, 1.8)),
    *((ASLEEP, 0.8, 4.4), (ROAD, 0.27, 2)),
)


def poses() -> Iterator[Pose]:
    last = ROAD
    for pose, moving, holding in SCRIPT:
        for share in np.linspace(0, 1, round(moving * RATE) + 1)[1:]:
            eased = share * share * (3 - 2 * share)
            yield Pose(*(float(a + (b - a) * eased) for a, b in zip(last, pose, strict=True)))
        yield from [pose] * round(holding * RATE)
        last = pose


def cabin() -> Array:
    """A roof, two windows and a seat, out of focus."""
    picture = np.full((HEIGHT, WIDTH, 3), (74, 68, 64), np.uint8)
    picture[:44] = 122, 120, 118
    for corners in (
        [(-20, 76), (170, 84), (186, 226), (-20, 236)],
        [(528, 66), (660, 30), (660, 290), (548, 246)],
    ):
        cv2.fillConvexPoly(picture, np.array(corners), (222, 206, 188))
    for centre, axes in (((345, 150), (128, 112)), ((345, 400), (215, 125))):
        cv2.ellipse(picture, centre, axes, 0, 0, 360, (48, 43, 41), -1)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), 7))


def jumper() -> Array:
    """The outline of a roll-neck jumper, as a mask of the frame."""
    half = np.array([(54, COLLAR_TOP), (60, 318), (150, 342), (184, 370)])
    outline = np.concatenate([half, half[::-1] * (-1, 1)]) + np.array([NECK_X, 0])
    return np.asarray(cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.float32), [outline], 1.0))


def seated(head: Array, keypoints: Array, background: Array) -> Array:
    """Puts a portrait in the cabin, with a jumper in place of the shoulders, which turn with the head."""
    margins = ((0, 0), (HEAD_LEFT, WIDTH - HEAD_LEFT - HEAD_WIDTH))
    solid = np.pad((head != head[0, 0]).any(axis=2), margins).astype(np.float32)
    hull = cv2.convexHull(np.rint(keypoints + np.array([HEAD_LEFT, 0])).astype(np.int32))
    face = cv2.fillConvexPoly(np.zeros_like(solid), hull, 1.0)
    columns, rows = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
    above_ear_lobes = rows < keypoints[[3, 13], 1].max()
    neck = (abs(columns - NECK_X) < 53) & (rows < COLLAR_TOP)
    # The portrait's rim is mixed with its plain backdrop, so it is left out.
    cover = cv2.erode(solid, np.ones((3, 3))) * np.maximum(face, above_ear_lobes | neck)
    wool = np.empty_like(background)
    wool[:] = np.clip(1.1 - abs(columns[..., None] - NECK_X - 20) / 330, 0, 1) * (112, 72, 44)
    for layer, mask in ((wool, jumper()), (np.pad(head, (*margins, (0, 0))), cover)):
        soft = cv2.GaussianBlur(mask, (0, 0), 0.8)
        background = cv2.blendLinear(layer, background, soft, 1 - soft)
    return background


def render_drive(
    facekit: Annotated[Path, typer.Argument(help="A checkout of ICT-FaceKit.")],
    out: Annotated[Path, typer.Argument(help="The .mp4 file to write, with ffmpeg.")],
) -> None:
    """Render a driver who checks a mirror, looks at the lap, yawns and falls asleep."""
    cv2.setNumThreads(1)
    rig = load_rig(facekit)
    person, background = sample_person(rig, np.random.default_rng(PERSON_SEED)), cabin()

    @lru_cache
    def picture(pose: Pose) -> bytes:
        head, keypoints = render_portrait(
            rig,
            person,
            size=(HEAD_WIDTH, HEIGHT),
            focal=FOCAL,
            # A nod turns about the neck, so the eyes sink.
            position=(0, EYE_HEIGHT_MM - 0.7 * pose.head_pitch, DISTANCE_MM),
            head=(pose.head_yaw, pose.head_pitch, 0),
            gaze=(pose.gaze_yaw, pose.gaze_pitch),
            closure=pose.closure,
            jaw=pose.jaw,
        )
        return seated(head, keypoints, background).tobytes()

    raw = f"-f rawvideo -pixel_format bgr24 -video_size {WIDTH}x{HEIGHT} -framerate {RATE} -i -"
    encoding = "-c:v libx264 -crf 19 -pix_fmt yuv420p -threads 1 -bitexact"
    with atomic_path(out) as partial:
        command = ["ffmpeg", "-v", "error", "-y", *raw.split(), *encoding.split(), str(partial)]
        subprocess.run(command, input=b"".join(map(picture, poses())), check=True)


if __name__ == "__main__":
    typer.run(render_drive)
