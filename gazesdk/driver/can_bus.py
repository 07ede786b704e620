"""Speed and ignition from the vehicle's CAN bus. It only listens, and needs the `can` extra."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from gazesdk.driver.settings import Can
from gazesdk.errors import InputError, SourceError

try:
    import can
    import cantools
    from cantools.database.can import Database, Message, Signal
except ImportError as error:
    raise SourceError("CAN needs the `can` extra: pip install python-can cantools") from error

# J1939's "Cruise Control/Vehicle Speed" (PGN 65265), with its wheel-based speed (SPN 84).
J1939_DBC = """VERSION ""
BO_ 2566844926 CCVS: 8 Vector__XXX
 SG_ Speed : 8|16@1+ (0.00390625,0) [0|250.996] "km/h" Vector__XXX
"""
PGN_MASK, EXTENDED_MASK = 0x03FFFF00, 0x1FFFFFFF
KMH_PER_UNIT = {"km/h": 1.0, "kph": 1.0, "kmh": 1.0, "kmph": 1.0, "mph": 1.609344, "m/s": 3.6}
POLL_SECONDS = 0.1


class _Reading(NamedTuple):
    value: float | None
    sender: int
    time: float


class _Watched:
    """The latest value of one signal."""

    def __init__(self, database: Database, name: str, j1939: bool) -> None:
        found = [
            (message, signal)
            for message in database.messages
            for signal in message.signals
            if name.lower() in (signal.name.lower(), f"{message.name}.{signal.name}".lower())
        ]
        if len(found) != 1:
            choices = ", ".join(f"{message.name}.{signal.name}" for message, signal in found)
            raise InputError(f"{name} may be {choices}" if found else f"the DBC file has no signal {name}")
        self.message: Message = found[0][0]
        self.signal: Signal = found[0][1]
        self._j1939 = j1939 or self.message.protocol == "j1939"
        # In J1939 the priority and the sender's address vary from vehicle to vehicle.
        self.mask = PGN_MASK if self._j1939 else EXTENDED_MASK
        self._reading = _Reading(None, -1, -math.inf)

    def value(self, stale: float) -> float | None:
        value, _, then = self._reading
        return value if time.monotonic() - then <= stale else None

    def take(self, frame: can.Message) -> None:
        same_id = not (frame.arbitration_id ^ self.message.frame_id) & self.mask
        if not same_id or frame.is_extended_id != self.message.is_extended_frame:
            return
        try:
            signals = self.message.decode_simple(bytes(frame.data), decode_choices=False, scaling=False)
        except cantools.database.DecodeError:
            return
        raw = signals.get(self.signal.name)
        if isinstance(raw, int | float):
            value = self._physical(raw)
            # Several units send one J1939 message, and those without the sensor say "not available".
            if value is not None or frame.arbitration_id == self._reading.sender:
                self._reading = _Reading(value, frame.arbitration_id, time.monotonic())

    def _physical(self, raw: float) -> float | None:
        signal = self.signal
        reserved_from = 0xFB << (signal.length - 8) if signal.length >= 8 else max(2**signal.length - 2, 2)
        value = raw * signal.scale + signal.offset
        slack = abs(signal.scale) / 2
        too_low = signal.minimum is not None and value < signal.minimum - slack
        too_high = signal.maximum is not None and value > signal.maximum + slack
        unknown = too_low or too_high or not math.isfinite(value) or (self._j1939 and raw >= reserved_from)
        return None if unknown else value


class CanListener:
    """Reads on its own thread. A value is None when it is stale, out of range or "not available"."""

    def __init__(self, settings: Can) -> None:
        self._stale = settings.stale
        database = _load(settings.dbc)
        self._speed = _Watched(database, settings.speed or "Speed", j1939=settings.dbc is None)
        self._ignition = _Watched(database, settings.ignition, j1939=False) if settings.ignition else None
        unit = (self._speed.signal.unit or "").lower()
        if unit not in KMH_PER_UNIT:
            raise InputError(f"the unit of {settings.speed} must be km/h, mph or m/s, not {unit!r}")
        self._to_kmh = KMH_PER_UNIT[unit]
        watched = [self._speed, *filter(None, [self._ignition])]
        bus = _open(settings, watched)
        self._closed = threading.Event()
        self._listener = threading.Thread(
            target=self._listen, args=[bus, [each.take for each in watched]], name="gazesdk-can", daemon=True
        )
        self._listener.start()

    def __enter__(self) -> "CanListener":
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._listener.join()

    @property
    def speed_kmh(self) -> float | None:
        speed = self._speed.value(self._stale)
        return None if speed is None else speed * self._to_kmh

    @property
    def ignition(self) -> bool | None:
        value = self._ignition.value(self._stale) if self._ignition else None
        return None if value is None else value != 0

    def _listen(self, bus: can.BusABC, takers: list[Callable[[can.Message], None]]) -> None:
        with bus:
            while not self._closed.is_set():
                try:
                    frame = bus.recv(POLL_SECONDS)
                except can.CanError:  # the link is down; the values go stale until it is up again
                    self._closed.wait(POLL_SECONDS)
                    continue
                if frame is not None and not (frame.is_error_frame or frame.is_remote_frame):
                    for take in takers:
                        take(frame)


def _load(dbc: str | None) -> Database:
    database = Database(strict=False)
    try:
        # DBC files are in Windows' encoding or in UTF-8; only their ASCII parts are used.
        database.add_dbc_string(Path(dbc).read_text("utf-8-sig", "replace") if dbc else J1939_DBC)
    except OSError as error:
        raise InputError(f"cannot read {dbc}: {error.strerror}") from error
    except Exception as error:  # its parser raises many kinds
        raise InputError(f"{dbc} is not a DBC file: {str(error).splitlines()[0][:200]}") from error
    return database


def _open(settings: Can, watched: list[_Watched]) -> can.BusABC:
    filters: list[can.typechecking.CanFilter] = [
        {"can_id": each.message.frame_id, "can_mask": each.mask, "extended": each.message.is_extended_frame}
        for each in watched
    ]
    options: dict[str, Any] = {"bitrate": settings.bitrate} if settings.bitrate else {}
    try:
        return can.Bus(
            settings.channel, settings.interface, ignore_config=True, can_filters=filters, **options
        )
    except (can.CanError, OSError, ValueError, ImportError, NotImplementedError) as error:
        raise SourceError(
            f"cannot open CAN channel {settings.channel} ({settings.interface}): {error}"
        ) from error
