"""One self-contained page about a trip: no script, no picture of the driver, and nothing fetched."""

from datetime import timedelta
from importlib.resources import files
from typing import NamedTuple

import jinja2

from gazesdk.driver.history import History, Range
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind

WIDTH, HEIGHT = 900, 96  # of each chart
TICK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
MAX_TICKS = 10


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


def render_report(history: History, title: str, settings: Settings) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["clock"] = clock
    template = environment.from_string(files("gazesdk.driver").joinpath("report.html").read_text("utf-8"))
    seconds = max(history.seconds, 1e-3)
    step = next((step for step in TICK_STEPS if seconds / step <= MAX_TICKS), seconds / MAX_TICKS)
    spans = _spans(history)
    return template.render(
        title=title.encode(errors="replace").decode(),
        history=history,
        seconds=seconds,
        width=WIDTH,
        height=HEIGHT,
        ticks=[index * step for index in range(int(seconds / step) + 1)],
        charts=_charts(history, settings, seconds),
        spans=spans,
        kinds=[kind for kind in AlertKind if any(span.kind is kind for span in spans)],
        zones=sorted((pair for pair in history.zone_seconds.items() if pair[1]), key=lambda pair: -pair[1]),
    )


def clock(seconds: float, digits: int = 0) -> str:
    """As 4:05 or 1:04:05, with `digits` decimals."""
    minutes, rest = divmod(round(seconds, digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    return (
        f"{hours}:{minutes:02}" if hours else str(minutes)
    ) + f":{rest:0{2 + digits + bool(digits)}.{digits}f}"


def _spans(history: History) -> list[Span]:
    spans, origin = [], history.first.timestamp if history.first else 0.0
    for event in history.ended:
        seconds = event.duration or 0.0
        utc = f"{event.utc - timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}" if event.utc else ""
        spans.append(Span(event.kind, max(event.timestamp - seconds - origin, 0), seconds, event.reason, utc))
    return sorted(spans, key=lambda span: span.start)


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
