"""Learns the shape that head pose is measured against: the mean face, turned to face the camera."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gazesdk import _core
from gazesdk.angles import direction_of
from gazesdk.arrays import Vector
from gazesdk.files import atomic_path
from gazesdk_export.data.portraits import fitted_portraits
from gazesdk_export.data.teachers import IntelTeacher

MAX_TEACHER_DOUBT = 10  # degrees between its answers for an image and for its mirror
ALIGNMENT_ROUNDS = 4


def fit_head_axes(photos: Iterable[Path], teacher: IntelTeacher, out: Path) -> None:
    shapes, facings = [], []
    for _, frame, fit in fitted_portraits(photos):
        answers = teacher.head(frame, fit)
        if np.abs(answers[0] - answers[1]).max() < MAX_TEACHER_DOUBT:
            shapes.append(fit.keypoints * (1, -1, -1))  # to right, up and toward the camera
            yaw, pitch = answers.mean(axis=0)
            facings.append(direction_of(*_core.upright_angles(yaw, pitch, fit.pose.eye_slope)))
    with atomic_path(out) as partial:
        partial.write_text(
            json.dumps(facing_mean_shape(np.array(shapes), np.array(facings)).round(5).tolist())
        )


def facing_mean_shape(shapes: Vector, facings: Vector) -> Vector:
    """Procrustes' mean of the shapes, turned so that the mean of their `facings` is its z axis."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=(1, 2), keepdims=True)
    mean: Vector = shapes[facings[:, 2].argmax()]
    for _ in range(ALIGNMENT_ROUNDS):
        left_vectors, _, right_vectors = np.linalg.svd(shapes.transpose(0, 2, 1) @ mean)
        rotations = left_vectors @ right_vectors
        mean = (shapes @ rotations).mean(axis=0)
    right = _unit(mean[69] - mean[68])
    up = _unit(np.cross(np.einsum("nji,nj->i", rotations, facings), right))
    return mean @ np.stack([right, up, np.cross(right, up)], axis=1)


def _unit(vector: Vector) -> Vector:
    return vector / float(np.linalg.norm(vector))
