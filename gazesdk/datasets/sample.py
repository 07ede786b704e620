"""One labelled picture."""

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from gazesdk.arrays import Box, Pixels, Tensor
from gazesdk.datasets.containers import Slot, read_keypoints, read_picture
from gazesdk.datasets.videos import read_frames
from gazesdk.engines.record import NormalisedFace
from gazesdk.errors import GazeError, InputError
from gazesdk.io.stills import read_image

# frame: a camera's whole picture. head: a cut round the whole head. face: a tight, upright cut of the face.
# normalised: the face as seen by a camera aimed at it and rolled with it. eye: the same of one eye.
Kind = Literal["frame", "head", "face", "normalised", "eye"]


class Sample(Struct, frozen=True, array_like=True):
    """Angles are in degrees, as this picture shows them: zero at the camera, positive to its right and up.

    Boxes are x0, y0, x1, y1 in this picture's pixels, or None when the set gives none.
    """

    origin: str  # the label's file and line, for messages
    file: str  # the image, or the file that holds many
    yaw: float
    pitch: float
    person: str = ""  # empty when the set names none
    kind: Kind = "frame"
    split: str = ""  # the set's own, such as train, val or test
    clip: str = ""  # empty for a still
    frame: int = 0  # rises by one from each picture of a clip to the next
    normalisation: NormalisedFace | None = None  # of a normalised face, when the set states it
    head_box: Box | None = None
    face_box: Box | None = None
    eye_boxes: tuple[Box, Box] | None = None  # the image's left first
    slot: Slot | None = None  # the picture's place in a file that holds many
    keypoints_at: tuple[str, int] | None = None  # a .npy file, and the row in it
    video_frame: int | None = None  # from 0, when the file is a video

    @property
    def target(self) -> tuple[float, float]:
        return self.yaw, self.pitch

    def load(self) -> Pixels:
        """The picture, in 8-bit BGR. For many frames of a video, `Dataset.pictures` is faster."""
        try:
            if self.video_frame is not None:
                [picture] = read_frames(self.file, [self.video_frame])
                return picture
            return read_picture(self.file, self.slot) if self.slot else read_image(Path(self.file))
        except GazeError as error:
            raise InputError(f"{self.origin}: {error}") from error

    def keypoints(self) -> Tensor | None:
        """70x2 pixels in OpenPose's order, hidden ones included; None when the set has none."""
        if self.keypoints_at is None:
            return None
        file, row = self.keypoints_at
        return np.array(read_keypoints(file)[row], np.float32)
