"""The page that lists a batch's trips and vehicles, and the summary of each trip that it is made from."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote

import msgspec

from gazesdk.driver.history import History
from gazesdk.driver.review.pages import readable, render
from gazesdk.driver.state import AlertKind, Level
from gazesdk.errors import InputError
from gazesdk.files import SMALL_FILE_MB, atomic_path, read_text
from gazesdk.versioned import decode_versioned

SUMMARY_VERSION = 1
INDEX_NAME, REPORT_SUFFIX, SUMMARY_SUFFIX = "index.html", ".html", ".trip.json"

Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Summary(msgspec.Struct, frozen=True):
    version: int
    source: str
    vehicle: str
    trip: str
    seconds: Seconds
    watched_seconds: Seconds
    alerts: dict[AlertKind, Annotated[int, msgspec.Meta(ge=0, le=10**12)]]

    @classmethod
    def of(cls, history: History, source: str, vehicle: str, trip: str) -> "Summary":
        seconds = round(history.seconds, 3), round(history.watched_seconds, 3)
        return cls(SUMMARY_VERSION, readable(source), vehicle, trip, *seconds, dict(history.alert_counts))


class Row(NamedTuple):
    """One trip, or the sum of several."""

    name: str
    trips: int
    seconds: float
    watched: float  # a share
    alerts: Counter[AlertKind]
    link: str = ""

    @classmethod
    def of(cls, name: str, trips: list[Summary], link: str = "") -> "Row":
        seconds = sum(trip.seconds for trip in trips)
        watched = sum(trip.watched_seconds for trip in trips) / seconds if seconds else 0.0
        return cls(
            name, len(trips), seconds, watched, sum((Counter(t.alerts) for t in trips), Counter()), link
        )

    def per_hour(self, count: int) -> float:
        return 3600 * count / self.seconds if self.seconds else 0.0

    def at_level(self, level: Level) -> int:
        return sum(count for kind, count in self.alerts.items() if kind.level is level)


def write_index(folder: Path, sources: Iterable[Path], warn: Callable[[str], None]) -> None:
    """Lists every trip in the folder, also those of earlier batches, and each source that has no result."""
    by_vehicle: dict[str, dict[str, Summary]] = defaultdict(dict)  # then by the address of the report
    for path in sorted(folder.glob(f"*{SUMMARY_SUFFIX}")):
        try:
            text = read_text(path, SMALL_FILE_MB)
            trip = decode_versioned(text, Summary, SUMMARY_VERSION, str(path), "trip summary", InputError)
        except InputError as error:
            warn(f"{error}. It is left out of {INDEX_NAME}")
            continue
        by_vehicle[trip.vehicle][
            quote(os.fsencode(path.name.removesuffix(SUMMARY_SUFFIX) + REPORT_SUFFIX))
        ] = trip
    everything = [trip for trips in by_vehicle.values() for trip in trips.values()]
    vehicles = [
        (
            Row.of(vehicle, list(trips.values())),
            [Row.of(Path(trip.source).name, [trip], link) for link, trip in trips.items()],
        )
        for vehicle, trips in by_vehicle.items()
    ]
    # Those that a manager should look at come first.
    vehicles.sort(key=lambda pair: [-pair[0].per_hour(pair[0].at_level(level)) for level in reversed(Level)])
    total = Row.of("All vehicles", everything)
    page = render(
        "index.html",
        total=total,
        critical=total.at_level(Level.CRITICAL),
        vehicles=vehicles,
        kinds=[kind for kind in AlertKind if total.alerts[kind]],
        missing=sorted({readable(str(source)) for source in sources} - {trip.source for trip in everything}),
    )
    with atomic_path(folder / INDEX_NAME) as partial:
        partial.write_text(page, "utf-8")
