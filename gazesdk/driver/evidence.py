"""What the rules know of one frame, and what a rule is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from gazesdk.driver.state import AlertKind, Cause, Status, Zone
from gazesdk.labelled import Labelled
from gazesdk.result import Face

Angles = tuple[float, float]  # yaw and pitch in degrees
Why = tuple[Cause, str]  # for programs, and for people


@dataclass(slots=True)
class Evidence:
    """None is for what is not known. `Observer` fills it in."""

    now: float
    step: float  # the time that this frame stands for
    has_frame: bool
    speed: float | None
    stopped: bool
    objects: Iterable[Labelled]
    driver: Face | None = None
    face_step: float = 0.0  # the time that this sighting of the driver stands for
    status: Status = Status.UNSEEN
    problem: Why | None = None  # why the driver cannot be watched in this frame
    fault: Why | None = None  # what is wrong with the camera or the clock
    lapsed: bool = False  # what was last seen can no longer hold an alert up
    replaced: bool = False  # because it was not the driver

    shut: bool | None = None  # the eyes in this frame
    openness: float | None = None  # 1 is this driver's open-eye level
    eye_step: float = 0.0  # the time that they stand for in PERCLOS
    closure: float | None = 0.0  # seconds shut with no excuse; None while it may be going on
    closure_seen: bool = False  # as against carried on from what was last seen
    blink: float = 0.0  # the length of a closure that has just ended
    blink_believed: bool = False  # it was seen well enough for that length to count
    shut_unproven: float = 0.0  # seconds since the eyes shut, if they were seen too little to time it

    zone: Zone | None = None
    gaze: Angles | None = None
    road_found: bool = False  # or the zone is only a guess from the camera's place
    look_step: float = 0.0  # the time that they stand for
    bowed: bool = False  # looking down, with the eyes not seen open

    yawning: bool = False  # a real yawn is under way
    yawn: float | None = 0.0  # seconds that the mouth has been open; None until that makes it a yawn


class Rule(ABC):
    """Holds alerts up, from the evidence alone."""

    def __init__(self) -> None:
        self.raised: dict[AlertKind, Why] = {}

    @abstractmethod
    def update(self, seen: Evidence) -> None: ...

    def silence(self) -> None:
        """Ends its alerts, and forgets what was leading to one."""
        self.raised.clear()
