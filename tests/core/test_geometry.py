import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gazesdk import _core
from gazesdk.angles import angle_between, direction_of
from gazesdk.engines.loading import bundled_file

MEAN_FACE = np.array(json.loads(bundled_file("head_axes.json").read_text()))  # right, up, toward the camera
MEAN_FACE_MM = (MEAN_FACE - MEAN_FACE[68:].mean(0)) * 63 / np.linalg.norm(MEAN_FACE[69] - MEAN_FACE[68])
TO_OPENCV = np.array([1, -1, -1])
ASSUMED = _core.Lens(900, 900, 639.5, 359.5, [0] * 8, False)
MATRIX = np.array([[700.0, 0, 630], [0, 690, 350], [0, 0, 1]])
BARREL = [-0.2, 0.05, 0.002, -0.001, 0.001, 0.01, 0, 0]
FISHEYE = [-0.03, 0.01, -0.002, 0.0005, 0, 0, 0, 0]
TURNS = st.floats(-70, 70)


def turned(yaw, pitch, roll):
    return Rotation.from_euler("YXZ", [yaw, -pitch, -roll], degrees=True).apply(MEAN_FACE_MM) * TO_OPENCV


def measured_lens(distortion, fisheye=False):
    return _core.Lens(700, 690, 630, 350, distortion, True, fisheye)


def test_keypoints_come_from_the_named_vertices():
    mesh = np.random.default_rng(0).uniform(0, 192, (468, 3))
    to_frame = _core.turned_crop(300, 200, 2, 30, 192, 192)
    placed = np.column_stack([mesh[:, :2] @ to_frame[:2, :2].T + to_frame[:2, 2], 2 * mesh[:, 2]])
    np.testing.assert_allclose(_core.place_keypoints(mesh[:70], to_frame), placed[:70], atol=1e-3)
    keypoints = _core.mesh_to_keypoints(mesh, to_frame)
    assert keypoints[:, 2].mean() == pytest.approx(0, abs=1e-3)
    placed[:, 2] += keypoints[8, 2] - placed[152, 2]
    # Chin, eye corners, mouth corners and inner lips, by MediaPipe's own numbering.
    vertices = {8: 152, 36: 33, 39: 133, 42: 362, 45: 263, 48: 61, 54: 291, 62: 13, 66: 14}
    np.testing.assert_allclose(keypoints[list(vertices)], placed[list(vertices.values())], atol=1e-3)
    np.testing.assert_allclose(keypoints[68:], placed[np.array([[33, 133], [362, 263]])].mean(1), atol=1e-3)


def test_keypoints_are_in_openpose_order():
    """Each has its mirror twin where the 68-point scheme puts it, and each outline runs the right way."""
    runs = [(16, 0), (26, 17), (27, 30), (35, 31), (45, 42), (47, 46), (39, 36), (41, 40), (54, 48), (59, 55)]
    runs += [(64, 60), (67, 65), (69, 68)]
    twins = np.concatenate([np.linspace(a, b, abs(a - b) + 1, dtype=int) for a, b in runs])
    np.testing.assert_allclose(MEAN_FACE_MM[twins] * (-1, 1, 1), MEAN_FACE_MM, atol=2.5)
    for first, last in [(0, 16), (17, 26), (31, 35), (36, 39), (42, 45), (48, 54), (60, 64)]:
        assert (np.diff(MEAN_FACE[first : last + 1, 0]) > 0).all()


def test_box_and_lip_gap():
    points = turned(20, 10, 5)
    assert _core.bounding_box(points) == pytest.approx((*points[:, :2].min(0), *points[:, :2].max(0)))
    face = _core.landmarks_of(points, points, _core.Lens(500, 500, 0, 0, [0] * 8, False), 1, 0)
    assert face.lip_gap == pytest.approx(np.linalg.norm(points[62] - points[66]) / 63, rel=1e-4)


@given(st.integers(0, 1000))
def test_normalisation_follows_the_paper(seed):
    points = np.float32(np.random.default_rng(seed).uniform(0, 1000, (70, 2)))
    centred = (points - points[30]) / np.linalg.norm(points[8] - points[30])
    expected = np.column_stack([centred, np.linalg.norm(centred, axis=1)])
    np.testing.assert_allclose(_core.normalise_keypoints(points), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_head_shape_is_centred_on_the_nose_at_unit_length(seed):
    points = np.random.default_rng(seed).uniform(0, 500, (70, 2))
    spokes = points[:68] - points[30]
    np.testing.assert_allclose(_core.head_shape(points), spokes / np.linalg.norm(spokes), atol=1e-6)
    assert not _core.head_shape(np.ones((70, 2))).any()


def test_degenerate_keypoints_give_none():
    assert _core.normalise_keypoints(np.ones((70, 2))) is None
    for points in (np.ones((70, 3)), np.full((70, 3), np.nan), turned(0, 0, 0) * (1, 1, 0)):
        assert _core.head_pose(points, MEAN_FACE, ASSUMED) is None
    with pytest.raises(ValueError, match=r"\(70, 2\), not \(68, 2\)"):
        _core.normalise_keypoints(np.ones((68, 2)))


@given(TURNS, TURNS, st.floats(-170, 170), st.floats(0.3, 5))
def test_head_pose_recovers_a_known_turn(yaw, pitch, roll, scale):
    pose = _core.head_pose(turned(yaw, pitch, roll) * scale + (640, 360, 0), MEAN_FACE, ASSUMED)
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((yaw, pitch, roll), abs=0.02)
    np.testing.assert_allclose(pose.origin, (0, 0, 900 / scale), rtol=1e-3, atol=0.01)


def test_pose_signs_follow_the_picture():
    nose, (left_eye, right_eye) = turned(30, 20, 0)[30], turned(0, 0, 20)[68:]
    assert nose[0] > 0  # yaw: the nose points to the image's right
    assert nose[1] < turned(30, 0, 0)[30, 1]  # pitch: it rises
    assert right_eye[1] > left_eye[1]  # roll: clockwise


@given(st.floats(100, 1180), st.floats(60, 660), st.booleans())
def test_rays_project_back_through_opencv(x, y, fisheye):
    distortion = FISHEYE if fisheye else BARREL
    view = measured_lens(distortion, fisheye).view_at(x, y)
    ray, still = -view.vector_of(0, 0).reshape(1, 1, 3), np.zeros(3)
    if fisheye:
        pixel, _ = cv2.fisheye.projectPoints(ray, still, still, MATRIX, np.array(distortion[:4]))
    else:
        pixel, _ = cv2.projectPoints(ray, still, still, MATRIX, np.array(distortion))
    np.testing.assert_allclose(pixel.ravel() + 0.5, (x, y), atol=0.01)
    np.testing.assert_allclose(view.to_camera @ view.to_camera.T, np.eye(3), atol=1e-12)


@given(TURNS, TURNS)
def test_vectors_and_angles_are_inverses(yaw, pitch):
    np.testing.assert_allclose(
        ASSUMED.view_at(640, 360).vector_of(yaw, pitch), direction_of(yaw, pitch) * TO_OPENCV, atol=1e-12
    )
    corner = ASSUMED.view_at(30, 700)
    assert corner.angles_along(corner.vector_of(yaw, pitch)) == pytest.approx([yaw, pitch], abs=1e-9)


def test_a_measured_lens_undoes_its_stretch_in_the_corner():
    lens = measured_lens(BARREL)
    view = lens.view_at(1150, 620)
    range_mm, points = 5000, turned(25, -15, 0)
    in_camera = (points + np.array([0, 0, range_mm])) @ view.to_camera.T
    pixels = cv2.projectPoints(in_camera, np.zeros(3), np.zeros(3), MATRIX, np.array(BARREL))[0][:, 0] + 0.5
    keypoints = np.column_stack([pixels, points[:, 2] * view.pixels_per_radian / range_mm])
    pose = _core.head_pose(keypoints, MEAN_FACE, lens)
    assert (pose.yaw, pose.pitch, pose.roll) == pytest.approx((25, -15, 0), abs=0.5)
    assert np.linalg.norm(pose.origin) == pytest.approx(range_mm, rel=0.01)
    eyes = np.linalg.solve(_core.eye_crop(pose, 100, 40, 2), np.vstack([pixels[68:].T, [1, 1]]))
    np.testing.assert_allclose(eyes[1], 20, atol=0.05)


@given(st.floats(-170, 170), st.floats(0.3, 5))
def test_crops_are_level_and_scaled_to_the_face(roll, scale):
    keypoints = turned(0, 0, roll) * scale + (500, 300, 0)
    points = np.vstack([keypoints[:, :2].T, np.ones(70)])
    eyes = np.linalg.solve(_core.eye_crop(_core.head_pose(keypoints, MEAN_FACE, ASSUMED), 100, 40, 2), points)
    np.testing.assert_allclose(eyes[:2, 68:], [[25, 75], [20, 20]], atol=0.01)
    face = np.linalg.solve(_core.face_crop(keypoints, 150, 1.5, 0.25), points)[:2]
    (left, brow), (right, chin) = face.min(1), face.max(1)
    assert (left + right, brow - 0.25 * (chin - brow), chin) == pytest.approx((150, 25, 125), abs=0.01)
    assert face[1, 68] == pytest.approx(face[1, 69], abs=0.01)


@given(TURNS, TURNS, st.floats(-180, 180))
def test_upright_angles_turn_clockwise(yaw, pitch, degrees):
    expected = Rotation.from_euler("z", -degrees, degrees=True).apply(direction_of(yaw, pitch))
    np.testing.assert_allclose(direction_of(*_core.upright_angles(yaw, pitch, degrees)), expected, atol=1e-9)


def test_angle_between():
    np.testing.assert_allclose(
        angle_between([(0, 0), (10, 90), (-90, 0)], [(0, 30), (80, 90), (90, 0)]), [30, 0, 180], atol=1e-9
    )
