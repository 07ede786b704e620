"""Turns the driver's looks into settings, and writes them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import tomlkit
from msgspec.structs import replace

from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.settings import Area, Settings, with_cabin
from gazesdk.driver.setup.mounting import Check, Verdict, check_mounting
from gazesdk.driver.setup.survey import Survey, dwell, find_side, gaze_dwell
from gazesdk.driver.state import DriverState, Zone
from gazesdk.files import SMALL_FILE_MB, atomic_path, read_text
from gazesdk.result import Result
from gazesdk.tracking.tracker import Tracker

MIRRORS = {
    Zone.PASSENGER_MIRROR: "the mirror on the passenger's side",  # first, since it tells which side that is
    Zone.DRIVER_MIRROR: "the mirror on the driver's side",
    Zone.REAR_MIRROR: "the rear-view mirror",
}
HALF_ZONE = (12, 10)  # degrees around a mirror: its own size, and the tracker's error
LEAST_TURN = 10.0  # degrees from the road; less is no look at a mirror
LOWEST_MIRROR = -30.0
STEADY = 0.5  # the share of a look's frames that must agree
LEAST_ROLL = 12.0  # degrees; less is how people hold their heads


def replay(settings: Settings, results: Iterable[Result]) -> list[DriverState]:
    """The monitor itself says who drives and where they look, so that the zones are in its own terms."""
    monitor = DriverMonitor(settings=settings)
    return [monitor.update(result) for result in results]


def unmeasured(settings: Settings) -> Settings:
    """Without what depends on the camera's place. Zones are measured from the road, so they still hold."""
    return replace(settings, cabin=replace(settings.cabin, driver_side=None, forward=None, camera_roll=0))


def examine(
    survey: Survey, settings: Settings, finder: Callable[..., Tracker], rotate: int
) -> tuple[Settings, list[Check]]:
    """Gives the settings with the driver's side and the road, and the checks. Fills in `survey`."""
    given = settings.cabin.driver_side
    side, is_doubtful = (given, False) if given else find_side(survey.results, settings.seat.same_row)
    steering = settings.cabin.steering or ("right" if side == "image_left" else "left")
    settings = with_cabin(settings, driver_side=side, steering=steering)
    for result, state in zip(survey.results, replay(settings, survey.results), strict=True):
        survey.followed += state.driver is not None
        if state.driver and state.driver.head.source == "face":
            survey.drivers[result] = state.driver
    checks, is_measurable = check_mounting(survey, finder, rotate)
    if not is_measurable:
        return settings, checks
    if is_doubtful:
        advice = "two people could be the driver: have the passenger get out, or give --driver-side"
        return settings, [*checks, Check("driver's side", Verdict.FAIL, advice)]
    checks.append(
        Check("driver's side", Verdict.PASS, f"{side}, with the steering taken to be on the {steering}")
    )
    faces = list(survey.drivers.values())
    (yaw, pitch), share = gaze_dwell(faces)
    if share < STEADY:
        advice = "the driver did not keep looking one way, so the monitor will learn where the road is"
        return settings, [*checks, Check("road ahead", Verdict.WEAK, advice)]
    roll = round(median(face.head.roll for face in faces))
    settings = with_cabin(
        settings, forward=(round(yaw), round(pitch)), camera_roll=roll * (abs(roll) > LEAST_ROLL)
    )
    return settings, [*checks, Check("road ahead", Verdict.PASS, f"yaw {round(yaw)}°, pitch {round(pitch)}°")]


def with_mirror(
    settings: Settings, mirror: Zone, road: Sequence[Result], look: Sequence[Result]
) -> Settings | None:
    """None if the look was not steady, or cannot have been at that mirror."""
    gazes = [state.gaze for state in replay(settings, [*road, *look])[len(road) :] if state.gaze]
    if not gazes:
        return None
    (yaw, pitch), share = dwell(gazes)
    if (
        share * len(gazes) < STEADY * len(look)
        or math.hypot(yaw, pitch) < LEAST_TURN
        or pitch < LOWEST_MIRROR
    ):
        return None
    if mirror is Zone.PASSENGER_MIRROR and yaw < 0:
        other = "left" if settings.cabin.steering == "right" else "right"
        settings, yaw = with_cabin(settings, steering=other), -yaw
    if (yaw < 0) != (mirror is Zone.DRIVER_MIRROR):
        return None
    area = Area(
        yaw=(max(round(yaw) - HALF_ZONE[0], -180), min(round(yaw) + HALF_ZONE[0], 180)),
        pitch=(round(pitch) - HALF_ZONE[1], min(round(pitch) + HALF_ZONE[1], 90)),
    )
    return replace(settings, zones=settings.zones | {mirror: area})


def write_settings(path: Path, settings: Settings) -> None:
    """Only the cabin and its zones change. The rest of an earlier file stays, with its comments."""
    document = tomlkit.parse(read_text(path, SMALL_FILE_MB) if path.exists() else "version = 1\n")
    tables = msgspec.to_builtins({"cabin": settings.cabin, "zones": settings.zones})
    _merge(document, {name: values for name, values in tables.items() if values}, tomlkit.table)
    with atomic_path(path) as partial:
        partial.write_text(tomlkit.dumps(document), "utf-8")


def _merge(table: Any, values: Mapping[str, Any], new_table: Callable[[], Any]) -> None:
    for name, value in values.items():
        key = next((key for key in table if key.lower() == name), name)
        if value is None:
            table.pop(key, None)
        elif not isinstance(value, dict):
            table[key] = _plain(value)
        elif key in table:
            # Inner tables are inline: a header among dotted keys would swallow those after it.
            _merge(table[key], value, tomlkit.inline_table)
        else:
            _merge(inner := new_table(), value, tomlkit.inline_table)
            table[key] = inner


def _plain(value: object) -> object:
    """Whole degrees read better without a point."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return round(value) if isinstance(value, float) and value.is_integer() else value
