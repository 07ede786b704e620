"""The start and the end of each alert, and the file that they are appended to."""

import os
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

import msgspec

from gazesdk.driver.state import Alert, AlertKind, DriverState
from gazesdk.errors import OutputError
from gazesdk.files import despite_full_disk

EVENT_VERSION = 1
MAX_LOG_BYTES = 16 * 2**20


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

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class Events:
    """Tells what changed from one state to the next."""

    def __init__(self, live: bool = False) -> None:
        self._live = live
        self._last: DriverState | None = None

    def update(self, state: DriverState) -> list[Event]:
        before, self._last = self._last.alerts if self._last else (), state
        if state.alerts == before:
            return []
        were, are = ({alert.kind for alert in alerts} for alerts in (before, state.alerts))
        ended = [self._event("end", alert, state) for alert in before if alert.kind not in are]
        return ended + [
            self._event("start", alert, state) for alert in state.alerts if alert.kind not in were
        ]

    def finish(self) -> list[Event]:
        """Ends the alerts that are still up."""
        return self.update(msgspec.structs.replace(self._last, alerts=())) if self._last else []

    def _event(self, event: Literal["start", "end"], alert: Alert, state: DriverState) -> Event:
        return Event(
            EVENT_VERSION,
            event,
            alert.kind,
            alert.level.name.lower(),
            round(state.timestamp, 3),
            alert.reason,
            round(state.timestamp - alert.since, 3) if event == "end" else None,
            state.speed_kmh,
            datetime.now(timezone.utc) if self._live else None,
        )


def open_event_log(path: Path, bounded: bool = False) -> Callable[[Event], None]:
    """Gives a function that appends one event, and returns once it is on the disk.

    The file is opened for each event, so it may be moved away, or be made only when the disk has room again.
    A `bounded` one becomes `NAME.1` when it is full, in place of the last.
    """
    if path.exists() and not path.is_file():
        raise OutputError(f"cannot write {path}: it is not a plain file")
    try:
        with despite_full_disk():
            path.open("ab").close()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    target = path.resolve()

    def append(event: Event) -> None:
        try:
            if bounded and target.exists() and target.stat().st_size >= MAX_LOG_BYTES:
                target.replace(f"{target}.1")
            with target.open("a+b", buffering=0) as file:
                # A power cut or a full disk may have left half a line.
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                line = (b"" if file.read(1) in (b"", b"\n") else b"\n") + event.to_json() + b"\n"
                if file.write(line) != len(line):
                    raise OutputError(f"cannot write {path}: the disk is full")
                os.fsync(file.fileno())
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from error

    return append
