"""Every threshold of the monitor, with its source."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from gazesdk.driver.settings.table import Seconds, Share, Speed, Table
from gazesdk.driver.state import Zone
from gazesdk.errors import InputError

Yaw = Annotated[float, Meta(ge=-180, le=180)]
Pitch = Annotated[float, Meta(ge=-90, le=90)]
Edge = Annotated[float, Meta(ge=0, le=16384)]
Region = tuple[Edge, Edge, Edge, Edge]
Side = Literal["image_left", "image_right", "centre", "center"]


class Area(Table, frozen=True):
    """Degrees from the road ahead, each as (from, to). Yaw is positive toward the passenger's side."""

    yaw: tuple[Yaw, Yaw]
    pitch: tuple[Pitch, Pitch]

    def __post_init__(self) -> None:
        if self.yaw[0] >= self.yaw[1] or self.pitch[0] >= self.pitch[1]:
            raise InputError("yaw and pitch must each be [from, to], the lower first")


class Cabin(Table, frozen=True):
    driver_side: Side | Region | None = None
    forward: tuple[Yaw, Pitch] | None = None
    vehicle: Literal["car", "truck"] = "car"
    steering: Literal["left", "right"] | None = None  # None is right for "image_left", else left
    camera_roll: Yaw = 0  # degrees by which an upright head appears turned clockwise

    def __post_init__(self) -> None:
        side = self.driver_side
        if isinstance(side, tuple) and (side[0] >= side[2] or side[1] >= side[3]):
            raise InputError(f"the driver_side region must be x0, y0, x1, y1, not {side}")


class Eyes(Table, frozen=True):
    microsleep: Seconds = 1  # Euro NCAP
    sleep: Seconds = 3  # Euro NCAP
    unresponsive: Seconds = 6  # Euro NCAP
    shut: Share = 0.2  # of the open-eye level: P80 (Wierwille 1994)
    reopened: Share = 0.4  # twice that, so that noise on shut lids does not end a closure
    drowsy_perclos: Share = 0.15  # the common threshold
    rested_perclos: Share = 0.12
    perclos_window: Seconds = 60

    def __post_init__(self) -> None:
        self._ascending("microsleep", "sleep", "unresponsive")
        self._ascending("shut", "reopened")
        self._ascending("rested_perclos", "drowsy_perclos")


class Yawn(Table, frozen=True):
    seconds: Seconds = 2
    dip: Seconds = 0.5
    wide: Share = 0.6  # 23 mm between the lips, more than speech sustains
    half_open: Share = 0.5  # starts the clock
    half_open_seconds: Seconds = 3  # speech closes the lips sooner
    narrowed: Share = 0.4  # stops it
    release: Seconds = 1  # a mouth that opens again within this is the same yawn
    longest: Seconds = 6  # for this long a yawn excuses squeezed eyes and a tilted head

    def __post_init__(self) -> None:
        self._ascending("narrowed", "half_open", "wide")


class Distraction(Table, frozen=True):
    from_kmh: Speed = 20  # Euro NCAP, ADDW
    long: Seconds = 3  # Euro NCAP
    short: Seconds = 10  # Euro NCAP
    short_window: Seconds = 30
    short_reset: Seconds = 2
    grace: Annotated[float, Meta(ge=0, le=600)] = 1  # for mirrors and instruments
    unresponsive: Seconds = 3  # Euro NCAP
    down_tilt: Annotated[float, Meta(gt=0, lt=90)] = 30  # ADDW, as are the next three
    down_fast: Seconds = 3.5
    down_slow: Seconds = 6
    fast_kmh: Speed = 50
    phone_at_face: Seconds = 2

    def __post_init__(self) -> None:
        self._ascending("short", "short_window")
        self._ascending("down_fast", "down_slow")


class Timing(Table, frozen=True):
    dip: Seconds = 0.15  # a shorter break resets no timer: ADDW's 50 ms, or one frame at 10 a second
    release: Seconds = 0.5  # an alert ends this long after its cause
    gap: Seconds = 0.6  # a longer wait for a frame counts for nothing
    no_picture: Seconds = 1.5
    unseen: Seconds = 8  # Euro NCAP allows 10
    calibration: Seconds = 20  # of looking at the road; ADDW allows 60 of driving
    stop: Seconds = 10  # after a stop this long, the driver may be another


class Policy(Table, frozen=True):
    """The tables that decide the alerts."""

    cabin: Cabin = Cabin()
    zones: dict[Zone, Area] = msgspec.field(default_factory=dict)  # each in place of the vehicle's default
    eyes: Eyes = Eyes()
    yawn: Yawn = Yawn()
    distraction: Distraction = Distraction()
    timing: Timing = Timing()
