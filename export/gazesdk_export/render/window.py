"""One training sample: the grey window over both eyes, and its labels."""

import numpy as np

from .arrays import Array, Rng, disc_points, floats, log_uniform
from .canvas import SUPERSAMPLING, Canvas
from .coverage import sample_expression, sample_gaze, sample_head
from .glasses import Lens, paint_glasses, through
from .head import CORNER_VERTICES, Head, pose_head
from .light import Sensor, sample_light
from .occluders import paint_hair, paint_hand, paint_mask, sample_backdrop
from .person import Person
from .pose import Camera, angles, levelled, rotation_angles
from .rig import EyeRig, Rig
from .scene import paint_head

WIDTH, HEIGHT = 176, 72
EYE_DISTANCE_PIXELS = 72
CAMERA_RANGE_MM = (350, 2000)
NO_GLASSES, CLEAR_GLASSES, DARK_GLASSES = range(3)
GLASSES_SHARES = (0.68, 0.25, 0.07)
INFRARED_SHARE, BRIGHT_PUPIL_SHARE = 0.25, 0.35
FRINGE_SHARE, HIDDEN_EYE_SHARE, MASK_SHARE, CUT_OFF_SHARE = 0.12, 0.05, 0.06, 0.03
# An eye's own lids and ball stand this far in front of its margins without hiding it.
SELF_DEPTH_MM = 9

IRIS_DISC = disc_points(64)


def window_camera(head: Head, turned: Array, distance: float) -> tuple[Camera, Array]:
    """The level camera aimed between the eyes, and the head's rotation as it sees it."""
    left, right = head.eye_middles
    turned = levelled(turned, right - left)
    focal = SUPERSAMPLING * EYE_DISTANCE_PIXELS * distance / float(np.linalg.norm(right - left))
    size = (SUPERSAMPLING * WIDTH, SUPERSAMPLING * HEIGHT)
    return Camera.facing(turned, (left + right) / 2, np.array([0, 0, distance]), focal, size), turned


def _at(plane: Array, points: Array) -> Array:
    columns, rows = np.clip(points[:, :2], 0, np.subtract(plane.shape[::-1], 1)).astype(int).T
    return np.asarray(plane[rows, columns])


def _measure_eye(canvas: Canvas, head: Head, rig: EyeRig, side: int, lenses: list[Lens]) -> tuple[float, ...]:
    """The visible share of the eye region and of the iris, and the lid gap in millimetres."""
    ball, shows = head.eyeballs[side], canvas.eye == side + 1
    upper, lower = (head.vertices[rig.region[margin]] for margin in (rig.upper_margin, rig.lower_margin))
    upper, lower = (lid[np.argsort(lid[:, 0])] for lid in (upper, lower))
    x = np.linspace(upper[0, 0], upper[-1, 0], 14)[1:-1]
    top, bottom = (
        np.stack([np.interp(x, lid[:, 0], axis) for axis in lid.T], axis=1) for lid in (upper, lower)
    )
    region = canvas.camera.project(
        np.linspace(top + floats(0, 1, 0), bottom - floats(0, 1, 0), 5).reshape(-1, 3)
    )
    disc = canvas.camera.project(ball.pupil + IRIS_DISC * ball.iris_radius @ ball.axes[:, :2].T)
    in_front = region[:, 2] < _at(canvas.depth, region) + SELF_DEPTH_MM
    facing = ball.axes[:, 2] @ canvas.camera.axes[2] < 0
    visible = in_front * (1 - _at(canvas.cover, through(lenses, region[:, :2])))
    iris = facing * _at(shows, disc) * (1 - _at(canvas.cover, through(lenses, disc[:, :2])))
    return (
        visible.mean(),
        iris.mean(),
        np.count_nonzero(shows, axis=0).max() / canvas.camera.pixels_per_mm(ball.pupil),
    )


def _dress(rng: Rng, canvas: Canvas, head: Head, glasses: int) -> list[Lens]:
    if rng.random() < MASK_SHARE:
        paint_mask(rng, canvas, head)
    lenses = paint_glasses(rng, canvas, head, glasses == DARK_GLASSES) if glasses != NO_GLASSES else []
    if rng.random() < FRINGE_SHARE:
        paint_hair(rng, canvas, head, None)
    if rng.random() < HIDDEN_EYE_SHARE:
        paint = paint_hand if rng.random() < 0.55 else paint_hair
        for side in rng.permutation(2)[: 2 if rng.random() < 0.25 else 1]:
            paint(rng, canvas, head, int(side))
    if rng.random() < CUT_OFF_SHARE:  # the frame's edge, or padding, takes everything below the eyes
        below = np.zeros_like(canvas.cover)
        below[int(len(below) * rng.uniform(0.68, 0.95)) :] = 1
        canvas.occlude(log_uniform(rng, 0.02, 0.4) * canvas.skin_level / canvas.light.exposure, below)
    return lenses


def render_window(rig: Rig, person: Person, rng: Rng) -> dict[str, Array]:
    """Draws a pose, a light and accessories. The keys are those of a shard, less `identity`."""
    turned = sample_head(rng)
    head = pose_head(rig, person, sample_expression(rng, sample_gaze(rng, turned)))
    infrared, glasses = rng.random() < INFRARED_SHARE, int(rng.choice(3, p=GLASSES_SHARES))
    light = sample_light(rng, turned, infrared)
    camera, turned = window_camera(head, turned, log_uniform(rng, *CAMERA_RANGE_MM))
    pupil_glow = rng.uniform(0.2, 1.2) if infrared and rng.random() < BRIGHT_PUPIL_SHARE else 0.0
    backdrop = sample_backdrop(rng, (camera.height, camera.width))
    canvas = paint_head(
        rig, head, camera, light, Sensor.INFRARED if infrared else Sensor.GREY, backdrop, pupil_glow
    )
    lenses = _dress(rng, canvas, head, glasses)

    points = np.concatenate([head.vertices[CORNER_VERTICES], [ball.pupil for ball in head.eyeballs]])
    pixels = through(lenses, camera.project(points)[:, :2]) / SUPERSAMPLING
    measures = np.array([_measure_eye(canvas, head, eye, side, lenses) for side, eye in enumerate(rig.eyes)])
    labels = {
        "gaze": angles(turned @ head.expression.gaze),
        "head": rotation_angles(turned),
        "corners": pixels[:4],
        "pupils": pixels[4:],
        "openness": np.subtract(1, head.expression.closure),
        "visible": measures[:, 0],
        "iris_visible": measures[:, 1],
        "aperture_mm": measures[:, 2],
    }
    return {
        "image": canvas.develop()[..., 0],
        **{name: np.asarray(value, np.float32) for name, value in labels.items()},
        "glasses": np.asarray(glasses, np.uint8),
        "infrared": np.asarray(infrared),
        "photo_skin": np.asarray(person.skin.from_photo),
    }
