"""Makes the bundled viewing network for other detectors' keypoints.

The tracker's own network leans on small regularities of Face Mesh's points, which no other detector shares.
This one learns from points that are moved about as detectors and their conventions move them.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from gazesdk import Tracker
from gazesdk.angles import angle_between, direction_of
from gazesdk.arrays import Tensor
from gazesdk.datasets.containers import read_keypoints
from gazesdk.datasets.plain import KEYPOINTS_FILE
from gazesdk.evaluation import faces_in
from gazesdk.face.sectors import NOSE
from gazesdk.face.viewing import OUTLINE
from gazesdk.io.labels import HEAD_COLUMNS, read_labels
from gazesdk_export.data.face_crops import TWINS
from gazesdk_export.data.sector_samples import Sample
from gazesdk_export.training.eye_moments import PADDING
from gazesdk_export.training.viewing import MAX_ANGLE, SCHEDULE, fit_viewing, tracked

JAW = 17  # the first keypoints
PARTS = torch.bucketize(torch.arange(OUTLINE), torch.tensor([JAW, 27, 36, 48]), right=True)
# Deviations, in a shape whose eyes' outer corners are about 0.2 apart: of each point, of a pair of twins
# alike, and of the jaw, the brows, the nose, the eyes or the mouth together.
NOISE, CONVENTION, PART_SHIFT = 0.003, 0.004, 0.003
JAW_SLIDE, JAW_GROWTH = 0.5, 0.05  # in points along it, and as a share of its size
UNMOVED_SHARE = 0.5  # so that it stays exact on the tracker's own keypoints
HIDDEN, STEPS = 96, 9000
MAX_TURN = 75.0
FAIRFACE_SAMPLES = 2000
FRAME_STEP = 3  # a clip's frames are much alike


def moved(points: torch.Tensor) -> torch.Tensor:
    """Shapes of x + iy, as some other detector might have given them."""
    count = len(points)
    # The jaw line may start higher or lower by the ears, and so have its points further apart or closer.
    places = torch.arange(JAW) + JAW_SLIDE * torch.randn(count, 1) * torch.linspace(-1, 1, JAW)
    before = places.floor().long().clamp(0, JAW - 2)
    first, second = points.gather(1, before), points.gather(1, before + 1)
    jaw = (first + (second - first) * (places - before)) * (1 + JAW_GROWTH * torch.randn(count, 1))

    def normal(size: int) -> torch.Tensor:
        return torch.view_as_complex(torch.randn(count, size, 2))

    own = normal(OUTLINE)
    alike = (own - own[:, TWINS[:OUTLINE]].conj()) / 2**0.5
    shifts = NOISE * normal(OUTLINE) + CONVENTION * alike + PART_SHIFT * normal(5)[:, PARTS]
    other = torch.cat([jaw, points[:, JAW:]], dim=1) + 1.5 * torch.rand(count, 1) * shifts
    other = other - other[:, NOSE, None]
    other /= other.abs().square().sum(dim=1, keepdim=True).sqrt()
    return torch.where(torch.rand(count, 1) < UNMOVED_SHARE, points, other)


def rendered_samples(heads: Path) -> Iterator[Sample]:
    """Each head with the renderer's own keypoints, a second convention, and with the tracker's."""
    tracker = Tracker(max_faces=1)
    for part in sorted(heads.glob("part_*")):
        exact = read_keypoints(str(part / KEYPOINTS_FILE))
        for label, points in list(zip(read_labels(part, HEAD_COLUMNS), exact, strict=True))[::FRAME_STEP]:
            if angle_between(label.target, (0, 0)) < MAX_TURN:
                for keypoints in (
                    points,
                    *(face.keypoints for face in faces_in(tracker, label.image, PADDING)),
                ):
                    yield Sample(label.person, direction_of(*label.target), np.array(keypoints))


def portrait_samples(portraits: list[Path]) -> list[Sample]:
    """Labelled with the tracker's own head pose."""
    tracker = Tracker(max_faces=1)
    faces = (face for file in portraits[:FAIRFACE_SAMPLES] for face in faces_in(tracker, file, PADDING))
    return [Sample("", direction_of(f.head.yaw, f.head.pitch), f.keypoints) for f in faces if f.reliable]


def fit_any_keypoints(pointing: Path, heads: Path, portraits: list[Path]) -> list[Tensor]:
    """The layers of a `ViewingNet`. `heads` holds rendered clips."""
    sets = tracked(pointing, 1, MAX_ANGLE), list(rendered_samples(heads)), portrait_samples(portraits)
    return fit_viewing(sets, replace(SCHEDULE, steps=STEPS), moved, HIDDEN)
