"""How a data set's picture is put to an engine. Scoring and training both go by this."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Pixels
from gazesdk.camera import Camera, lens_for
from gazesdk.datasets.sample import Sample
from gazesdk.engines.record import EyePatches, FaceBox, HeadBox, Input, NormalisedFace
from gazesdk.errors import InputError
from gazesdk.evaluation import Padding, padded
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.patches import patch_input
from gazesdk.face.regions import GazeCrop
from gazesdk.tracking.stills import FaceFinder

HEAD_MARGIN = 0.25  # of a head crop's side; the detector needs some room around the face
MAX_FACES = 4  # of which the largest counts


class Shown(NamedTuple):
    """What the tracker gets."""

    picture: Pixels
    boxes: list[Box] | None  # None leaves the face to the detector
    corner: tuple[int, int]  # where the sample's own picture starts in it


@dataclass(frozen=True)
class Framing:
    """`direct` takes each picture whole, with no tracker; None does so where it is the engine's crop."""

    padding: Padding = (0, 0, 0, 0)
    min_confidence: float = 0.5
    camera: Camera | None = None
    direct: bool | None = None

    def __post_init__(self) -> None:
        if self.direct and (self.camera or any(self.padding)):
            raise InputError("--direct uses no tracker, so it takes no --camera or --pad")

    def takes_whole(self, spec: Input, sample: Sample) -> bool:
        region = spec.region
        if sample.kind == "eye":
            if self.direct or (isinstance(region, EyePatches) and region.either_eye and self.direct is None):
                return True
            raise InputError(
                f"{sample.origin}: the picture shows one eye, and the network needs a face. "
                "Use --direct for one that is meant for such patches"
            )
        if self.direct is not None:
            return self.direct
        if spec.frames > 1 or self.camera or any(self.padding):
            return False
        if isinstance(region, NormalisedFace):
            return sample.normalisation is not None and sample.normalisation.centre == region.centre
        is_its_own_box = sample.kind == "face" and not (sample.face_box or sample.keypoints_at)
        return isinstance(region, FaceBox) and is_its_own_box

    def shown(
        self, spec: Input, sample: Sample, picture: Pixels, size: tuple[int, int] | None = None
    ) -> Shown:
        """`size` is that of a clip's first frame. Crops vary, and the tracker would take that for a cut."""
        height, width = picture.shape[:2]
        box, size = _box(spec, sample, width, height), size or (width, height)
        if (width, height) != size:
            picture = np.asarray(cv2.resize(picture, size), np.uint8)
        margin = round(HEAD_MARGIN * max(size)) if box is None and sample.kind == "head" else 0
        above, below, left, right = (side + margin for side in self.padding)
        if above or below or left or right:
            picture = padded(picture, (above, below, left, right))
        if box is None:
            return Shown(picture, None, (left, above))
        x0, y0, x1, y1 = (np.reshape(box, (2, 2)) * size / (width, height) + (left, above)).ravel().tolist()
        return Shown(picture, [(x0, y0, x1, y1)], (left, above))

    def finder(self) -> FaceFinder:
        return FaceFinder(MAX_FACES, self.min_confidence)

    def lens(self, sample: Sample, frame: _core.Frame) -> _core.Lens:
        try:
            return lens_for(self.camera, frame.width, frame.height)
        except InputError as error:
            raise InputError(f"{sample.origin}: {error}") from error

    def face_in(self, finder: FaceFinder, sample: Sample, shown: Shown) -> Landmarks | None:
        """The face that a tracker would be scored on."""
        frame = _core.Frame(shown.picture)
        faces = finder.find(frame, self.lens(sample, frame), shown.boxes)
        # A tracker takes any box for a face. Training must not, as a head's box may show none.
        return next((face for face in faces if not shown.boxes or face.presence >= self.min_confidence), None)


def whole_crop(spec: Input, sample: Sample, frame: _core.Frame) -> GazeCrop:
    """The picture, stretched to the input. One eye fills the places of both."""
    region, share, width, height = spec.region, 1.0, frame.width, frame.height
    if isinstance(region, NormalisedFace) and sample.normalisation:
        share = region.field / sample.normalisation.field
    size = patch_input(spec) if isinstance(region, EyePatches) else spec
    across, down, inset = share * width / size.width, share * height / size.height, (1 - share) / 2
    to_frame = np.array([[across, 0, inset * width], [0, down, inset * height], [0, 0, 1]])
    if not isinstance(region, EyePatches):
        return GazeCrop(to_frame, 0.0)
    if sample.kind != "eye":
        raise InputError(f"{sample.origin}: an engine of eye patches cannot take a face whole")
    return GazeCrop(to_frame, 0.0, to_frame)


def _box(spec: Input, sample: Sample, width: int, height: int) -> Box | None:
    whole = (0, 0, width, height)
    if isinstance(spec.region, HeadBox) and (sample.head_box or sample.kind == "head"):
        return sample.head_box or whole
    return sample.face_box or (whole if sample.kind in ("face", "normalised") else None)
