"""The crops of other people's models, against the published procedure done with a whole camera model."""

import cv2
import msgspec
import numpy as np
import pytest

import gazesdk
from gazesdk import _core
from gazesdk.camera import lens_for
from gazesdk.engines.record import FaceBox, Input, NormalisedFace
from gazesdk.face.regions import gaze_crop
from gazesdk.tracking.stills import FaceFinder

FOCAL, WIDTH, HEIGHT = 700.0, 1280, 720
CAMERA = gazesdk.Camera(WIDTH, HEIGHT, FOCAL, FOCAL, 639.5, 359.5)
MATRIX = np.array([[FOCAL, 0, 640], [0, FOCAL, 360], [0, 0, 1]])  # with pixel corners at whole numbers
SPEC = Input(NormalisedFace("eyes_and_mouth", 600, 140), 224, 224, "rgb", (0, 0, 0), (1, 1, 1))


def fit_in(face, x, y, roll):
    place = cv2.getRotationMatrix2D((128, 128), -roll, 1) + np.array([[0, 0, x - 128], [0, 0, y - 128]])
    frame = _core.Frame(cv2.warpAffine(face, place, (WIDTH, HEIGHT)))
    return FaceFinder().find(frame, lens_for(CAMERA, WIDTH, HEIGHT))[0]


def mapped(homography, points):
    return cv2.perspectiveTransform(np.array([points], np.float64), homography)[0]


@pytest.mark.parametrize("place", [(640, 360, 0), (1080, 170, 20), (200, 560, -15)])
def test_normalisation_is_the_published_one(face, place):
    fit = fit_in(face, *place)
    # The keypoints in millimetres: along their rays, at the eyes' range plus their own depth.
    rays = np.column_stack([fit.keypoints[:, :2], np.ones(70)]) @ np.linalg.inv(MATRIX).T
    depths = (fit.keypoints[:, 2] - fit.keypoints[68:, 2].mean()) * 63 / fit.pose.eye_distance
    points = rays * ((np.linalg.norm(fit.pose.origin) + depths) / np.linalg.norm(rays, axis=1))[:, None]
    centre = points[[36, 39, 42, 45, 48, 54]].mean(axis=0)
    forward = centre / np.linalg.norm(centre)
    down = np.cross(forward, points[69] - points[68])
    down /= np.linalg.norm(down)
    rotation = np.array([np.cross(down, forward), down, forward])
    normalised = np.array([[960, 0, 112], [0, 960, 112], [0, 0, 1]])
    warp = normalised @ np.diag([1, 1, 600 / np.linalg.norm(centre)]) @ rotation @ np.linalg.inv(MATRIX)

    crop, corners = gaze_crop(SPEC, fit), [(0, 0), (224, 0), (0, 224), (224, 224)]
    np.testing.assert_allclose(mapped(warp @ crop.to_frame, corners), corners, atol=3)

    # A model's answer for a point beside the camera comes back as the direction from the eyes to that point.
    target = np.array([60.0, 90.0, 0.0])
    x, y, z = rotation @ (target - centre) / np.linalg.norm(target - centre)
    seen = np.degrees([np.arctan2(x, -z), np.arcsin(-y)])
    vector = fit.pose.view.vector_of(*_core.upright_angles(*seen, crop.slope))
    wanted = (target - fit.pose.origin) / np.linalg.norm(target - fit.pose.origin)
    assert np.degrees(np.arccos(vector @ wanted)) < 0.5


def test_the_box_is_the_keypoints_box_with_a_forehead(face):
    fit = fit_in(face, 500, 300, 10)
    crop = gaze_crop(msgspec.structs.replace(SPEC, region=FaceBox(0.25), width=100), fit)
    (x0, y0), (x1, y1) = fit.keypoints[:, :2].min(axis=0), fit.keypoints[:, :2].max(axis=0)
    expected = [(x0, y0 - (y1 - y0) / 4), (x1, y1)]
    np.testing.assert_allclose(mapped(crop.to_frame, [(0, 0), (100, 224)]), expected, atol=1e-3)
    assert crop.slope == 0
