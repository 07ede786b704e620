"""Reads one signal from a DBC file. Real files break the format's rules, so no other message is parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazesdk.errors import InputError
from gazesdk.files import TABLE_MB

STANDARD_MASK, EXTENDED_MASK = 0x7FF, 0x1FFFFFFF
MAX_FRAME_BITS = 512  # CAN FD
MAX_MULTIPLEXERS = 8  # nested
_DEFINITION = re.compile(
    r"^[ \t]*(?:BO_[ \t]+(\d{1,10})[ \t]+(\w+)|SG_[ \t]+(\w+)(.*))", re.MULTILINE | re.IGNORECASE
)
_LAYOUT = re.compile(
    r"""(?:m(?P<selected>\d{1,9}))?M?:(?P<start>\d{1,3})\|(?P<length>\d{1,2})@(?P<order>[01])(?P<sign>[+-])
    \((?P<scale>[^,]+),(?P<offset>[^)]+)\)\[(?P<low>[^|]+)\|(?P<high>[^]]+)\]"(?P<unit>[^"]*)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Signal:
    name: str  # as Message.Signal
    frame_id: int
    is_extended: bool
    is_j1939: bool
    start: int
    length: int
    little_endian: bool
    signed: bool
    is_float: bool
    scale: float
    offset: float
    limits: tuple[float, float] | None
    unit: str
    # In a multiplexed message: the signal that selects this one, and the ranges of its values that do.
    selector: "tuple[Signal, tuple[range, ...]] | None" = None

    def raw(self, data: bytes) -> float | None:
        """Before scale and offset. None when the frame does not carry the signal."""
        if self.selector and not any(self.selector[0].raw(data) in span for span in self.selector[1]):
            return None
        # Big-endian signals start at their highest bit, and DBC counts bits from each byte's lowest.
        end = (self.start if self.little_endian else self.start ^ 7) + self.length
        if end > 8 * len(data):
            return None
        whole = int.from_bytes(data, "little" if self.little_endian else "big")
        bits = whole >> (self.start if self.little_endian else 8 * len(data) - end) & ((1 << self.length) - 1)
        if self.is_float:
            return float(np.frombuffer(bits.to_bytes(8, "little"), f"<f{self.length // 8}")[0])
        return bits - (bits >> (self.length - 1) << self.length if self.signed else 0)


class _Line(NamedTuple):
    number: int  # of the message
    message: str
    name: str
    layout: str  # the rest of the line, without spaces


class Database:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self._lines = list(dict.fromkeys(self._signal_lines()))
        if not self._lines:
            raise InputError(f"{name} is not a DBC file: it defines no signal")

    @classmethod
    def load(cls, path: Path) -> "Database":
        try:
            if path.stat().st_size > TABLE_MB * 2**20:
                raise InputError(f"{path} is over {TABLE_MB} MB")
            # DBC files are in Windows' encoding or in UTF-8; only their ASCII parts are used.
            return cls(path.read_text("utf-8-sig", "replace"), str(path))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error

    def signal(self, name: str) -> Signal:
        """By its name, or as Message.Signal. Letter case counts only between two that differ in no more."""
        names = [(line, (line.name, f"{line.message}.{line.name}")) for line in self._lines]
        found = [line for line, known in names if name in known] or [
            line for line, known in names if name.lower() in map(str.lower, known)
        ]
        if not found:
            raise InputError(f"{self._name} has no signal {name}")
        signals = list(dict.fromkeys(self._parsed(line) for line in found))
        if signals[1:]:
            raise InputError(f"{name} may be {', '.join(signal.name for signal in signals)}")
        return signals[0]

    def _signal_lines(self) -> Iterator[_Line]:
        message = None
        for number, message_name, name, rest in _DEFINITION.findall(self._text):
            if number:
                message = int(number), message_name
            elif message:
                yield _Line(*message, name, "".join(rest.split()))

    def _parsed(self, line: _Line, depth: int = 0) -> Signal:
        number, message, name, rest = line
        unreadable = InputError(f"{self._name} has no valid definition of {message}.{name}")
        if not (fields := _LAYOUT.match(rest)) or depth > MAX_MULTIPLEXERS:
            raise unreadable
        try:
            scale, offset, low, high = (float(fields[key]) for key in ("scale", "offset", "low", "high"))
        except ValueError as error:
            raise unreadable from error
        start, length = int(fields["start"]), int(fields["length"])
        is_float = bool(self._statement(rf"SIG_VALTYPE_\s+{number}\s+{name}\s*:?\s*([12])"))
        if not (0 < length <= 64 and start < MAX_FRAME_BITS) or (is_float and length not in (32, 64)):
            raise unreadable
        extended = number > STANDARD_MASK  # by its top bit, which some files leave out
        return Signal(
            name=f"{message}.{name}",
            frame_id=number & EXTENDED_MASK,
            is_extended=extended,
            is_j1939=extended and self._is_j1939(number),
            start=start,
            length=length,
            little_endian=fields["order"] == "1",
            signed=fields["sign"] == "-",
            is_float=is_float,
            scale=scale,
            offset=offset,
            limits=(low, high) if low < high else None,
            unit=fields["unit"],
            selector=self._selector(line, fields["selected"], depth) if fields["selected"] else None,
        )

    def _selector(self, line: _Line, value: str, depth: int) -> tuple[Signal, tuple[range, ...]]:
        """A message's one multiplexer, unless a statement names another and its values."""
        stated = self._statement(rf"SG_MUL_VAL_\s+{line.number}\s+{line.name}\s+([^;]*)")
        spans = re.findall(r"(\d{1,18})\s*-\s*(\d{1,18})", stated) or [(value, value)]
        for other in self._lines:
            selects = [other.name] == stated.split()[:1] if stated else other.layout.startswith("M:")
            if selects and other.number == line.number:
                return self._parsed(other, depth + 1), tuple(range(int(a), int(b) + 1) for a, b in spans)
        raise InputError(f"{self._name} has no multiplexer for {line.message}.{line.name}")

    def _is_j1939(self, number: int) -> bool:
        kinds = re.findall(r'"([^"]*)"', self._statement(r'BA_DEF_\s+BO_\s+"VFrameFormat"\s+ENUM([^;]*)'))
        if index := self._statement(rf'BA_\s+"VFrameFormat"\s+BO_\s+{number}\s+(\d{{1,4}})'):
            return kinds[int(index) :][:1] == ["J1939PG"]
        return bool(self._statement(r'BA_(?:DEF_DEF_)?\s+"(?:VFrameFormat|ProtocolType)"\s+"(J1939)'))

    def _statement(self, pattern: str) -> str:
        found = re.search(rf"^[ \t]*{pattern}", self._text, re.MULTILINE)
        return found[1] if found else ""
