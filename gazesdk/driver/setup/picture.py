"""Draws the result of a setup."""

from collections.abc import Sequence

import cv2
import msgspec
import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.driver.settings import Settings
from gazesdk.driver.setup.mounting import Check, Verdict
from gazesdk.driver.setup.survey import Survey
from gazesdk.driver.zones import CAR, TRUCK
from gazesdk.io.drawing import draw, draw_label

PICTURE_WIDTH, MAP_YAW, MAP_PITCH = 960, (-80, 100), (-55, 35)
VERDICT_COLORS = {Verdict.PASS: (130, 220, 120), Verdict.WEAK: (90, 200, 255), Verdict.FAIL: (110, 110, 255)}


def draw_setup(survey: Survey, checks: Sequence[Check], settings: Settings) -> Pixels:
    """The camera's picture with the driver marked, each check's verdict, and a map of the zones."""
    image, result = max(survey.samples[::-1], key=lambda sample: sample.result in survey.drivers)
    driver = survey.drivers.get(result)
    frame = draw(image, msgspec.structs.replace(result, faces=(driver,) if driver else ()))
    scale = min(0.7 * PICTURE_WIDTH / frame.shape[1], 480 / frame.shape[0])
    frame = np.asarray(cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    top = np.full((max(len(frame), 40 * len(checks) + 20), PICTURE_WIDTH, 3), 40, np.uint8)
    top[: frame.shape[0], : frame.shape[1]] = frame
    for row, (name, verdict, _) in enumerate(checks, 1):
        draw_label(
            top, f"{verdict.value}: {name}", frame.shape[1] + 16, 40 * row, 16, VERDICT_COLORS[verdict]
        )
    return np.vstack([top, _zone_map(settings)])


def _zone_map(settings: Settings) -> Pixels:
    """As the driver sees it."""
    per_degree = PICTURE_WIDTH / (MAP_YAW[1] - MAP_YAW[0])
    canvas = np.full((round(per_degree * (MAP_PITCH[1] - MAP_PITCH[0])), PICTURE_WIDTH, 3), 25, np.uint8)

    def at(yaw: float, pitch: float) -> tuple[int, int]:
        x = MAP_YAW[1] - yaw if settings.cabin.steering == "right" else yaw - MAP_YAW[0]
        return round(per_degree * max(x, 0)), round(per_degree * (MAP_PITCH[1] - pitch))

    for zone, area in ((TRUCK if settings.cabin.vehicle == "truck" else CAR) | settings.zones).items():
        color = VERDICT_COLORS[Verdict.PASS] if zone in settings.zones else (170, 170, 170)
        (xa, top), (xb, bottom) = at(area.yaw[0], area.pitch[1]), at(area.yaw[1], area.pitch[0])
        cv2.rectangle(canvas, (xa, top), (xb, bottom), color, 2)
        draw_label(canvas, zone.words, min(xa, xb), top + 20, 11, color)
    caption = "Zones as the driver sees them. Green is measured, grey is the default."
    draw_label(canvas, caption, 0, len(canvas), 12, (255, 255, 255))
    return canvas
