"""Draws results on a frame."""

import math

import cv2
import numpy as np

from gazesdk.angles import direction_of
from gazesdk.arrays import Pixels
from gazesdk.face.boxes import side
from gazesdk.result import Face, Result
from gazesdk.scene.cones import has_direction
from gazesdk.scene.observer import Attention, Observation

Color = tuple[int, int, int]  # blue, green, red

EYES_COLOR, HEAD_COLOR, DOUBT_COLOR = (90, 230, 60), (255, 190, 70), (40, 160, 255)
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
PEOPLE_COLORS = (60, 200, 255), (255, 130, 220), (120, 230, 120), (255, 200, 90), (110, 120, 255)
UNWATCHED_COLOR = (190, 190, 190)
TINT = 0.22
SHORTEST_CONE = 3.0  # face sizes; with a target, it reaches that
ARROW_LENGTH = 1.3  # in face heights, for a gaze square to the camera
SUBPIXEL_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(frame: Pixels, result: Result) -> Pixels:
    """A BGR copy of a grey, BGR or BGRA frame, with each face's box, keypoints, id and gaze.

    Green arrows from the pupils are measured on the eyes. A blue one from between them is the head's.
    An `Observation` also gets its cones and objects.
    """
    canvas = _bgr_copy(np.atleast_3d(frame))
    for face in result.faces:
        _draw_face(canvas, face)
    if isinstance(result, Observation):
        _draw_scene(canvas, result)
    return canvas


def draw_label(canvas: Pixels, text: str, x: float, y: float, height: float, color: Color) -> None:
    """Black text `height` pixels high on a plate whose bottom left is at (x, y), kept inside the canvas."""
    thickness = max(round(height / 12), 1)
    scale = cv2.getFontScaleFromHeight(FONT, round(height), thickness)
    (width, rise), _ = cv2.getTextSize(text, FONT, scale, thickness)
    margin = round(height / 3)
    left = max(min(round(x), canvas.shape[1] - width - 2 * margin), 0)
    bottom = max(round(y), rise + 2 * margin)
    cv2.rectangle(canvas, (left, bottom - rise - 2 * margin), (left + width + 2 * margin, bottom), color, -1)
    cv2.putText(canvas, text, (left + margin, bottom - margin), FONT, scale, BLACK, thickness, cv2.LINE_AA)


def _bgr_copy(frame: Pixels) -> Pixels:
    """NumPy copies a turned, mirrored or grey view byte by byte, at many times OpenCV's cost."""
    down, across = frame.strides[:2]
    if abs(down) < abs(across):
        return np.asarray(cv2.transpose(_bgr_copy(frame.swapaxes(0, 1))), np.uint8)
    if across < 0:
        return np.asarray(cv2.flip(_bgr_copy(frame[:, ::-1]), 1), np.uint8)
    if frame.shape[2] == 3:
        return frame.copy()
    return np.asarray(
        cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.shape[2] == 1 else cv2.COLOR_BGRA2BGR), np.uint8
    )


def _draw_face(canvas: Pixels, face: Face) -> None:
    x0, y0, x1, y1 = face.box
    size = y1 - y0
    thickness = max(round(size / 120), 1)
    color = WHITE if face.reliable else DOUBT_COLOR
    cv2.rectangle(canvas, _fixed(x0, y0), _fixed(x1, y1), color, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    radius = round(max(size / 150, 0.5) * 2**SUBPIXEL_BITS)
    if face.head.source == "face":  # else they are only a mean face
        for point in np.rint((face.keypoints[:68] - 0.5) * 2**SUBPIXEL_BITS).astype(int).tolist():
            cv2.circle(canvas, point, radius, color, -1, cv2.LINE_AA, SUBPIXEL_BITS)
    label = f"{face.id} eyes shut" if face.eyes.closed else str(face.id)
    if has_direction(face):
        _draw_gaze(canvas, face, size, thickness)
        # An arrow shows no depth, so one at 30 degrees looks like one at 150.
        label += " turned away" * (abs(face.gaze.yaw) > 90)
    draw_label(canvas, label, x0, y0, max(size / 12, 10), color)


def _draw_gaze(canvas: Pixels, face: Face, size: float, thickness: int) -> None:
    right, up, _ = ARROW_LENGTH * size * direction_of(face.gaze.yaw, face.gaze.pitch)
    pupils = face.keypoints[68:]
    from_eyes = face.gaze.source == "eyes"
    tip = min(0.1 * size / max(math.hypot(right, up), 1), 0.5)
    for x, y in pupils.tolist() if from_eyes else [pupils.mean(axis=0).tolist()]:
        start, end = _fixed(x, y), _fixed(x + right, y - up)
        arrow_color = EYES_COLOR if from_eyes else HEAD_COLOR
        cv2.arrowedLine(canvas, start, end, arrow_color, thickness + 1, cv2.LINE_AA, SUBPIXEL_BITS, tip)


def _draw_scene(canvas: Pixels, observation: Observation) -> None:
    """The cones, each person's likeliest target in their colour, and the other objects."""
    text = max(len(canvas) / 60, 9)
    if any(person.cone for person in observation.people):
        tinted = canvas.copy()
        for person in observation.people:
            _fill_cone(tinted, person)
        cv2.addWeighted(tinted, TINT, canvas, 1 - TINT, 0, canvas)
    for thing in observation.objects:
        watchers = [p for p in observation.people if p.targets and p.targets[0].object is thing]
        color = _color_of(watchers[0]) if watchers else UNWATCHED_COLOR
        x0, y0, x1, y1 = map(round, thing.box)
        cv2.rectangle(canvas, (x0, y0), (x1, y1), color, round(text / 4) if watchers else 1)
        if watchers:
            looks = ", ".join(map(_look_in_words, watchers))
            draw_label(canvas, f"{thing.label}: {looks}", x0, y0, text, color)


def _fill_cone(canvas: Pixels, person: Attention) -> None:
    if (cone := person.cone) is None:
        return
    length = SHORTEST_CONE * side(person.face.box)
    if person.targets:
        x0, y0, x1, y1 = person.targets[0].object.box
        length = max(length, float(np.hypot((x0 + x1) / 2 - cone.x, (y0 + y1) / 2 - cone.y)))
    apex, axes = (round(cone.x), round(cone.y)), (round(length),) * 2
    cv2.ellipse(canvas, apex, axes, -cone.bearing, -cone.half_angle, cone.half_angle, _color_of(person), -1)


def _color_of(person: Attention) -> Color:
    return PEOPLE_COLORS[person.face.id % len(PEOPLE_COLORS)]


def _look_in_words(person: Attention) -> str:
    target = person.targets[0]
    words = f"face {person.face.id}, {target.chance:.0%}"
    return words if target.dwell is None else f"{words} for {target.dwell:.1f} s"


def _fixed(x: float, y: float) -> tuple[int, int]:
    """OpenCV's fixed-point coordinates, in which a pixel's middle is a whole number."""
    return round((x - 0.5) * 2**SUBPIXEL_BITS), round((y - 0.5) * 2**SUBPIXEL_BITS)
