"""RSP-MCGaze's head, face and eye boxes for a sample: the set's own, or else from keypoints."""

import numpy as np

from gazesdk.arrays import Box, Tensor
from gazesdk.datasets import Sample
from gazesdk.face.heads import head_box

EYES = slice(36, 48)
EYE_MARGIN = 0.08  # of the face's height, all round the lids
CORNERS_AND_CHIN = [36, 45, 8]


def clue_boxes(
    sample: Sample, found: Tensor | None, corner: tuple[int, int] = (0, 0)
) -> tuple[Box | None, ...]:
    """None for a clue that is out of view. `found` are the tracker's 70x3 keypoints, if it saw a face.

    They and the boxes are in a picture in which the sample's own starts at `corner`.
    """
    if found is not None:
        found = found - np.array([*corner, 0], np.float32)
    head, face, eyes = sample.head_box, sample.face_box, None
    if head is None and found is not None:
        head = head_box(found)
    own = sample.keypoints()
    keypoints = own if own is not None and np.isfinite(own).all() else found
    if keypoints is not None and _faces_the_camera(keypoints):
        outline = _around(keypoints)
        face, eyes = face or outline, _around(keypoints[EYES], EYE_MARGIN * (outline[3] - outline[1]))
    if sample.eye_boxes:
        eyes = _around(np.reshape(sample.eye_boxes, (4, 2)))
    return tuple(box and _around(np.reshape(box, (2, 2)) + corner) for box in (head, face, eyes))


def _around(points: Tensor, margin: float = 0.0) -> Box:
    (x0, y0), (x1, y1) = points[:, :2].min(axis=0).tolist(), points[:, :2].max(axis=0).tolist()
    return x0 - margin, y0 - margin, x1 + margin, y1 + margin


def _faces_the_camera(keypoints: Tensor) -> bool:
    """A render gives hidden keypoints too. From behind, the eyes and the chin go round the other way."""
    first, second, chin = keypoints[CORNERS_AND_CHIN, :2]
    return bool(np.linalg.det([second - first, chin - first]) > 0)
