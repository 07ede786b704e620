"""Labels say what happened. From them, the settings decide which alerts were due, and which were fair."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from gazesdk.driver.drowsiness import signs_of
from gazesdk.driver.scoring.labels import Label
from gazesdk.driver.settings import Settings
from gazesdk.driver.speed import RecordedSpeed
from gazesdk.driver.state import AlertKind
from gazesdk.driver.timers import EPSILON

TOLERANCE = 0.5  # seconds: of a label's times, and of a length that is near a threshold


class Expected(NamedTuple):
    """An alert of this kind that starts during the label is not false."""

    kind: AlertKind
    label: Label
    due: float | None = None  # when it must be up by; None if it may go either way


def expected_of(labels: list[Label], settings: Settings, speed: RecordedSpeed) -> Iterator[Expected]:
    ignored = [label for label in labels if label.event == "ignore"]
    for each in _by_length(labels, settings), _repeated_glances(labels, settings), _drowsy(labels, settings):
        for expected in each:
            kind, label, due = expected
            if due is not None:
                glance = label.event == "away" and kind is not AlertKind.DEGRADED
                least = max(settings.view.standstill_kmh, settings.distraction.from_kmh * glance)
                slowest = speed.slowest(label.start, due + TOLERANCE)
                if slowest < least or any(skip.start <= due and label.start < skip.end for skip in ignored):
                    due = None
            yield Expected(kind, label, due)


def _by_length(labels: list[Label], settings: Settings) -> Iterator[Expected]:
    eyes, away, unseen = settings.eyes, settings.distraction, settings.timing.unseen
    never, calls = float("inf"), (away.phone_at_face, away.hand_at_ear)
    # For each event: a kind, the length from which it is fair, and the length from which it is due.
    limits: dict[str, list[tuple[AlertKind, float, float]]] = {
        "eyes_closed": [
            (AlertKind.MICROSLEEP, eyes.microsleep, eyes.microsleep),
            (AlertKind.SLEEP, eyes.sleep, eyes.sleep),
            (AlertKind.UNRESPONSIVE, eyes.unresponsive, eyes.unresponsive),
            (AlertKind.DEGRADED, unseen, never),
        ],
        "away": [
            (AlertKind.LONG_DISTRACTION, away.long, away.long),
            (AlertKind.UNRESPONSIVE, away.long + away.unresponsive, away.long + away.unresponsive),
            (AlertKind.LOOKING_DOWN, away.down_fast, never),  # the label does not say where to
            (AlertKind.DEGRADED, unseen, never),
        ],
        "yawn": [(AlertKind.YAWN, settings.yawn.seconds, settings.yawn.seconds)],
        "phone": [(AlertKind.PHONE, min(calls), max(calls))],
        "unseen": [(AlertKind.DEGRADED, 0.0, unseen)],
        "ignore": [(kind, 0.0, never) for kind in AlertKind],
    }
    for label in labels:
        for kind, fair, due in limits[label.event]:
            if label.seconds >= fair - TOLERANCE - EPSILON:
                yield Expected(kind, label, label.start + due if _is_past(label.seconds, due) else None)


def _repeated_glances(labels: list[Label], settings: Settings) -> Iterator[Expected]:
    """It is due only if it would be with every glance at a mirror, and every return a little longer."""
    rules, is_up = settings.distraction, False
    recent: deque[Label] = deque()
    since = 0.0  # the start of the glances with no return between them that may have reset the count
    for label in (label for label in labels if label.event == "away"):
        back = label.start - recent[-1].end if recent else rules.short_reset
        if back >= rules.short_reset - TOLERANCE:
            since, is_up = label.start, False
        while recent and (
            back > rules.short_reset + TOLERANCE or recent[0].end < label.start - rules.short_window
        ):
            recent.popleft()
        recent.append(label)
        if sum(each.seconds for each in recent) < rules.short - TOLERANCE:
            continue
        earliest = max(since, label.end - rules.short_window)
        surely = sum(max(each.seconds - rules.grace, 0.0) for each in recent if each.start >= earliest)
        is_due = not is_up and _is_past(surely, rules.short)
        is_up |= is_due
        due = max(label.end - (surely - rules.short), label.start) if is_due else None
        yield Expected(AlertKind.SHORT_DISTRACTION, label, due)
        yield Expected(AlertKind.PHONE, label)
        if label.seconds >= rules.unresponsive - TOLERANCE:
            yield Expected(AlertKind.UNRESPONSIVE, label)


def _drowsy(labels: list[Label], settings: Settings) -> Iterator[Expected]:
    """Plain blinks add to it and are not labelled, so it is fair from half of its limit."""
    eyes, window, is_up = settings.eyes, settings.drowsiness.window, False
    recent: deque[Label] = deque()
    for label in (label for label in labels if label.event in ("eyes_closed", "yawn")):
        recent.append(label)
        while recent[0].end < label.end - window:
            recent.popleft()
        closures = [each for each in recent if each.event == "eyes_closed"]
        yawns = [each.seconds for each in recent if each.event == "yawn"]
        shut = sum(each.seconds for each in closures if each.end > label.end - eyes.perclos_window)
        blinks = sum(each.seconds for each in closures if each.seconds < eyes.microsleep)
        sleeps = sum(each.seconds >= eyes.microsleep - TOLERANCE for each in closures)
        if signs_of(settings, shut / eyes.perclos_window, blinks, sleeps, len(yawns))[0] < 0.5:
            is_up = False
            continue
        sleeps = sum(_is_past(each.seconds, eyes.microsleep) for each in closures)
        surely, _ = signs_of(
            settings, 0, 0, sleeps, sum(_is_past(yawn, settings.yawn.seconds) for yawn in yawns)
        )
        is_due = not is_up and surely >= 1 - EPSILON
        is_up |= is_due
        yield Expected(AlertKind.DROWSY, label._replace(end=label.end + eyes.perclos_window))
        if is_due:  # a closure counts once the eyes have opened
            due = label.end if label.event == "eyes_closed" else label.start + settings.yawn.seconds
            yield Expected(AlertKind.DROWSY, label._replace(end=label.end + TOLERANCE), due)


def _is_past(seconds: float, limit: float) -> bool:
    return seconds > limit + TOLERANCE + EPSILON
