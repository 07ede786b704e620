"""Tells the driver from passengers and pictures. Ids change when a face is covered; seats do not."""

import math

from gazesdk.driver.settings import Settings
from gazesdk.driver.settings.policy import Seating
from gazesdk.driver.state import Cause
from gazesdk.result import Face, Result

# Across the frame: where the driver may be, and where they are most likely.
SIDES = {"image_left": (0, 0.56, 0), "image_right": (0.44, 1, 1), "centre": (0.3, 0.7, 0.5)}
MAX_OTHERS = 16


def _place_of(face: Face) -> tuple[float, float, float]:
    x0, y0, x1, y1 = face.box
    return (x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0, 1.0)


class Occupant:
    """One face's usual place, and its signs of life."""

    def __init__(self, face: Face, rules: Seating) -> None:
        self._rules, self.face = rules, face
        self.x, self.y, self.size = _place_of(face)
        self._pose = face.head.yaw, face.head.pitch, face.head.roll, self.x, self.y  # at its last movement
        self._gaze: tuple[float, float] | None = None
        self.seconds = 0.0  # in view
        self.still = 0.0  # with the eyes open, since the last blink or movement
        self.eye_moves = 0  # blinks and saccades
        self.alive = False  # it has blinked or moved
        self.faced = False  # its face has been read, and not only its head
        self.passenger = False  # it has been seen beside the driver
        self.drop = self.lean = 0.0  # below and beside its usual place, in face sizes

    def see(self, face: Face, step: float) -> None:
        x, y, size = _place_of(face)
        self.drop, self.lean = (y - self.y) / self.size, abs(x - self.x) / self.size
        self.seconds += step
        weight = step / min(self.seconds, self._rules.settling) if step else 0.0
        self.x, self.y = self.x + weight * (x - self.x), self.y + weight * (y - self.y)
        self.size += weight * (size - self.size)
        if self._eyes_moved(face) | self._head_moved(face, x, y):
            self.alive, self.still = True, 0.0
        elif face.gaze.source == "eyes":
            self.still += step
        self.face, self.faced = face, self.faced or face.head.source == "face"

    def distance(self, face: Face) -> float:
        """In face sizes. A face of another row is nowhere near."""
        x, y, size = _place_of(face)
        in_row = self._rules.same_row <= size / self.size <= 1 / self._rules.same_row
        return (
            math.hypot(x - self.x, y - self.y) / self.size if in_row or face.id == self.face.id else math.inf
        )

    def _eyes_moved(self, face: Face) -> bool:
        moved = face.eyes.closed and self.face.gaze.source == "eyes"
        if face.gaze.source == "eyes":
            gaze = face.gaze.yaw, face.gaze.pitch
            moved = self._gaze is not None and math.dist(gaze, self._gaze) >= self._rules.eyes_moved
            self._gaze = gaze if moved or self._gaze is None else self._gaze
        self.eye_moves += moved
        return moved

    def _head_moved(self, face: Face, x: float, y: float) -> bool:
        head, (yaw, pitch, roll, old_x, old_y) = face.head, self._pose
        moved = (
            math.hypot(head.yaw - yaw, head.pitch - pitch, head.roll - roll) >= self._rules.head_moved
            or math.hypot(x - old_x, y - old_y) >= self._rules.face_moved * self.size
        )
        if moved:
            self._pose = head.yaw, head.pitch, head.roll, x, y
        return moved


class Seat:
    def __init__(self, settings: Settings) -> None:
        side = settings.cabin.driver_side
        self._side, self._rules = "centre" if side == "center" else side, settings.seat
        self._forget((0, 0))

    def _forget(self, frame_size: tuple[int, int]) -> None:
        self._frame_size = frame_size
        self.driver: Occupant | None = None
        self._others: list[Occupant] = []
        self._rivalry = self._doubt = self._challenge = self._vacant = 0.0
        self.replaced = False  # the last frame showed that the wrong face was being watched
        self.problem: Cause | None = None

    def find(self, result: Result, step: float) -> Face | None:
        if result.frame_size != self._frame_size:
            self._forget(result.frame_size)
        before, self.problem = self.driver, None
        face = self._follow(result.faces, before) if before else None
        if before and face:
            before.see(face, step)
            # At the picture's side a face is lost before it has gone far, so half the way counts as all.
            (x0, _, x1, _), margin = face.box, before.size / 4
            before.lean *= 2 if x0 <= margin or x1 >= result.frame_size[0] - margin else 1
        self._vacant = 0.0 if face else self._vacant + step
        if len(result.faces) > (face is not None):
            others = [
                self._occupant(other, result.faces, step) for other in result.faces if other is not face
            ]
            self._choose(others, face is not None, step)
        self.replaced = before is not None and self.driver is not before
        if self.driver is not before:
            face = self.driver.face if self.driver else None
        if face is None:
            self.problem = Cause.AMBIGUOUS_DRIVER if self._doubt > 0 else Cause.DRIVER_OUT_OF_VIEW
        elif self.driver and self.driver.still >= self._rules.lifeless:
            self.problem = Cause.LIFELESS_FACE
        return face

    def _follow(self, faces: tuple[Face, ...], driver: Occupant) -> Face | None:
        if not self._others and len(faces) == 1 and faces[0].id == driver.face.id:
            return faces[0]
        rules, nearest, least = self._rules, None, math.inf
        passengers = [other for other in self._others if other.passenger]
        for face in faces:
            if face.id == driver.face.id:
                reach = rules.leaning if passengers else math.inf
            elif any(face.id == each.face.id or each.distance(face) <= rules.in_seat for each in passengers):
                reach = rules.in_seat
            else:  # a head that falls fast comes back further off, with a new id
                reach = rules.leaning if self._vacant < rules.refound else rules.within_reach
            if (distance := driver.distance(face)) <= reach and distance < least:
                nearest, least = face, distance
        return nearest

    def _occupant(self, face: Face, faces: tuple[Face, ...], step: float) -> Occupant:
        others = self._others
        known = next((other for other in others if other.face.id == face.id), None)
        if known is None:
            free = [other for other in others if all(other.face.id != each.id for each in faces)]
            known = min(free, key=lambda other: other.distance(face), default=None)
            if known is None or known.distance(face) > self._rules.within_reach:
                if len(others) >= MAX_OTHERS:
                    others.remove(min(free or others, key=lambda other: other.seconds))
                others.append(known := Occupant(face, self._rules))
        known.see(face, step)
        return known

    def _choose(self, others: list[Occupant], driver_seen: bool, step: float) -> None:
        """Chooses a driver at the start, and corrects a choice that was made on too little."""
        rules, driver = self._rules, self.driver
        field = self._likeliest([*others, driver] if driver else others)
        tied = self._side is None and len(field) > 1
        if driver is None:
            # When one of two possible drivers has gone, the one who is left may be the passenger.
            self._doubt = rules.settling if tied else self._doubt - step * len(field)
            if field and (self._doubt <= 0 or (not tied and self._outlives(field[0], others))):
                self._seat(field[0])
            return
        for other in others:
            # For a moment, the tracker can give a head that has moved fast both where it was and where it is.
            other.passenger |= driver_seen and other.seconds >= rules.refound
        if tied and driver in field:
            self._weigh_rivals(driver, [other for other in field if other is not driver], driver_seen, step)
        if not field or field[0] is driver or (tied and driver in field):
            self._challenge = 0.0
            if self.driver and self._vacant >= rules.settling:
                self._take_moved_seat(driver, field)
            return
        # The rival must have been there for half the time that the seat has been followed.
        self._challenge += step
        if self._challenge >= min(driver.seconds / 2, rules.head_start):
            self._seat(None if tied else field[0])

    def _weigh_rivals(self, driver: Occupant, rivals: list[Occupant], driver_seen: bool, step: float) -> None:
        """With no side given, only having been there first speaks for the driver."""
        rules = self._rules
        if driver.seconds - self._rivalry < rules.probation or not driver.faced:
            self._rivalry += step
            if self._rivalry >= rules.rival:
                self._seat(None)
        elif driver_seen and any(rival.size >= rules.same_size * driver.size for rival in rivals):
            self._rivalry += step
            if rules.late_rival <= self._rivalry > driver.seconds - rules.head_start:
                self.problem = Cause.AMBIGUOUS_DRIVER

    def _take_moved_seat(self, driver: Occupant, field: list[Occupant]) -> None:
        """The camera was knocked, or another driver sits lower."""
        for other in field:
            near = self._side is not None or driver.distance(other.face) <= 2 * self._rules.within_reach
            if other is not driver and not other.passenger and near:
                self._seat(other)
                return

    def _seat(self, occupant: Occupant | None) -> None:
        if self.driver:
            self._others.append(self.driver)
        self._others = [other for other in self._others if other is not occupant]
        self.driver, self._doubt = occupant, 0.0 if occupant else self._rules.settling
        self._rivalry = self._challenge = self._vacant = 0.0
        if occupant:
            occupant.seconds = min(occupant.seconds, self._rules.head_start)

    def _outlives(self, occupant: Occupant, others: list[Occupant]) -> bool:
        return occupant.alive and any(self._is_picture(other) for other in others)

    def _is_picture(self, occupant: Occupant) -> bool:
        return occupant.still >= (self._rules.lifeless if occupant.alive else self._rules.suspect)

    def _likeliest(self, occupants: list[Occupant]) -> list[Occupant]:
        """Those who could be the driver, the likeliest first: by side, life, size and height."""
        rules = self._rules
        misfits = {each: misfit for each in occupants if (misfit := self._misfit(each)) is not None}
        living = max(
            (each.size for each in misfits if each.alive and not self._is_picture(each)), default=0.0
        )
        # It takes longer for someone in the back to show that the front row's face is a picture.
        real = [
            each
            for each in misfits
            if not (living and self._is_picture(each))
            or (living < rules.same_row * each.size and each.still < rules.lifeless)
        ]
        largest = max((each.size for each in real), default=0.0)
        front = [each for each in real if each.size >= rules.same_row * largest]
        upper = [each for each in front if not any(self._is_under(each, other) for other in front)]
        return sorted(upper, key=misfits.__getitem__)

    def _is_under(self, lower: Occupant, upper: Occupant) -> bool:
        """A face on another's chest is a print or a child's. One that is larger and blinks sits in front."""
        on_chest = lower.y - upper.y > self._rules.chest * upper.size > abs(lower.x - upper.x)
        return on_chest and not (lower.eye_moves and upper.size < self._rules.same_size * lower.size)

    def _misfit(self, place: Occupant) -> float | None:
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
