"""Places the crop that a gaze engine was trained on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor, Transform
from gazesdk.engines.network import cropper_for
from gazesdk.engines.record import EyeBand, EyePatches, FaceBox, HeadBox, Input, NormalisedFace
from gazesdk.errors import EngineError
from gazesdk.face.boxes import centre, side
from gazesdk.face.heads import framed_box
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.patches import packed, patch_input

# Keypoints whose mean is the face's centre. The nose's corners count twice, to weigh as much as the eyes'.
CENTRES = {"eyes_and_nose": [36, 39, 42, 45, 31, 31, 35, 35], "eyes_and_mouth": [36, 39, 42, 45, 48, 54]}
EYE_CORNERS = [36, 39], [42, 45]


class GazeCrop(NamedTuple):
    to_frame: Transform
    slope: float  # degrees clockwise by which the crop is turned from the upright view
    second_eye: Transform | None = None  # of eye patches, where `to_frame` is the first
    head: Sequence[float] = (0.0, 0.0)  # their yaw and pitch of the head, as they show it


def gaze_crop(spec: Input, fit: Landmarks) -> GazeCrop:
    """Where an engine with this input looks."""
    region = spec.region
    if isinstance(region, EyeBand):
        return GazeCrop(_core.eye_crop(fit.pose, spec.width, spec.height, region.span), fit.pose.eye_slope)
    if isinstance(region, FaceBox):
        x0, y0, x1, y1 = fit.box
        top = y0 - region.forehead * (y1 - y0)
        across, down = (x1 - x0) / spec.width, (y1 - top) / spec.height
        return GazeCrop(np.array([[across, 0, x0], [0, down, top], [0, 0, 1]]), 0.0)
    if isinstance(region, HeadBox):
        return head_crop(spec, framed_box(region, fit.keypoints))
    if isinstance(region, NormalisedFace):
        return _normalised(CENTRES[region.centre], region.field, "millimetres", spec, fit)
    if isinstance(region, EyePatches):
        patch = patch_input(spec)
        first, second = (_normalised(eye, region.field, region.unit, patch, fit) for eye in EYE_CORNERS)
        slope = (first.slope + second.slope) / 2
        head = _core.upright_angles(fit.pose.yaw, fit.pose.pitch, -slope)
        return GazeCrop(first.to_frame, slope, second.to_frame, head)
    raise EngineError(f"a gaze engine cannot take the region {region}")


def cut(spec: Input, frame: _core.Frame, crop: GazeCrop) -> Tensor:
    """The engine's input."""
    if crop.second_eye is None:
        return cropper_for(spec).cut(frame, crop.to_frame)
    cropper = cropper_for(patch_input(spec))
    return packed(spec, [cropper.cut(frame, eye) for eye in (crop.to_frame, crop.second_eye)], crop.head)


def head_crop(spec: Input, head: Box) -> GazeCrop:
    assert isinstance(spec.region, HeadBox)
    middle, scale = centre(head), spec.region.span * side(head) / spec.width
    return GazeCrop(_core.turned_crop(middle.real, middle.imag, scale, 0, spec.width, spec.height), 0.0)


def _normalised(middle: list[int], field: float, unit: str, spec: Input, fit: Landmarks) -> GazeCrop:
    """The data normalisation of Zhang, Sugano and Bulling (2018), worked out in the face's view.

    It is aimed at the mean of the keypoints in `middle`.
    """
    pose, points = fit.pose, fit.keypoints.astype(np.float64)
    view_to_frame = _view_to_frame(pose)
    x, y, depth = points[middle].mean(axis=0)
    forward = np.linalg.solve(view_to_frame, [x, y, 1])
    forward /= np.linalg.norm(forward)
    down = np.cross(forward, pose.view.unstretch @ (points[69] - points[68]))
    down /= np.linalg.norm(down)
    right = np.cross(down, forward)

    behind_eyes = (depth - points[68:, 2].mean()) / pose.view.pixels_per_radian  # as a share of their range
    distance = np.linalg.norm(pose.origin) * (1 + behind_eyes)
    radians = field / distance
    if unit == "eye_widths":
        radians = field * math.dist(*points[middle, :2]) / pose.view.pixels_per_radian
    to_rays = _core.turned_crop(0, 0, float(radians / spec.width), 0, spec.width, spec.height)
    to_frame = view_to_frame @ np.column_stack([right, down, forward]) @ to_rays
    # Zero means "at the camera" in both views, so only the roll is left to undo.
    return GazeCrop(to_frame, math.degrees(math.atan2(right[1], right[0])))


def _view_to_frame(pose: _core.Pose) -> Transform:
    """The homography from rays of the face's view to pixels. It is exact for a lens with no distortion."""
    view = pose.view
    steps = np.linalg.inv(view.unstretch) * view.pixels_per_radian
    # An assumed lens has no stretch, and gets no keystone either: the frame may be a crop of another.
    is_assumed = np.array_equal(view.unstretch, np.eye(3))
    steps[2] = [0, 0, 1] if is_assumed else view.to_camera[2] / view.to_camera[2, 2]
    x, y = pose.between_eyes
    return _core.turned_crop(x, y, 1, 0, 0, 0) @ steps
