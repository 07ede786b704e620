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
    reason: str


class DriverState(Struct, frozen=True, eq=False):
    """A measure is None while it is not known."""

    timestamp: float
    alerts: tuple[Alert, ...]  # the most urgent first
    alarm: Level | None  # how loud to be: None when there is no alert, or the vehicle stands still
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


# The alerts that a rule holds up, each with its reason.
Raised = dict[AlertKind, str]
