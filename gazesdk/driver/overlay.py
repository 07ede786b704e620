"""Draws the monitor's state on a frame. It needs OpenCV."""

import cv2
import msgspec

from gazesdk.arrays import Pixels
from gazesdk.driver.state import DriverState, Level, Zone
from gazesdk.io.drawing import EYES_COLOR, WHITE, Color, draw, draw_label
from gazesdk.result import Result

LEVEL_COLORS = {Level.NOTICE: (235, 205, 160), Level.WARNING: (40, 175, 255), Level.CRITICAL: (90, 90, 255)}


def draw_state(frame: Pixels, result: Result, state: DriverState) -> Pixels:
    """A BGR copy with the driver's gaze, the alerts at the top and the measures at the bottom."""
    canvas = draw(frame, msgspec.structs.replace(result, faces=(state.driver,) if state.driver else ()))
    height, width = canvas.shape[:2]
    text = max(min(height, width) / 30, 9)
    if state.alerts:
        cv2.rectangle(
            canvas, (0, 0), (width - 1, height - 1), LEVEL_COLORS[state.alerts[0].level], round(text * 0.7)
        )
    bottom = text * 0.7
    for rank, alert in enumerate(state.alerts):
        size = text if rank else 1.5 * text
        bottom += 1.95 * size
        draw_label(canvas, alert.kind.words, text, bottom, size, LEVEL_COLORS[alert.level])
    for row, (line, color) in enumerate(reversed(_measures(state))):
        draw_label(canvas, line, text, height - text * (1 + 1.95 * row), text, color)
    return canvas


def _measures(state: DriverState) -> list[tuple[str, Color]]:
    lines = []
    if state.problem:
        lines.append((state.problem, LEVEL_COLORS[Level.NOTICE]))
    if state.zone:
        lines.append((f"Gaze: {state.zone.words.lower()}", EYES_COLOR if state.zone is Zone.ROAD else WHITE))
    for form, value in (
        ("Eyes {:.0%} open", state.openness),
        ("PERCLOS {:.0%}", state.perclos),
        ("{:.0f} km/h", state.speed_kmh),
    ):
        if value is not None:
            lines.append((form.format(value), WHITE))
    return [*lines, ("Calibrated" if state.calibrated else "Calibrating", WHITE)]
