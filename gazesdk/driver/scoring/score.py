"""Matches the alerts that were raised with those that were due."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from statistics import mean
from typing import Any, NamedTuple

from gazesdk.driver.scoring.due import TOLERANCE, Expected
from gazesdk.driver.state import AlertKind, Cause

VERSION = 1
# These tell of the recording, and not of the driver. They lower the share watched.
RECORDING_FAULTS = frozenset({Cause.NO_CAMERA, Cause.LOW_FRAME_RATE, Cause.BAD_CLOCK})


class Raised(NamedTuple):
    start: float
    end: float
    kind: AlertKind
    cause: Cause | None


class Score:
    def __init__(self) -> None:
        self._recordings = 0
        self._seconds = self._watched = 0.0
        self._delays: dict[AlertKind, list[float]] = {kind: [] for kind in AlertKind}
        self._misses: list[dict[str, Any]] = []
        self._false: list[dict[str, Any]] = []

    def add(
        self,
        name: str,
        expected: Iterable[Expected],
        raised: Sequence[Raised],
        seconds: float,
        watched: float,
    ) -> None:
        """One recording."""
        self._recordings += 1
        self._seconds, self._watched = self._seconds + seconds, self._watched + watched
        in_order = sorted(expected, key=lambda each: each.label.start)
        misses, false = [], []
        for kind in AlertKind:
            alerts = sorted(alert for alert in raised if alert.kind is kind)
            fair = [each for each in in_order if each.kind is kind]
            misses += self._catch(name, fair, alerts)
            false += _unfair(name, fair, alerts)
        self._misses += sorted(misses, key=lambda miss: miss["time"])
        self._false += sorted(false, key=lambda alert: alert["time"])

    def _catch(self, name: str, expected: list[Expected], alerts: list[Raised]) -> list[dict[str, Any]]:
        """Notes the delay of each that was due, and gives the misses."""
        ends, misses = [alert.end for alert in alerts], []
        for kind, label, due in expected:
            if due is None:
                continue
            index = bisect_left(ends, due - TOLERANCE)
            if index < len(alerts) and alerts[index].start <= label.end + TOLERANCE:
                was_up = alerts[index].start < label.start - TOLERANCE
                self._delays[kind].append(0.0 if was_up else alerts[index].start - due)
            else:
                misses.append({"file": name, "kind": kind.value, "time": round(due, 3), "event": label.event})
        return misses

    def to_dict(self) -> dict[str, Any]:
        """A share or a delay is None when there is nothing to take it from."""
        hours = self._seconds / 3600
        totals = self._counts(list(AlertKind), hours)
        kinds = {kind.value: self._counts([kind], hours) for kind in AlertKind}
        return {
            "version": VERSION,
            "recordings": self._recordings,
            "hours": hours,
            "watched": self._watched / self._seconds if self._seconds else None,
            **totals,
            "kinds": {kind: row for kind, row in kinds.items() if row["due"] or row["false_alerts"]},
            "misses": self._misses,
            "false": self._false,
        }

    def _counts(self, kinds: list[AlertKind], hours: float) -> dict[str, Any]:
        delays = [delay for kind in kinds for delay in self._delays[kind]]
        due = len(delays) + sum(miss["kind"] in kinds for miss in self._misses)
        false = sum(alert["kind"] in kinds for alert in self._false)
        return {
            "due": due,
            "caught": len(delays),
            "recall": len(delays) / due if due else None,
            "mean_delay": round(mean(delays), 3) if delays else None,
            "worst_delay": round(max(delays), 3) if delays else None,
            "false_alerts": false,
            "false_alerts_per_hour": false / hours if hours else None,
        }


def _unfair(name: str, fair: list[Expected], alerts: list[Raised]) -> list[dict[str, Any]]:
    starts = [each.label.start for each in fair]
    latest_ends = [-float("inf"), *accumulate((each.label.end for each in fair), max)]
    return [
        {"file": name, "kind": alert.kind.value, "time": round(alert.start, 3), "cause": alert.cause}
        for alert in alerts
        if alert.cause not in RECORDING_FAULTS
        and alert.start > latest_ends[bisect_right(starts, alert.start + TOLERANCE)] + TOLERANCE
    ]
