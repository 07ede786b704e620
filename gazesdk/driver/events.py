"""The start and the end of each alert, and the file that they are appended to."""

import itertools
import os
import secrets
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from gazesdk import checks
from gazesdk.driver.state import Alert, AlertKind, Cause, DriverState
from gazesdk.errors import InputError, OutputError
from gazesdk.files import despite_full_disk

EVENT_VERSION = 1  # fields are only ever added, so that subscribers keep working
ID_PATTERN = r"[0-9a-f]{16}-\d{6,}"
MAX_LOG_BYTES = 16 * 2**20
MAX_UNWRITTEN = 10_000  # lines that wait for room on the disk


class Position(msgspec.Struct, frozen=True):
    latitude: float
    longitude: float


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    event: Literal["start", "end"]
    kind: AlertKind
    level: str
    timestamp: float
    reason: str
    duration: float | None = None  # at the end
    speed_kmh: float | None = None
    utc: datetime | None = None  # when live
    cause: Cause | None = None
    id: str | None = None
    start_id: str | None = None  # at the end
    vehicle: str | None = None
    trip: str | None = None
    position: Position | None = None
    interrupted: bool = False  # the monitor died during the alert, which lasted at least `duration`
    still: str | None = None  # at the start: the names of its files in the evidence folder
    clip: str | None = None

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    def ended(self, seconds: float, interrupted: bool = False) -> "Event":
        """The end of this start. Its id is the same whoever makes it, so a repeat is known as one."""
        return Event(
            self.version,
            "end",
            self.kind,
            self.level,
            round(self.timestamp + seconds, 3),
            self.reason,
            round(seconds, 3),
            utc=self.utc and self.utc + timedelta(seconds=seconds),
            cause=self.cause,
            id=self.id and f"{self.id}-end",
            start_id=self.id,
            vehicle=self.vehicle,
            trip=self.trip,
            interrupted=interrupted,
        )


class Events:
    """Tells what changed from one state to the next.

    Args:
        live: give each event the time of day.
        vehicle: its name in the fleet. None is the computer's name.
    """

    def __init__(self, live: bool = False, vehicle: str | None = None) -> None:
        # A folder's name need not be UTF-8, but an event must.
        self._live, self.vehicle = live, (vehicle or socket.gethostname()).encode(errors="replace").decode()
        self._last: DriverState | None = None
        self._position: Position | None = None
        self._starts: dict[AlertKind, Event] = {}
        self.new_trip()

    def new_trip(self) -> None:
        """Alerts that start from now on belong to another trip."""
        # Random, since a unit's clock and its counters may both start again after a power cut.
        self.trip, self._numbers = secrets.token_hex(8), itertools.count(1)

    def update(self, state: DriverState, position: Sequence[float] | None = None) -> list[Event]:
        """`position` is (latitude, longitude) in degrees. None or NaN is unknown."""
        self._position = None if position is None else _checked(position)
        return self._changes(state)

    def finish(self) -> list[Event]:
        """Ends the alerts that are still up."""
        return self._changes(replace(self._last, alerts=())) if self._last else []

    def identify(self, event: Event) -> Event:
        """Gives it an id, the vehicle and the trip."""
        return replace(
            event, id=f"{self.trip}-{next(self._numbers):06}", vehicle=self.vehicle, trip=self.trip
        )

    def _changes(self, state: DriverState) -> list[Event]:
        before, self._last = self._last.alerts if self._last else (), state
        if state.alerts == before:
            return []
        were, are = ({alert.kind for alert in alerts} for alerts in (before, state.alerts))
        ended = [self._end(alert, state) for alert in before if alert.kind not in are]
        return ended + [self._start(alert, state) for alert in state.alerts if alert.kind not in were]

    def _start(self, alert: Alert, state: DriverState) -> Event:
        bare = Event(EVENT_VERSION, "start", alert.kind, alert.level.name.lower(), 0, "")
        start = self._starts[alert.kind] = self._as_of_now(self.identify(bare), alert, state)
        return start

    def _end(self, alert: Alert, state: DriverState) -> Event:
        return self._as_of_now(
            self._starts.pop(alert.kind).ended(state.timestamp - alert.since), alert, state
        )

    def _as_of_now(self, event: Event, alert: Alert, state: DriverState) -> Event:
        return replace(
            event,
            timestamp=round(state.timestamp, 3),
            reason=alert.reason,
            cause=alert.cause,
            speed_kmh=state.speed_kmh,
            utc=datetime.now(timezone.utc) if self._live else None,
            position=self._position,
        )


def _checked(position: Sequence[float]) -> Position | None:
    try:
        latitude, longitude = position
    except (TypeError, ValueError) as error:
        raise InputError(f"position must be (latitude, longitude), not {position!r}") from error
    if latitude != latitude or longitude != longitude:  # a receiver without a fix
        return None
    return Position(
        checks.number(latitude, "latitude", -90, 90), checks.number(longitude, "longitude", -180, 180)
    )


def open_event_log(path: Path, bounded: bool = False) -> Callable[..., None]:
    """Gives a function that appends its events, and returns once they are on the disk.

    The file is opened each time, so it may be moved away, or be made only when the disk has room again.
    What could not be written goes with the next call. A `bounded` file becomes `NAME.1` when it is full,
    in place of the last.
    """
    if path.exists() and not path.is_file():
        raise OutputError(f"cannot write {path}: it is not a plain file")
    try:
        with despite_full_disk():
            path.open("ab").close()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    target = path.resolve()
    unwritten: deque[Event] = deque(maxlen=MAX_UNWRITTEN)

    def write(event: Event) -> None:
        if bounded and target.exists() and target.stat().st_size >= MAX_LOG_BYTES:
            target.replace(f"{target}.1")
        with target.open("a+b", buffering=0) as file:
            # A power cut or a full disk may have left half a line.
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            line = (b"" if file.read(1) in (b"", b"\n") else b"\n") + event.to_json() + b"\n"
            if file.write(line) != len(line):
                raise OutputError(f"cannot write {path}: the disk is full")
            os.fsync(file.fileno())

    def append(*events: Event) -> None:
        unwritten.extend(events)
        try:
            while unwritten:
                write(unwritten[0])
                unwritten.popleft()
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from error

    return append


def missing_ends(path: Path) -> list[Event]:
    """An end for each alert that a live run left open in this log, as of the last event of its trip."""
    starts: dict[str | None, Event] = {}
    last_seen: dict[str | None, float] = {}
    for event in itertools.chain(_events_in(Path(f"{path.resolve()}.1")), _events_in(path)):
        last_seen[event.trip] = event.timestamp
        if event.event == "end":
            starts.pop(event.start_id, None)
        elif event.id and event.utc:
            starts[event.id] = event
    return [start.ended(max(last_seen[start.trip] - start.timestamp, 0), True) for start in starts.values()]


def _events_in(path: Path) -> Iterator[Event]:
    decoder = msgspec.json.Decoder(Event)
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError, msgspec.DecodeError):  # half a line, or not one of ours
                yield decoder.decode(line)
