"""The user's faces, cut as the runtime will cut them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Pixels, Tensor, Vector
from gazesdk.engines.decoding import decode_gaze
from gazesdk.engines.loading import Loader
from gazesdk.engines.record import Input
from gazesdk.errors import InputError
from gazesdk.face.eyes import MIN_EYE_DISTANCE
from gazesdk.face.regions import cut, gaze_crop
from gazesdk.io import open_source
from gazesdk.io.stills import read_image
from gazesdk.tracking.stills import FaceFinder

FACES_PER_FRAME = 4
MIN_CONFIDENCE = 0.5
SPARE_FRAMES = 1.25  # some frames hold no face


class Faces(NamedTuple):
    crops: Tensor
    bundled: Vector  # yaw and pitch by the bundled engine, as each crop shows them


def collect_faces(images: str | os.PathLike[str], spec: Input, count: int) -> Faces:
    """Up to `count` faces, spread over a folder or a video."""
    finder, eyes = FaceFinder(FACES_PER_FRAME, MIN_CONFIDENCE), Loader().bundled("eyes", "gaze")
    crops, frames = np.empty((count, *spec.shape), np.float32), 0
    bundled: list[list[float]] = []
    for image in _spread_frames(images, round(count * SPARE_FRAMES)):
        frames += 1
        frame = _core.Frame(image)
        fits = [fit for fit in finder.find(frame) if fit.pose.eye_distance >= MIN_EYE_DISTANCE]
        for fit in fits[: count - len(bundled)]:
            crop, band = gaze_crop(spec, fit), gaze_crop(eyes.record.input, fit)
            crops[len(bundled)] = cut(spec, frame, crop)
            yaw, pitch, _ = decode_gaze(eyes.record.output, next(eyes.run(frame, [band.to_frame])))
            bundled.append(_core.upright_angles(yaw, pitch, band.slope - crop.slope))
        if len(bundled) == count:
            break
    if not bundled:
        raise InputError(
            f"no face was found in {frames} frames of {images}: give --images camera frames in which the "
            f"eyes are at least {MIN_EYE_DISTANCE} pixels apart"
        )
    return Faces(crops[: len(bundled)], np.array(bundled))


def _spread_frames(images: str | os.PathLike[str], wanted: int) -> Iterator[Pixels]:
    """About `wanted` frames from start to end, and then, if more are asked for, those between them."""
    with open_source(images) as source:
        if source.live:
            raise InputError(
                f"--images must be a folder or a video, and {source.name} is live: record it first"
            )
        step = max((source.frame_count or 0) // wanted, 1)
        if source.stills:
            for start in range(step):
                yield from map(read_image, source.files[start::step])
        else:
            yield from (frame.image for frame in source if frame.number % step == 0)
