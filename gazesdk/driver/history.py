"""What the report needs of a trip, in memory that does not grow with its frames."""

from collections import Counter
from dataclasses import dataclass

from gazesdk.driver.events import Event
from gazesdk.driver.state import DriverState, Zone

MAX_SLICES = 900  # about one for each pixel of the timeline
FIRST_SLICE_SECONDS = 1 / 64
SERIES = ("openness", "perclos", "yaw", "pitch")


@dataclass(slots=True)
class Range:
    low: float
    high: float
    total: float
    count: int

    def absorb(self, other: "Range") -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total, self.count = self.total + other.total, self.count + other.count


class History:
    """Each series is cut into slices of time, which merge in pairs whenever there are too many."""

    def __init__(self, gap: float) -> None:
        self.gap = gap
        self.first: DriverState | None = None
        self.last: DriverState | None = None
        self.slice_seconds = FIRST_SLICE_SECONDS
        self.series: dict[str, dict[int, Range]] = {name: {} for name in SERIES}
        self.zone_seconds: dict[Zone | None, float] = {}
        self.ended: list[Event] = []
        self.peak_perclos: float | None = None

    @property
    def seconds(self) -> float:
        return self.last.timestamp - self.first.timestamp if self.first and self.last else 0.0

    @property
    def alert_counts(self) -> Counter[str]:
        return Counter(event.kind for event in self.ended)

    def note(self, event: Event) -> None:
        if event.event == "end":
            self.ended.append(event)

    def add(self, state: DriverState) -> None:
        step = state.timestamp - self.last.timestamp if self.last else 0.0
        self.first, self.last = self.first or state, state
        zone = state.zone if step <= self.gap else None
        self.zone_seconds[zone] = self.zone_seconds.get(zone, 0.0) + step
        if state.perclos is not None:
            self.peak_perclos = max(state.perclos, self.peak_perclos or 0.0)
        while self.seconds >= MAX_SLICES * self.slice_seconds:
            self._halve()
        index = int(self.seconds / self.slice_seconds)
        values = state.openness, state.perclos, *(state.gaze or (None, None))
        for name, value in zip(SERIES, values, strict=True):
            if value is not None:
                _absorb(self.series[name], index, Range(value, value, value, 1))

    def _halve(self) -> None:
        self.slice_seconds *= 2
        for name, slices in self.series.items():
            self.series[name] = {}
            for index, values in slices.items():
                _absorb(self.series[name], index // 2, values)


def _absorb(slices: dict[int, Range], index: int, values: Range) -> None:
    if slices.setdefault(index, values) is not values:
        slices[index].absorb(values)
