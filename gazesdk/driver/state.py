"""What `DriverMonitor.update` returns."""

from enum import Enum, IntEnum

from msgspec import Struct

from gazesdk.result import Face


class _Name(str, Enum):
    """Prints as its value on every version of Python."""

    __str__ = str.__str__
    __hash__ = str.__hash__

    @property
    def words(self) -> str:
        return self.replace("_", " ").capitalize()


class Level(IntEnum):
    NOTICE = 1
    WARNING = 2
    CRITICAL = 3


class AlertKind(_Name):
    """The most urgent comes first."""

    UNRESPONSIVE = "unresponsive"
    SLEEP = "sleep"
    MICROSLEEP = "microsleep"
    PHONE = "phone"
    LOOKING_DOWN = "looking_down"
    LONG_DISTRACTION = "long_distraction"
    SHORT_DISTRACTION = "short_distraction"
    DROWSY = "drowsy"
    DEGRADED = "degraded"
    YAWN = "yawn"

    @property
    def level(self) -> Level:
        if self in (AlertKind.UNRESPONSIVE, AlertKind.SLEEP):
            return Level.CRITICAL
        return Level.NOTICE if self in (AlertKind.DEGRADED, AlertKind.YAWN) else Level.WARNING


class Cause(_Name):
    """Why an alert is up, or why the driver cannot be watched."""

    EYES_SHUT = "eyes_shut"
    EYES_SHUT_THEN_UNSEEN = "eyes_shut_then_unseen"
    LOOKING_AWAY = "looking_away"
    LOOKING_DOWN = "looking_down"
    REPEATED_GLANCES = "repeated_glances"
    PHONE_GLANCES = "phone_glances"
    PHONE_AT_FACE = "phone_at_face"
    HAND_AT_EAR = "hand_at_ear"
    PERCLOS = "perclos"
    LONG_BLINKS = "long_blinks"
    MICROSLEEPS = "microsleeps"
    YAWNING = "yawning"
    NO_CAMERA = "no_camera"
    CAMERA_BLOCKED = "camera_blocked"
    CAMERA_FROZEN = "camera_frozen"
    BAD_CLOCK = "bad_clock"
    LOW_FRAME_RATE = "low_frame_rate"
    DRIVER_OUT_OF_VIEW = "driver_out_of_view"
    AMBIGUOUS_DRIVER = "ambiguous_driver"
    LIFELESS_FACE = "lifeless_face"
    EYES_HIDDEN = "eyes_hidden"
    GAZE_UNKNOWN = "gaze_unknown"


class Status(_Name):
    """What the driver is doing, as far as the evidence goes."""

    ATTENTIVE = "attentive"
    LOOKING_AWAY = "looking_away"
    EYES_SHUT = "eyes_shut"
    YAWNING = "yawning"
    UNSEEN = "unseen"


class Zone(_Name):
    ROAD = "road"
    REAR_MIRROR = "rear_mirror"
    DRIVER_MIRROR = "driver_mirror"
    PASSENGER_MIRROR = "passenger_mirror"
    INSTRUMENTS = "instruments"
    PHONE_MOUNT = "phone_mount"
    CONSOLE = "console"
    LAP = "lap"
    PASSENGER = "passenger"
    ELSEWHERE = "elsewhere"


class Alert(Struct, frozen=True):
    kind: AlertKind
    since: float  # the timestamp at which it was raised
    level: Level
    reason: str  # for people
    cause: Cause  # for programs


class DriverState(Struct, frozen=True, eq=False):
    """A measure is None while it is not known."""

    timestamp: float
    alerts: tuple[Alert, ...]  # the most urgent first
    alarm: Level | None  # how urgent to sound: None when there is no alert, or the vehicle stands still
    driver: Face | None
    problem: str | None  # why the driver cannot be watched in this frame
    zone: Zone | None
    gaze: tuple[float, float] | None  # degrees from the road ahead: toward the passenger's side, and up
    openness: float | None  # 1 is this driver's open-eye level
    perclos: float | None  # 0 to 1
    blinks_per_minute: float | None
    blink_seconds: float | None  # their mean length
    calibrated: bool
    speed_kmh: float | None
    status: Status
    problem_cause: Cause | None  # `problem`, for programs

    @property
    def watched(self) -> bool:
        return self.problem_cause is None
