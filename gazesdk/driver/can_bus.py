"""Speed and ignition from the vehicle's CAN bus. It only listens, and needs the `can` extra."""

import math
import re
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from gazesdk.driver.dbc import EXTENDED_MASK, Database, Signal
from gazesdk.driver.settings import Can
from gazesdk.errors import InputError, SourceError

try:
    import can
except ImportError as error:
    raise SourceError("CAN needs the `can` extra: pip install python-can") from error

# J1939's "Cruise Control/Vehicle Speed" (PGN 65265), with its wheel-based speed (SPN 84).
J1939_DBC = """BO_ 2566844926 CCVS: 8 Vector__XXX
 SG_ Speed : 8|16@1+ (0.00390625,0) [0|250.996] "km/h" Vector__XXX
BA_ "ProtocolType" "J1939";
"""
PGN_MASK, SENDER_MASK = 0x03FFFF00, 0xFF
# Each unit's spellings in DBC files, in lower case with no spaces, and its size in km/h.
UNITS = (
    (r"k(ilo)?m(et(er|re)s?)?(/|\^|p|per)?h(r|our)?|kph", 1.0),
    (r"mi?(les?)?(/|p|per)h(r|our)?", 1.609344),
    (r"m(et(er|re)s?)?(/|p|per)s(ec(ond?)?)?", 3.6),
)
MIN_KMH, MAX_KMH = -50.0, 400.0  # in reverse, and forward; past these a value can only mean "not available"
MIN_STATED_KMH = 100.0  # a DBC range that ends below this is a tool's placeholder, such as [0|1]
POLL_SECONDS = 0.1


class _Reading(NamedTuple):
    value: float | None
    time: float


class _Watched:
    """The latest value of one signal, from each unit that sends it."""

    def __init__(self, signal: Signal, sender: int | None = None) -> None:
        if sender is not None and not signal.is_extended:
            raise InputError(f"sender is a J1939 address, and {signal.name} is in no J1939 message")
        self.signal = signal
        # In J1939 the priority and the sender's address vary from vehicle to vehicle.
        self.frame_id, self.mask = signal.frame_id, PGN_MASK if signal.is_j1939 else EXTENDED_MASK
        if sender is not None:
            self.frame_id, self.mask = signal.frame_id & PGN_MASK | sender, PGN_MASK | SENDER_MASK
        self._readings: dict[int, _Reading] = {}

    def fresh(self, stale: float) -> list[float]:
        oldest = time.monotonic() - stale
        return [
            value for value, then in self._readings.copy().values() if value is not None and then >= oldest
        ]

    def take(self, frame: can.Message) -> None:
        if (
            frame.arbitration_id ^ self.frame_id
        ) & self.mask or frame.is_extended_id != self.signal.is_extended:
            return
        if (raw := self.signal.raw(bytes(frame.data))) is not None:
            self._readings[frame.arbitration_id & SENDER_MASK] = _Reading(
                self._physical(raw), time.monotonic()
            )

    def _physical(self, raw: float) -> float | None:
        signal = self.signal
        reserved_from = 0xFB << (signal.length - 8) if signal.length >= 8 else max(2**signal.length - 2, 2)
        value, slack = raw * signal.scale + signal.offset, abs(signal.scale) / 2
        low, high = signal.limits or (-math.inf, math.inf)
        is_known = low - slack <= value <= high + slack and not (signal.is_j1939 and raw >= reserved_from)
        return value if is_known else None


def _in_kmh(signal: Signal, named_unit: str | None) -> Signal:
    unit = "".join((named_unit or signal.unit).lower().split()).removeprefix("unit_")
    size = next((size for spellings, size in UNITS if re.fullmatch(spellings, unit)), None)
    if size is None and named_unit:
        raise InputError(f"unit must be km/h, mph or m/s, not {named_unit!r}")
    if size is None:
        raise InputError(
            f"the unit of {signal.name} must be km/h, mph or m/s, not {signal.unit!r}: "
            'name it under [can], as in unit = "km/h"'
        )
    low, high = (size * limit for limit in signal.limits or (0, 0))
    limits = (max(low, MIN_KMH), min(high, MAX_KMH)) if high >= MIN_STATED_KMH else (MIN_KMH, MAX_KMH)
    return replace(signal, scale=signal.scale * size, offset=signal.offset * size, limits=limits, unit="km/h")


class CanListener:
    """Reads on its own thread. A value is None when it is stale, out of range or "not available"."""

    def __init__(self, settings: Can) -> None:
        self._stale = settings.stale
        database = Database.load(Path(settings.dbc)) if settings.dbc else Database(J1939_DBC, "J1939")
        speed = _in_kmh(database.signal(settings.speed or "Speed"), settings.unit)
        self._speed = _Watched(speed, settings.sender)
        self._ignition = _Watched(database.signal(settings.ignition)) if settings.ignition else None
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
        """The highest of several senders': one without a sensor may say 0, which would silence the alerts."""
        return max(map(abs, self._speed.fresh(self._stale)), default=None)

    @property
    def ignition(self) -> bool | None:
        values = self._ignition.fresh(self._stale) if self._ignition else []
        return any(values) if values else None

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


def _open(settings: Can, watched: list[_Watched]) -> can.BusABC:
    filters: list[can.typechecking.CanFilter] = [
        {"can_id": each.frame_id, "can_mask": each.mask, "extended": each.signal.is_extended}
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
