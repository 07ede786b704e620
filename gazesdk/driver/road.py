"""Learns where the road is, and turns directions from the camera's frame into the vehicle's."""

import math
from dataclasses import dataclass

from gazesdk.camera import view_toward
from gazesdk.driver.settings import Settings
from gazesdk.result import Face

Angles = tuple[float, float]  # yaw and pitch in degrees

DWELL_RADIUS = 12.0  # degrees: gaze on the road scatters about this much
MAX_DWELLS = 8
MEMORY_SECONDS = 120.0
# Where the road can be, from the line to the camera. A lap is lower from any usual mount but the column.
MAX_YAW, MIN_PITCH, MAX_PITCH = 55.0, -25.0, 40.0
MAX_DROOP = 6.0  # degrees by which the road may sink once calibrated
LAP_DROP = 25.0  # degrees below a road that has been watched for TRUSTED_SECONDS
CLEAR_TURN = 35.0
GLANCE_SECONDS = 1.0  # a first dwell shorter than this may be a glance itself
TRUSTED_SECONDS = 3.0
PATIENCE_SECONDS = 20.0  # by which a clear turn must outlast the road before it is believed to be the road
FIRST_MARGIN = 8.0  # degrees by which the road's zone is widened before anything is learned


@dataclass(slots=True, eq=False)
class _Dwell:
    yaw: float
    pitch: float
    seconds: float = 0.0


class Road:
    """The road is where the driver dwells longest. Its angles are from the camera's axis, not the face's."""

    def __init__(self, settings: Settings) -> None:
        cabin = settings.cabin
        self._given, self._needed = cabin.forward, settings.timing.calibration
        steering = cabin.steering or ("right" if cabin.driver_side == "image_left" else "left")
        self._inboard = -1.0 if steering == "left" else 1.0
        self._roll = math.cos(math.radians(cabin.camera_roll)), math.sin(math.radians(cabin.camera_roll))
        self._road: _Dwell | None = None
        self._head: Angles = (0.0, 0.0)  # how the head is held, from the road, while the eyes are on it
        self._head_seconds = 0.0
        self.restart()

    def restart(self) -> None:
        """For another driver. The old road is the first guess."""
        self._dwells = [self._road] if self._road else []
        if self._road:
            self._road.seconds = min(self._road.seconds, TRUSTED_SECONDS)
        self._head_seconds = min(self._head_seconds, TRUSTED_SECONDS)
        self._floor, self.calibrated = -90.0, self._given is not None

    @property
    def margin(self) -> float:
        """Degrees by which the road may be off."""
        if self.calibrated or self._road is None:
            return 0.0
        return FIRST_MARGIN * max(1 - self._road.seconds / self._needed, 0.0)

    def look(self, face: Face, step: float, may_learn: bool) -> tuple[Angles, Angles] | None:
        """The gaze and the head, from the road ahead. None while there is no telling."""
        gaze = face.gaze
        view = view_toward(gaze.origin)
        facing = self._angles(view.vector_of(face.head.yaw, face.head.pitch).tolist())
        from_eyes = gaze.source == "eyes" and face.reliable
        looking = self._angles(gaze.vector.tolist()) if from_eyes else facing
        held_yaw, held_pitch = self._head
        facing = facing[0] - held_yaw, facing[1] - held_pitch
        if not from_eyes:
            looking = facing

        plausible = abs(gaze.yaw) <= MAX_YAW and MIN_PITCH <= gaze.pitch <= MAX_PITCH
        if self._given:
            # It is given from the line to the camera, so only the usual seating position is learned.
            self._learn(self._angles(view.vector_of(*self._given).tolist()), facing, step)
        elif may_learn and plausible and face.reliable:
            self._learn(looking, facing, step)
        road = self._road
        if road is None:
            # Too far from the camera to be the road, wherever that is. Looking down needs the head's witness.
            turned = abs(face.head.yaw) > MAX_YAW or max(gaze.pitch, face.head.pitch) < MIN_PITCH
            away = self._inboard * gaze.yaw, gaze.pitch
            return (away, away) if turned else None

        if from_eyes and may_learn and math.dist(looking, (road.yaw, road.pitch)) < DWELL_RADIUS:
            self._head_seconds = min(self._head_seconds + step, MEMORY_SECONDS)
            weight = step / self._head_seconds if self._head_seconds else 1.0
            self._head = (
                held_yaw + weight * (facing[0] - looking[0]),
                held_pitch + weight * (facing[1] - looking[1]),
            )
        head = self._inboard * (facing[0] - road.yaw), facing[1] - road.pitch
        is_guess = not self.calibrated and road.seconds < GLANCE_SECONDS
        if is_guess and plausible and math.hypot(*head) < CLEAR_TURN:
            return (0.0, 0.0), head
        return self._from_road(looking, road), head

    def _angles(self, vector: list[float]) -> Angles:
        x, y, z = vector
        along, across = self._roll
        right, up = x * along + y * across, x * across - y * along
        return math.degrees(math.atan2(right, -z)), math.degrees(math.atan2(up, math.hypot(right, z)))

    def _from_road(self, angles: Angles, road: _Dwell) -> Angles:
        """The road is level and so is the camera's x axis: that gives the camera's tilt, then its swivel."""
        right, up, toward = _direction(*angles)
        road_right, road_up, road_toward = _direction(road.yaw, road.pitch)
        tilt = math.atan2(road_up, abs(road_toward))
        cos, sin = math.cos(tilt), math.sin(tilt)
        up, toward = up * cos - toward * sin, up * sin + toward * cos
        ahead = road_up * sin + road_toward * cos
        yaw = math.atan2(right * ahead - toward * road_right, right * road_right + toward * ahead)
        return self._inboard * math.degrees(yaw), math.degrees(math.atan2(up, math.hypot(right, toward)))

    def _learn(self, angles: Angles, facing: Angles, step: float) -> None:
        yaw, pitch = angles
        dwells, nearest, least = self._dwells, None, DWELL_RADIUS
        fading = 1 - step / MEMORY_SECONDS
        for dwell in dwells:
            dwell.seconds *= fading
            distance = math.hypot(yaw - dwell.yaw, pitch - dwell.pitch)
            # The road has first claim, or its neighbours would split it.
            if distance < least or (dwell is self._road and distance < DWELL_RADIUS):
                nearest, least = dwell, 0.0 if dwell is self._road else distance
        if nearest is None:
            if len(dwells) == MAX_DWELLS:
                dwells.remove(min((d for d in dwells if d is not self._road), key=lambda d: d.seconds))
            nearest = _Dwell(yaw, pitch)
            dwells.append(nearest)
        nearest.seconds += step
        weight = step / nearest.seconds if nearest.seconds else 1.0
        nearest.yaw += weight * (yaw - nearest.yaw)
        nearest.pitch += weight * (pitch - nearest.pitch)

        road = self._road
        if road is None or (nearest is not road and self._displaces(nearest, road, facing)):
            road = self._road = nearest
        if self._given is None:
            self._bound(road)

    def _displaces(self, rival: _Dwell, road: _Dwell, facing: Angles) -> bool:
        """A rival that would be warned of must outlast the road by far. Any other need only outlast it."""
        aside, drop = abs(rival.yaw - road.yaw), road.pitch - rival.pitch
        if road.seconds < GLANCE_SECONDS:
            suspect = math.dist(facing, (road.yaw, road.pitch)) >= CLEAR_TURN
        else:
            suspect = aside >= 2 * DWELL_RADIUS or drop >= DWELL_RADIUS
        # The eyes move first, so the head gets a moment to show whether this is a turn.
        needed = max(road.seconds, GLANCE_SECONDS) + suspect * PATIENCE_SECONDS
        return rival.pitch >= self._floor and rival.seconds > needed

    def _bound(self, road: _Dwell) -> None:
        road.pitch = max(road.pitch, self._floor)
        if not self.calibrated and road.seconds >= self._needed:
            self.calibrated, self._floor = True, road.pitch - MAX_DROOP
        elif self._floor == -90 and road.seconds >= TRUSTED_SECONDS:
            self._floor = road.pitch - LAP_DROP


def _direction(yaw: float, pitch: float) -> tuple[float, float, float]:
    """`gazesdk.angles.direction_of` for one pair, without the cost of arrays."""
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    level = math.cos(pitch)
    return level * math.sin(yaw), math.sin(pitch), level * math.cos(yaw)
