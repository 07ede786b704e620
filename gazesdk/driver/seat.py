"""Tells the driver from the passengers by where they sit. Ids change when a face is covered; seats do not."""

import math
from typing import NamedTuple

from gazesdk.driver.settings import Region, Side
from gazesdk.result import Face, Result

NOT_IN_VIEW = "the driver is not in view"
AMBIGUOUS = "more than one face could be the driver: set driver_side"

# Across the frame: where the driver may be, and where they are most likely.
SIDES = {"image_left": (0, 0.56, 0), "image_right": (0.44, 1, 1), "centre": (0.3, 0.7, 0.5)}
SAME_ROW = 0.65  # a face this much smaller than another is a row behind it
# Distances from the seat, in face sizes. The next seat is about 3 away, and less when seen from the side.
IN_SEAT, WITHIN_REACH, LEANING = 0.35, 1.0, 1.5
PROBATION_SECONDS = 2.0  # the tracker may find the driver a moment after a passenger
RIVAL_SECONDS = 0.3  # a false detection is briefer
SETTLING_SECONDS = 30.0


class Place(NamedTuple):
    x: float
    y: float
    size: float

    @classmethod
    def of(cls, face: Face) -> "Place":
        x0, y0, x1, y1 = face.box
        return cls((x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0, 1.0))


class Seat:
    def __init__(self, side: Side | Region | None) -> None:
        self._side = "centre" if side == "center" else side
        self._forget((0, 0))

    def _forget(self, frame_size: tuple[int, int]) -> None:
        self._frame_size = frame_size
        self._place: Place | None = None
        self._driver_id: int | None = None
        self._others: set[int] = set()
        self._has_company = False
        self._age = self._rivalry = self._doubt = self._challenge = 0.0
        self.problem = NOT_IN_VIEW  # why `find` gave None
        self.slump = 0.0  # how far the driver last was below or beside the seat, in face sizes

    def find(self, result: Result, step: float) -> Face | None:
        if result.frame_size != self._frame_size:
            self._forget(result.frame_size)
        faces = result.faces
        driver = self._follow(faces, self._place) if self._place else None
        if driver is None or len(faces) > 1:
            driver = self._reconsider(faces, driver, step)
        if driver is not None:
            self._sit(driver, faces, step)
        return driver

    def _follow(self, faces: tuple[Face, ...], seat: Place) -> Face | None:
        nearest, least = None, math.inf
        for face in faces:
            x, y, size = Place.of(face)
            distance = math.hypot(x - seat.x, y - seat.y) / seat.size
            if face.id == self._driver_id:
                reach = LEANING if self._has_company else math.inf
            elif SAME_ROW <= size / seat.size <= 1 / SAME_ROW:
                reach = IN_SEAT if face.id in self._others else WITHIN_REACH
            else:
                continue
            if distance <= reach and distance < least:
                nearest, least = face, distance
        return nearest

    def _reconsider(self, faces: tuple[Face, ...], driver: Face | None, step: float) -> Face | None:
        """Chooses a seat at the start, and corrects a choice that was made on too little."""
        candidates = self._candidates(faces)
        seat, on_probation = self._place, self._age < PROBATION_SECONDS
        if self._side is None:
            if on_probation and len(candidates) > 1:
                self._rivalry, self._doubt = self._rivalry + step, SETTLING_SECONDS
                if self._rivalry >= RIVAL_SECONDS:
                    self._place, self._age, driver = None, 0.0, None
                if driver is None:
                    self.problem = AMBIGUOUS
                return driver
            if self._rivalry >= RIVAL_SECONDS and self._doubt > 0:
                # The one who is left may be the passenger.
                self._doubt -= step * len(candidates)
                return None
        self.problem = NOT_IN_VIEW
        best = candidates[0] if candidates else None
        if best is None or seat is None:
            return best
        if best is driver or not self._outranks(Place.of(best), seat, on_probation):
            self._challenge = 0.0
            return driver
        # The rival must have been there for half the time that the seat has been followed.
        self._challenge += step
        if self._challenge < min(self._age / 2, SETTLING_SECONDS):
            return driver
        self._forget(self._frame_size)
        return best

    def _candidates(self, faces: tuple[Face, ...]) -> list[Face]:
        """The front row of those in the driver's part of the frame, the likeliest first."""
        places = {face.id: Place.of(face) for face in faces}
        inside = [face for face in faces if self._misfit(places[face.id]) is not None]
        largest = max((places[face.id].size for face in inside), default=0.0)
        front = [face for face in inside if places[face.id].size >= SAME_ROW * largest]
        return sorted(front, key=lambda face: self._misfit(places[face.id]) or 0.0)

    def _outranks(self, rival: Place, seat: Place, on_probation: bool) -> bool:
        if self._side is None:
            return on_probation and seat.size < SAME_ROW * rival.size
        if seat.size < SAME_ROW * rival.size:
            return True
        rival_misfit, seat_misfit = self._misfit(rival) or 0.0, self._misfit(seat)
        return rival.size >= SAME_ROW * seat.size and (seat_misfit is None or rival_misfit < seat_misfit)

    def _misfit(self, place: Place) -> float | None:
        """How far a place is from the likeliest one, or None when the driver cannot be there."""
        side, (width, height) = self._side, self._frame_size
        if side is None:
            return 0.0
        if isinstance(side, str):
            low, high, likeliest = SIDES[side]
            return abs(place.x / width - likeliest) if low <= place.x / width <= high else None
        x0, y0, x1, y1 = side
        x, y = (place.x / width, place.y / height) if max(side) <= 1 else (place.x, place.y)
        return abs(x - (x0 + x1) / 2) if x0 <= x <= x1 and y0 <= y <= y1 else None

    def _sit(self, driver: Face, faces: tuple[Face, ...], step: float) -> None:
        now = Place.of(driver)
        x, y, size = self._place or now
        self.slump = max(abs(now.x - x), now.y - y) / size
        self._age += step
        weight = step / min(self._age, SETTLING_SECONDS) if step else 0.0
        self._place = Place(
            x + weight * (now.x - x), y + weight * (now.y - y), size + weight * (now.size - size)
        )
        self._driver_id, self.problem = driver.id, NOT_IN_VIEW
        if len(faces) > 1:
            self._others, self._has_company = {face.id for face in faces if face is not driver}, True
