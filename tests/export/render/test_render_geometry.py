"""Pose conventions, the rasteriser and the eyeball's optics, against closed forms and OpenCV."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazesdk_export.render.eyeball import (
    AQUEOUS_INDEX,
    CHAMBER_DEPTH_MM,
    CORNEA_RADIUS_MM,
    Eyeball,
    aim,
    refract,
)
from gazesdk_export.render.light import SKY, ShadowMap, ambient_transfer
from gazesdk_export.render.pose import Camera, angles, direction, levelled, rotation, rotation_angles
from gazesdk_export.render.raster import FAR, draw_strands, interpolate, rasterise

POSES = [(0, 0, 0), (40, 0, 0), (0, -30, 0), (0, 0, 15), (-55, 35, -12)]
TRIANGLE = np.array([[0, 1, 2]], np.int32)
BALL = Eyeball(np.zeros(3), np.eye(3), radius=12.0, iris_radius=5.9)


@pytest.mark.parametrize("pose", POSES)
def test_rotation_is_yaw_then_pitch_up_then_clockwise_roll(pose: tuple[float, float, float]) -> None:
    expected = Rotation.from_euler("YXZ", np.multiply(pose, (1, -1, -1)), degrees=True).as_matrix()
    assert rotation(*pose) == pytest.approx(expected)
    assert rotation_angles(expected) == pytest.approx(pose)


def test_positive_angles_point_right_and_up_in_the_image() -> None:
    camera = Camera.facing(rotation(20, 10), np.zeros(3), np.array([0, 0, 600]), 500, (200, 100))
    x, y, _ = camera.project(np.array([0, 0, 50]))
    assert x > 100 and y < 50


def test_zero_angles_face_the_camera_anywhere_in_the_frame() -> None:
    camera = Camera.facing(np.eye(3), np.zeros(3), np.array([300, -200, 600]), 500, (640, 480))
    assert angles(camera.origin) == pytest.approx((0, 0), abs=1e-4)
    assert camera.project(np.zeros(3)) == pytest.approx((570, 240 - 500 / 3, 600), abs=1e-2)


def test_projection_matches_opencv() -> None:
    camera = Camera.facing(rotation(25, -10, 5), np.ones(3), np.array([40, 20, 500]), 700, (640, 480))
    points = np.random.default_rng(0).normal(0, 40, (20, 3))
    intrinsics, axes = np.array([[700.0, 0, 320], [0, 700, 240], [0, 0, 1]]), camera.axes.astype(float)
    expected, _ = cv2.projectPoints(
        points, cv2.Rodrigues(axes)[0], -axes @ camera.origin, intrinsics, np.zeros(4)
    )
    assert camera.project(points)[:, :2] == pytest.approx(expected[:, 0], abs=0.01)


@pytest.mark.parametrize("pose", POSES)
def test_levelling_flattens_a_crooked_eye_line(pose: tuple[float, float, float]) -> None:
    line = np.array([63, 1.5, -2])
    x, y, _ = levelled(rotation(*pose), line) @ line
    assert x > 0 and y == pytest.approx(0, abs=1e-9)


def test_rasteriser_covers_the_pixel_centres_inside_and_interpolates_a_plane() -> None:
    points = np.array([[2.2, 1.3, 100], [5.1, 17.6, 100], [25.7, 8.4, 100]], np.float32)
    _, nearest, weights = rasterise(points, TRIANGLE, 20, 20)
    outline, centres = points[:, :2].copy(), np.arange(20) + 0.5
    inside = np.array([[cv2.pointPolygonTest(outline, (x, y), False) > 0 for x in centres] for y in centres])
    assert np.array_equal(nearest == 0, inside)
    x, y = interpolate(outline.T.copy(), TRIANGLE, nearest, weights)
    assert np.c_[y[inside], x[inside]] == pytest.approx(np.argwhere(inside) + 0.5, abs=1e-3)


@pytest.mark.parametrize("depths", [(100, 200), (200, 100)])
def test_the_nearer_triangle_wins(depths: tuple[int, int]) -> None:
    points = np.array([(x, y, z) for z in depths for x, y in ((0, 0), (0, 9), (9, 0))], np.float32)
    depth, nearest, _ = rasterise(points, np.array([[0, 1, 2], [3, 4, 5]], np.int32), 8, 8)
    assert (depth[1, 1], nearest[1, 1]) == (100, depths.index(100))


@pytest.mark.parametrize("width", [0.25, 3.0])
def test_a_strand_covers_its_width_unless_hidden(width: float) -> None:
    depth = np.full((12, 20), FAR, np.float32)
    depth[:, 10:] = 50
    cover = draw_strands(
        np.array([[[-5, 6.2, 100], [30, 6.2, 100]]], np.float32), np.array([width], np.float32), depth
    )
    assert cover.sum(axis=0) == pytest.approx([width] * 10 + [0] * 10, abs=1e-4)


def test_a_plate_casts_a_shadow_and_sees_half_the_sky() -> None:
    plate = np.array([[-60, -60, 80], [60, -60, 80], [0, 60, 80]], np.float32)
    lit = ShadowMap(plate, TRIANGLE, direction(0, 0)).lit(
        np.array([[0, 0, 40], [0, 0, 90], [90, 0, 40]]), 1.0
    )
    assert lit == pytest.approx([0, 1, 1], abs=1e-5)
    assert ambient_transfer(plate, TRIANGLE) @ np.ones(len(SKY)) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("incidence", [0, 20, 75])
def test_refraction_obeys_snell(incidence: float) -> None:
    (ray,) = refract(-direction(incidence, 0)[None], np.array([[0, 0, 1.0]]), 1.5)
    assert ray[0] == pytest.approx(-np.sin(np.radians(incidence)) / 1.5)
    assert np.linalg.norm(ray) == pytest.approx(1)


def test_the_cornea_magnifies_the_pupil_as_paraxial_optics_says() -> None:
    hits = BALL.trace(np.array([0.5, 0, 1000]), np.array([[0, 0, -1.0]]))
    power = (AQUEOUS_INDEX - 1) / CORNEA_RADIUS_MM
    assert 0.5 / hits.iris[0, 0] == pytest.approx(
        1 / (1 - power * CHAMBER_DEPTH_MM / AQUEOUS_INDEX), rel=0.002
    )


@pytest.mark.parametrize("yaw", [0, 15, 35])
def test_the_pupil_label_lies_where_the_pupil_is_drawn(yaw: float) -> None:
    hits = BALL.trace(BALL.pupil + 800 * direction(yaw, 0), -direction(yaw, 0)[None])
    assert np.linalg.norm(hits.iris[0]) < 0.25


def test_the_optical_axis_lies_outward_of_the_target() -> None:
    axes = aim(np.array([30, 0, 0]), np.array([0, 0, 400]), outward_yaw=5, kappa_pitch=0)
    assert angles(axes[:, 2]) == pytest.approx((5 - np.degrees(np.arctan(30 / 400)), 0))
