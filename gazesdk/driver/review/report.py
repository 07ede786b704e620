"""One page about a trip. It shows a picture of the driver only if evidence was kept."""

import os
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from gazesdk.driver.events import Event
from gazesdk.driver.footage import BEFORE_SECONDS
from gazesdk.driver.footage.folder import frames_path
from gazesdk.driver.history import History, Range
from gazesdk.driver.review.pages import render
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause, Status

WIDTH, HEIGHT = 900, 100  # of each chart, which the page stretches
TICK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
MAX_TICKS = 6  # fit on a phone
WORDS = {
    Status.UNSEEN: "Not seen",
    Cause.NO_CAMERA: "No picture",
    Cause.CAMERA_BLOCKED: "Lens covered or dark",
    Cause.AMBIGUOUS_DRIVER: "Two possible drivers",
    Cause.LIFELESS_FACE: "A face that never moves",
}


class Chart(NamedTuple):
    title: str
    note: str
    labels: list[tuple[float, str]]  # heights, and what is written at them
    limit: float | None  # the height of a dashed line
    line: str  # SVG paths: each slice's mean, and its range
    band: str


class Span(NamedTuple):
    kind: AlertKind
    start: float
    seconds: float
    reason: str
    utc: str
    still: str | None  # addresses, from the page
    clip: str | None


class EvidencePlace(NamedTuple):
    folder: Path
    page_folder: Path  # where the page will be opened

    def address(self, name: str | None) -> str | None:
        """None for a file that failed, or that the quota has removed."""
        if name is None or not ((path := self.folder / name).exists() or frames_path(path).exists()):
            return None
        return quote(os.fsencode(os.path.relpath(path.resolve(), self.page_folder.resolve())))


def render_report(
    history: History, title: str, vehicle: str, settings: Settings, evidence: EvidencePlace | None = None
) -> str:
    seconds = max(history.seconds, 1e-3)
    step = next((step for step in TICK_STEPS if seconds / step <= MAX_TICKS), seconds / MAX_TICKS)
    spans = _spans(history, evidence)
    tables: dict[str, dict[Any, float]] = {
        "What the driver did": history.status_seconds,
        "Why the driver was not watched": history.unwatched_seconds,
        "Time per zone": history.zone_seconds,
    }
    return render(
        "report.html",
        title=title,
        vehicle=vehicle,
        history=history,
        seconds=seconds,
        width=WIDTH,
        height=HEIGHT,
        ticks=[index * step for index in range(int(seconds / step) + 1)],
        charts=_charts(history, settings, seconds),
        strips={name: _strip(history, name, seconds) for name in ("shut", "unseen")},
        spans=spans,
        kinds=[kind for kind in AlertKind if history.alert_counts[kind]],
        has_evidence=evidence is not None,
        tables={
            heading: sorted(
                ((time, WORDS.get(key, key.words), key) for key, time in table.items() if time), reverse=True
            )
            for heading, table in tables.items()
        },
    )


def _spans(history: History, evidence: EvidencePlace | None) -> list[Span]:
    origin = history.first.timestamp if history.first else 0.0
    ends = {event.start_id: event for event in history.events if event.event == "end"}
    clip_origins: dict[str | None, float] = {}

    def span(start: Event) -> Span:
        end = ends.get(start.id, start)
        still, clip = (evidence and evidence.address(name) for name in (start.still, start.clip))
        began = clip_origins.setdefault(start.clip, max(start.timestamp - BEFORE_SECONDS, origin))
        # An alert that shares a clip opens it at its own lead-in.
        if clip and (offset := start.timestamp - BEFORE_SECONDS - began) >= 1:
            clip += f"#t={offset:.1f}"
        utc = f"{start.utc:%Y-%m-%d %H:%M:%S} UTC" if start.utc else ""
        reason = start.reason if end.reason == start.reason else f"{start.reason}; then {end.reason}"
        return Span(
            start.kind, max(start.timestamp - origin, 0), end.duration or 0.0, reason, utc, still, clip
        )

    return [span(event) for event in history.events if event.event == "start"]


def _strip(history: History, name: str, seconds: float) -> str:
    """An SVG path. Each slice is as high as the share of its frames in which the flag was set."""
    width, slices = WIDTH * history.slice_seconds / seconds, history.series[name]
    starts = [0, *(index + 1 for index in slices)]  # a frame stands for the time since the one before
    return "".join(
        f"M{start * width:.1f} 1H{(index + 1) * width:.1f}"
        f"v{-values.total / values.count:.2f}H{start * width:.1f}z"
        for start, (index, values) in zip(starts, slices.items(), strict=False)
        if values.total
    )


def _charts(history: History, settings: Settings, seconds: float) -> list[Chart]:
    eyes = settings.eyes
    top = max(2 * eyes.drowsy_perclos, history.peak_perclos or 0.0)
    perclos_note = f"share of the last {eyes.perclos_window:g} s with the eyes shut"
    table = (
        ("openness", "Eye openness", "against this driver's own level", (0, 0.5, 1), "{:.0%}", eyes.shut),
        ("perclos", "PERCLOS", perclos_note, (0, top / 2, top), "{:.0%}", eyes.drowsy_perclos),
        (
            "yaw",
            "Gaze, sideways",
            "from the road ahead; up is the passenger's side",
            (-90, 0, 90),
            "{}°",
            None,
        ),
        ("pitch", "Gaze, up and down", "from the road ahead", (-60, -30, 0, 30), "{}°", None),
    )
    charts = []
    for name, title, note, marks, form, limit in table:
        scale = _Scale(marks[0], marks[-1])
        labels = [(scale.y(mark), form.format(mark)) for mark in marks]
        line, band = _paths(history, history.series[name], scale, WIDTH * history.slice_seconds / seconds)
        charts.append(Chart(title, note, labels, None if limit is None else scale.y(limit), line, band))
    return charts


class _Scale(NamedTuple):
    low: float
    high: float

    def y(self, value: float) -> float:
        return round(HEIGHT * min(max((self.high - value) / (self.high - self.low), 0), 1), 1)


def _paths(history: History, slices: dict[int, Range], scale: _Scale, slice_width: float) -> tuple[str, str]:
    """The line breaks where nothing was measured."""
    line, band, last = [], [], None
    for index, values in slices.items():
        x = f"{min((index + 0.5) * slice_width, WIDTH):.1f}"
        joined = last is not None and (index - last - 1) * history.slice_seconds <= history.gap
        line.append(
            f"{'L' if joined else 'M'}{x} {scale.y(values.total / values.count)}{'' if joined else 'h0'}"
        )
        if values.count > 1:
            band.append(f"M{x} {scale.y(values.low)}V{scale.y(values.high)}")
        last = index
    return "".join(line), "".join(band)
