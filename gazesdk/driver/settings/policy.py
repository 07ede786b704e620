"""Every threshold of the monitor, with its source. Times are in seconds, and angles in degrees.

"Clips" marks a value that was chosen with real cabin clips in view. One with no source is our own judgement.
docs/monitor-rules.md gives the references.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from gazesdk.driver.settings.table import Seconds, Share, Speed, Table
from gazesdk.driver.state import Zone
from gazesdk.errors import InputError

Yaw = Annotated[float, Meta(ge=-180, le=180)]
Pitch = Annotated[float, Meta(ge=-90, le=90)]
Degrees = Annotated[float, Meta(gt=0, le=180)]
Positive = Annotated[float, Meta(gt=0, le=1000)]
Count = Annotated[int, Meta(ge=1, le=1000)]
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


class Drowsiness(Table, frozen=True):
    """Each sign raises `drowsy` alone at its limit. Shares of the limits add up."""

    window: Seconds = 300  # blink duration predicts lane departures over 5 minutes (Shekari Soleimanloo)
    long_blink: Seconds = 0.5  # the longest that a spontaneous blink lasts (after Stern 1984)
    # After 23 h awake, long closures take 3 s of such a window (Alvaro 2016). Ours is three times that,
    # since a glance at the instruments can read as a long blink.
    long_blink_seconds: Seconds = 10
    microsleeps: Count = 3
    yawns: Count = 3
    rested: Share = 0.8  # of the limit: the alert ends below it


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
    hand_at_ear: Seconds = 2.5  # longer than a scratch
    linger: Seconds = 2  # a warning lasts this long past its cause: Euro NCAP 2026

    def __post_init__(self) -> None:
        self._ascending("short", "short_window")
        self._ascending("down_fast", "down_slow")


class Timing(Table, frozen=True):
    dip: Seconds = 0.15  # a shorter break resets no timer: ADDW's 50 ms, or one frame at 10 a second
    release: Seconds = 0.5  # an alert ends this long after its cause
    gap: Seconds = 0.6  # the longest usual wait for a frame; a slower camera is `degraded`
    no_picture: Seconds = 1.5
    unseen: Seconds = 8  # Euro NCAP allows 10
    calibration: Seconds = 20  # of looking at the road; ADDW allows 60 of driving
    stop: Seconds = 10  # after a stop this long, the driver may be another


class Lids(Table, frozen=True):
    """When eyes count as seen shut."""

    first_level: Share = 0.8  # the open-eye level before anything is seen
    lowest_level: Share = 0.5  # lower than this is a droop, not a person
    level_memory: Seconds = 60
    low: Share = 0.6  # of the level; sinking lids drag the measured gaze down with them (clips)
    blink: Seconds = 0.5  # through a closure this short, the glance goes on where it was
    sightings: Count = 3  # at a frame a second, two in a row can be two blinks
    carry_after: Seconds = 0.45  # eyes seen shut for longer than a blink are still shut when they vanish
    before_a_fall: Seconds = 0.2  # or for this long, if the head then falls (clips)
    hold: Seconds = 30  # for this long, or dark glasses would sound the alarm for the rest of the trip
    # Doubt grows while the eyes are unseen, and each eye that is seen takes a second of it away each second.
    # So a closure needs both eyes for 56% of its time, or one for 71%. Dark lenses gave one for 45% (clips).
    doubt_hidden: Positive = 2.5
    doubt_absent: Positive = 1.25  # a frame with no face says less against the eyes than one that hides them
    most_doubt: Seconds = 2
    perclos_coverage: Share = 0.5  # of its window with the eyes in view, for PERCLOS to mean anything
    blink_rate_after: Seconds = 10


class Mouth(Table, frozen=True):
    """What tells a yawn from speech, a laugh and a slack jaw (clips)."""

    begun: Seconds = 0.5  # longer than a syllable: if the face is covered now, it is a hand over a yawn
    # A laugh or a sung note is flatter than a yawn, or briefer. So the lips' height over their width counts
    # for what it passes the first by, times the seconds, until that reaches the second.
    flat: Positive = 0.8
    roundness: Seconds = 0.45


class Glance(Table, frozen=True):
    """Where the driver looks when the eyes do not show it. Angles are from the road."""

    turned: Degrees = 30  # a face that is lost this far aside, down, or from its seat is looking away
    ducked: Degrees = 20
    slumped: Positive = 0.5  # face sizes
    posture_memory: Seconds = 10  # of the head's usual pitch
    upright_bias: Positive = 3  # looks down pull a plain mean low, so a higher head counts for more
    wide_open: Share = 0.8  # of the open-eye level: lids that do not yet drag the gaze (clips)
    head_sinking: Degrees = 8  # on its way down (clips)
    head_lag: Seconds = 0.05  # of the tracker's smoothing
    gaze_sinking: Degrees = 15
    head_down: Degrees = 15  # from here the lids hide the eyes from a level camera (clips)
    gaze_down: Degrees = 25  # and from here with the head still; closing lids drag it by 17 (clips)
    gaze_down_seconds: Seconds = 0.09  # longer than the start of a blink
    behind_lids: Degrees = 40  # how far down such a look is taken to be
    grace_earned: Seconds = 0.75  # on the road; a flick back does not make the next stare a mirror check
    least_down: Degrees = 15  # far aside ADDW's plane nears the horizon, where noise alone would cross it
    phone_reach: Positive = 0.25  # face sizes around the face's box, which ends at the ears
    phone_missed: Seconds = 1  # detectors miss frames, and often run on only some


class View(Table, frozen=True):
    """When the driver cannot be watched."""

    glimpse: Seconds = 1  # a driver seen for less than this has not been watched
    mostly: Share = 0.75  # glare that comes and goes hides the eyes often, but for less of the time than this
    unseen_after_shut: Seconds = 1.5  # in place of `unseen`, when the eyes were last seen shut
    empty_seat: Seconds = 45  # with no sight of the driver for this long, only `degraded` is left
    slowest_frame: Seconds = 5  # frames further apart, or closer than the next, are not stamped in seconds
    fastest_frame: Seconds = 0.002
    standstill_kmh: Speed = 1
    standstill: Seconds = 0.5  # one stray zero on the bus is no standstill


class Seating(Table, frozen=True):
    """Who the driver is. Distances are in face sizes: the next seat is about 3 away."""

    same_row: Share = 0.65  # a face this much smaller than another is a row behind it
    same_size: Share = 0.9
    in_seat: Positive = 0.35
    within_reach: Positive = 1
    leaning: Positive = 1.5
    refound: Seconds = 0.5  # the tracker takes less to find a face again (clips)
    chest: Positive = 0.8  # it starts this far below the face's centre, and reaches as far to each side
    probation: Seconds = 2  # the tracker may find the driver a moment after a passenger
    rival: Seconds = 0.3  # a false detection is briefer
    late_rival: Seconds = 5  # someone who only leans into the picture is briefer
    head_start: Seconds = 10  # alone for this long, a face is the driver's; also the longest challenge
    settling: Seconds = 30
    suspect: Seconds = 20  # a face with no sign of life in this long gives way to one with some
    lifeless: Seconds = 120
    head_moved: Degrees = 5  # on a photograph the head wanders by 2, and the box by 0.02 (clips)
    face_moved: Positive = 0.12
    eyes_moved: Degrees = 20


class Ahead(Table, frozen=True):
    """How the road is learnt."""

    dwell_radius: Degrees = 12  # gaze on the road scatters about this much
    memory: Seconds = 120
    # Where the road can be, from the line to the camera. A lap is lower from any usual mount but the column.
    yaw: Degrees = 55
    pitch: tuple[Pitch, Pitch] = (-25, 40)
    droop: Degrees = 6  # by which the road may sink once calibrated; openpilot clamps it too
    lap_drop: Degrees = 25  # below a road that has been watched for `trusted`
    trusted: Seconds = 3
    clear_turn: Degrees = 35
    first_glance: Seconds = 1  # a first dwell shorter than this may be a glance itself
    patience: Seconds = 20  # by which a clear turn must outlast the road before it is believed to be the road
    first_margin: Degrees = 8  # by which the road's zone is widened before anything is learnt
    relearn: Seconds = 15  # glances of 1.7 s already come before crashes (Liang 2014)
    relearn_radius: Degrees = 18
    relearn_drop: Degrees = 20  # a console is lower
    glance_back: Share = 0.06  # with more of the time on the old road, it is a distraction


class Policy(Table, frozen=True):
    """The tables that decide the alerts. Those after `drowsiness` decide what counts as evidence."""

    cabin: Cabin = Cabin()
    zones: dict[Zone, Area] = msgspec.field(default_factory=dict)  # each in place of the vehicle's default
    eyes: Eyes = Eyes()
    yawn: Yawn = Yawn()
    distraction: Distraction = Distraction()
    timing: Timing = Timing()
    drowsiness: Drowsiness = Drowsiness()
    lids: Lids = Lids()
    mouth: Mouth = Mouth()
    glance: Glance = Glance()
    view: View = View()
    seat: Seating = Seating()
    road: Ahead = Ahead()
