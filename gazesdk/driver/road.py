"""Learns where the road is, and turns directions from the camera's frame into the vehicle's."""

import math
from dataclasses import dataclass

from gazesdk.arrays import Vector
from gazesdk.camera import view_toward
from gazesdk.driver.evidence import Angles
from gazesdk.driver.learned import LearnedRoad
from gazesdk.driver.seat import Occupant
from gazesdk.driver.settings import Settings
from gazesdk.result import Face

MAX_DWELLS = 8
NO_FLOOR = -90.0
LEARN_SECONDS = 0.09  # learning from more frames than this would only cost time

Direction = tuple[float, float, float]  # right, up, and toward the camera


@dataclass(slots=True, eq=False)
class _Dwell:
    yaw: float
    pitch: float
    seconds: float = 0.0

    def absorb(self, yaw: float, pitch: float, step: float) -> None:
        self.seconds += step
        weight = step / self.seconds if self.seconds else 1.0
        self.yaw += weight * (yaw - self.yaw)
        self.pitch += weight * (pitch - self.pitch)


class Road:
    """The road is where the driver dwells longest. Its angles are from the camera's axis, not the face's."""

    def __init__(self, settings: Settings) -> None:
        cabin, self._rules = settings.cabin, settings.road
        self._given, self._needed = cabin.forward, settings.timing.calibration
        steering = cabin.steering or ("right" if cabin.driver_side == "image_left" else "left")
        self._inboard = -1.0 if steering == "left" else 1.0
        self._roll = math.cos(math.radians(cabin.camera_roll)), math.sin(math.radians(cabin.camera_roll))
        self._road: _Dwell | None = None
        self._head: Angles = (0.0, 0.0)  # how the head is held, from the road, while the eyes are on it
        self._head_seconds = self._unlearnt = 0.0
        self._turn = 1.0, 0.0, 0.0, 1.0
        self.restart()

    def restart(self, trust: float | None = None) -> None:
        """For another driver. The old road is the first guess, worth `trust` seconds of watching."""
        trust = self._rules.trusted if trust is None else trust
        self._held: _Dwell | None = None  # where the driver has been looking instead
        self._eye_moves = 0
        self._dwells = [self._road] if self._road else []
        if self._road:
            self._road.seconds = min(self._road.seconds, trust)
        self._head_seconds = min(self._head_seconds, trust)
        self._floor, self.calibrated = NO_FLOOR, self._given is not None

    def learned(self) -> LearnedRoad | None:
        road = self._road
        if road is None or self._given:
            return None
        return LearnedRoad(
            road.yaw, road.pitch, max(road.seconds, self._needed * self.calibrated), self._head
        )

    def restore(self, learned: LearnedRoad) -> None:
        if self._given is None:
            self._road = _Dwell(learned.yaw, learned.pitch, learned.seconds)
            self._head, self._head_seconds = learned.head, learned.seconds
            self.restart(learned.seconds)
            self._bound(self._road)
            self._aim(self._road)

    @property
    def found(self) -> bool:
        return self._road is not None

    @property
    def margin(self) -> float:
        """Degrees by which the road may be off."""
        if self.calibrated or self._road is None:
            return 0.0
        return self._rules.first_margin * max(1 - self._road.seconds / self._needed, 0.0)

    def is_plausible(self, face: Face) -> bool:
        """Whether the road could be where this face looks."""
        low, high = self._rules.pitch
        return abs(face.gaze.yaw) <= self._rules.yaw and low <= face.gaze.pitch <= high

    def look(self, driver: Occupant, step: float, may_learn: bool) -> tuple[Angles, Angles] | None:
        """The gaze and the head, from the road ahead. None while there is no telling."""
        face, rules = driver.face, self._rules
        gaze, view = face.gaze, view_toward(face.gaze.origin)
        yaw, pitch = _angles(*self._levelled(view.vector_of(face.head.yaw, face.head.pitch)))
        facing = yaw - self._head[0], pitch - self._head[1]
        from_eyes = gaze.source == "eyes" and face.reliable
        looking = self._levelled(gaze.vector) if from_eyes else _direction(*facing)
        self._unlearnt += step
        if self._unlearnt >= LEARN_SECONDS or self._road is None:
            step, self._unlearnt, angles = self._unlearnt, 0.0, _angles(*looking)
            if self._given:
                # It is given from the line to the camera, so only the usual seating position is learned.
                self._learn(_angles(*self._levelled(view.vector_of(*self._given))), facing, step)
            elif may_learn and face.reliable and self.is_plausible(face):
                self._learn(angles, facing, step)
                if from_eyes and self._road:
                    self._relearn(angles, self._road, driver.eye_moves, step)
            if may_learn and from_eyes and self._road:
                self._learn_head(angles, facing, self._road, step)
        road = self._road
        if road is None:
            # Too far from the camera to be the road, wherever that is. Looking down needs the head's witness.
            turned = abs(face.head.yaw) > rules.yaw or max(gaze.pitch, face.head.pitch) < rules.pitch[0]
            away = self._inboard * gaze.yaw, gaze.pitch
            return (away, away) if turned else None
        head = self._inboard * (facing[0] - road.yaw), facing[1] - road.pitch
        is_guess = not self.calibrated and road.seconds < rules.first_glance
        if is_guess and self.is_plausible(face) and math.hypot(*head) < rules.clear_turn:
            return (0.0, 0.0), head
        return self._from_road(looking), head

    def _levelled(self, vector: Vector) -> Direction:
        x, y, z = vector.tolist()
        along, across = self._roll
        return x * along + y * across, x * across - y * along, -z

    def _aim(self, road: _Dwell) -> None:
        """The road is level and so is the camera's x axis: that gives the camera's tilt, then its swivel."""
        right, up, toward = _direction(road.yaw, road.pitch)
        tilt = math.atan2(up, abs(toward))
        cos, sin = math.cos(tilt), math.sin(tilt)
        self._turn = cos, sin, right, up * sin + toward * cos

    def _from_road(self, direction: Direction) -> Angles:
        (right, up, toward), (cos, sin, road_right, ahead) = direction, self._turn
        up, toward = up * cos - toward * sin, up * sin + toward * cos
        aside = self._inboard * (right * ahead - toward * road_right)
        return _angles(aside, up, right * road_right + toward * ahead)

    def _learn_head(self, looking: Angles, facing: Angles, road: _Dwell, step: float) -> None:
        if math.dist(looking, (road.yaw, road.pitch)) < self._rules.dwell_radius:
            self._head_seconds = min(self._head_seconds + step, self._rules.memory)
            weight, (yaw, pitch) = step / self._head_seconds if self._head_seconds else 1.0, self._head
            self._head = yaw + weight * (facing[0] - looking[0]), pitch + weight * (facing[1] - looking[1])

    def _learn(self, angles: Angles, facing: Angles, step: float) -> None:
        (yaw, pitch), rules = angles, self._rules
        dwells, nearest, least = self._dwells, None, rules.dwell_radius
        fading = 1 - step / rules.memory
        for dwell in dwells:
            dwell.seconds *= fading
            distance = math.hypot(yaw - dwell.yaw, pitch - dwell.pitch)
            # The road has first claim, or its neighbours would split it.
            if distance < least or (dwell is self._road and distance < rules.dwell_radius):
                nearest, least = dwell, 0.0 if dwell is self._road else distance
        if nearest is None:
            if len(dwells) == MAX_DWELLS:
                dwells.remove(min((d for d in dwells if d is not self._road), key=lambda d: d.seconds))
            nearest = _Dwell(yaw, pitch)
            dwells.append(nearest)
        nearest.absorb(yaw, pitch, step)

        road = self._road
        if road is None or (nearest is not road and self._displaces(nearest, road, facing)):
            road = self._road = nearest
        if self._given is None:
            self._bound(road)
        self._aim(road)

    def _relearn(self, angles: Angles, road: _Dwell, eye_moves: int, step: float) -> None:
        """Nobody looks away for this long and still drives: a wakeful driver who does is on the road."""
        rules, held, (yaw, pitch) = self._rules, self._held, angles
        if math.hypot(yaw - road.yaw, pitch - road.pitch) < rules.dwell_radius:
            if held:
                held.seconds -= step / rules.glance_back
            return
        if held is None or held.seconds <= 0:
            held = self._held = _Dwell(yaw, pitch)
        if math.hypot(yaw - held.yaw, pitch - held.pitch) >= rules.relearn_radius:
            held.seconds -= step / 2
            return
        held.absorb(yaw, pitch, step)
        if held.seconds < rules.first_glance:
            self._eye_moves = eye_moves  # the move that brought the eyes here is no sign of waking
        aside, drop = abs(held.yaw - road.yaw), road.pitch - held.pitch
        is_level = drop <= min(aside / 2, rules.relearn_drop)
        if held.seconds >= rules.relearn and eye_moves > self._eye_moves and is_level:
            self._road, self._head_seconds = held, 0.0
            self.restart(held.seconds)
            self._aim(held)

    def _displaces(self, rival: _Dwell, road: _Dwell, facing: Angles) -> bool:
        """A rival that would be warned of must outlast the road by far. Any other need only outlast it."""
        rules = self._rules
        aside, drop = abs(rival.yaw - road.yaw), road.pitch - rival.pitch
        if road.seconds < rules.first_glance:
            suspect = math.dist(facing, (road.yaw, road.pitch)) >= rules.clear_turn
        else:
            # Nobody looks far aside for long with the eyes alone, so that casts doubt on a brief road.
            is_turn = road.seconds >= rules.trusted or abs(facing[0] - road.yaw) >= rules.dwell_radius
            suspect = (is_turn and aside >= 2 * rules.dwell_radius) or drop >= rules.dwell_radius
        # The eyes move first, so the head gets a moment to show whether this is a turn.
        needed = max(road.seconds, rules.first_glance) + suspect * rules.patience
        return rival.pitch >= self._floor and rival.seconds > needed

    def _bound(self, road: _Dwell) -> None:
        rules, road.pitch = self._rules, max(road.pitch, self._floor)
        if not self.calibrated and road.seconds >= self._needed:
            self.calibrated, self._floor = True, road.pitch - rules.droop
        elif self._floor == NO_FLOOR and road.seconds >= rules.trusted:
            self._floor = road.pitch - rules.lap_drop


def _angles(right: float, up: float, toward: float) -> Angles:
    return math.degrees(math.atan2(right, toward)), math.degrees(math.atan2(up, math.hypot(right, toward)))


def _direction(yaw: float, pitch: float) -> Direction:
    """`gazesdk.angles.direction_of` for one pair, without the cost of arrays."""
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    level = math.cos(pitch)
    return level * math.sin(yaw), math.sin(pitch), level * math.cos(yaw)
