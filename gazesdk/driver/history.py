"""What the report needs of a trip, in memory that does not grow with its frames."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from gazesdk.driver.events import Event
from gazesdk.driver.state import AlertKind, Cause, DriverState, Status, Zone

MAX_SLICES = 900  # about one for each pixel of the timeline
FIRST_SLICE_SECONDS = 1 / 64
SERIES = ("openness", "perclos", "yaw", "pitch", "shut", "unseen")  # the last two are 0 or 1


@dataclass(slots=True)
class Range:
    low: float
    high: float
    total: float
    count: int

    def add(self, value: float) -> None:
        if value < self.low:
            self.low = value
        elif value > self.high:
            self.high = value
        self.total += value
        self.count += 1

    def absorb(self, other: "Range") -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total, self.count = self.total + other.total, self.count + other.count


class History:
    """Each series is cut into slices of time, which merge in pairs whenever there are too many."""

    def __init__(self, gap: float, keep_events: bool = True) -> None:
        self.gap, self._keep_events = gap, keep_events
        self.first: DriverState | None = None
        self.last: DriverState | None = None
        self.slice_seconds = FIRST_SLICE_SECONDS
        self.series: dict[str, dict[int, Range]] = {name: {} for name in SERIES}
        self.zone_seconds: dict[Zone, float] = defaultdict(float)
        self.status_seconds: dict[Status, float] = defaultdict(float)
        self.unwatched_seconds: dict[Cause, float] = defaultdict(float)
        self.alert_counts: Counter[AlertKind] = Counter()
        self.events: list[Event] = []
        self.peak_perclos: float | None = None

    @property
    def seconds(self) -> float:
        return self.last.timestamp - self.first.timestamp if self.first and self.last else 0.0

    @property
    def watched_seconds(self) -> float:
        return max(self.seconds - sum(self.unwatched_seconds.values()), 0.0)

    def note(self, event: Event) -> None:
        if event.event == "start":
            self.alert_counts[event.kind] += 1
        if self._keep_events:
            self.events.append(event)

    def add(self, state: DriverState) -> None:
        step = state.timestamp - self.last.timestamp if self.last else 0.0
        self.first, self.last = self.first or state, state
        zone, status, cause = state.zone, state.status, state.problem_cause
        if step > self.gap:
            zone, status, cause = None, Status.UNSEEN, Cause.NO_CAMERA
        self.status_seconds[status] += step
        if zone:
            self.zone_seconds[zone] += step
        if cause:
            self.unwatched_seconds[cause] += step
        if state.perclos is not None:
            self.peak_perclos = max(state.perclos, self.peak_perclos or 0.0)
        while self.seconds >= MAX_SLICES * self.slice_seconds:
            self._halve()
        index = int(self.seconds / self.slice_seconds)
        flags = status is Status.EYES_SHUT, status is Status.UNSEEN
        values = state.openness, state.perclos, *(state.gaze or (None, None)), *flags
        for slices, value in zip(self.series.values(), values, strict=True):
            if value is None:
                continue
            if known := slices.get(index):
                known.add(value)
            else:
                slices[index] = Range(value, value, value, 1)

    def _halve(self) -> None:
        self.slice_seconds *= 2
        for name, slices in self.series.items():
            merged = self.series[name] = {}
            for index, values in slices.items():
                if merged.setdefault(index // 2, values) is not values:
                    merged[index // 2].absorb(values)
