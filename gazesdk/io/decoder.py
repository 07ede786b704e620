"""Decodes one video file with PyAV. No other module imports that, since its wheels are under the GPL."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.errors import SourceError
from gazesdk.io.concatenated import next_by_mark, next_by_sizes
from gazesdk.io.pixels import bit_depth, eight_bits, square_size

try:
    import av
    import av.filter
except ImportError as error:
    raise SourceError(f"reading a video file needs PyAV: pip install av ({error})") from error

END_SLACK_SECONDS = 0.5  # between a file's stated length and the end of its last packet
NO_TIMESTAMPS, CLOCK_MAY_JUMP = 0x80, 0x200  # FFmpeg's AVFMT_NOTIMESTAMPS and AVFMT_TS_DISCONT
TURNS = ((), (("transpose", "cclock"),), (("hflip", None), ("vflip", None)), (("transpose", "clock"),))
# Before 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise. 19 has no such option.
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class Decoded(NamedTuple):
    image: Pixels
    stamp: float | None  # seconds on the file's own clock


class _Layout(NamedTuple):
    stored: tuple[int, int, str]  # width, height and pixel format
    color_space: int
    color_range: int
    size: tuple[int, int]  # with square pixels
    quarter_turns: int  # counter-clockwise


class Decoder:
    """Gives BGR frames, upright and with square pixels. It goes on past frames that are `lost`."""

    def __init__(self, path: Path, bits: int | None, pixel_aspect: float | None, start: int = 0) -> None:
        """`start` is the byte at which the video starts."""
        self.path, self._bits, self._pixel_aspect, self._start = path, bits, pixel_aspect, start
        self._given = bits, pixel_aspect
        try:
            self._next_start = next_by_sizes(path, start)
        except OSError as error:
            raise SourceError(f"cannot read {path}: {error.strerror}") from error
        self._container, self._stream = _open(path, start, self._next_start or 0)
        self._stream.codec_context.thread_type = "AUTO"
        self._layout: _Layout | None = None
        self._read_to = 0

        form, stream = self._container.format, self._stream
        self._format = form.name.partition(",")[0]
        self.is_bare = bool(form.flags & NO_TIMESTAMPS) or form.name.endswith("_pipe")
        self.may_jump = bool(form.flags & CLOCK_MAY_JUMP)
        rate = None if self.is_bare else stream.average_rate or stream.guessed_rate
        self.rate = float(rate) if rate else None
        self._seconds = self._stated_seconds()
        self.frame_count = stream.frames or round(self._seconds * (self.rate or 0)) or None
        self.lost, self.broke_off = 0, False
        # A container that states the pixels' shape overrules the codec, whose own may change in mid-file.
        if stream.sample_aspect_ratio not in (None, stream.codec_context.sample_aspect_ratio):
            self._pixel_aspect = pixel_aspect or float(stream.sample_aspect_ratio)

    def __iter__(self) -> Iterator[Decoded]:
        tick = float(self._stream.time_base or 0)
        last_pts, last_dts, pts_faults, dts_faults = -np.inf, -np.inf, 0, 0
        for frame in self._frames():
            # A muxer that knows nothing of B-frames stamps them out of order, and then only dts is right.
            if frame.pts is not None:
                pts_faults, last_pts = pts_faults + (frame.pts < last_pts), frame.pts
            if frame.dts is not None:
                dts_faults, last_dts = dts_faults + (frame.dts < last_dts), frame.dts
            ticks = frame.dts if frame.pts is None or pts_faults > dts_faults else frame.pts
            yield Decoded(self._bgr(frame), None if ticks is None or self.is_bare else ticks * tick)

    def joined_file(self) -> "Decoder | None":
        """Once this one is read: the file that follows it in the same bytes."""
        if self._format == "mpegts" and self._read_to:
            # A programme that starts in mid-file gets streams of its own, which PyAV does not show.
            with suppress(SourceError):
                return Decoder(self.path, *self._given, self._start + self._read_to)
        start = self._next_start or next_by_mark(
            self.path, self._format, self._start + max(self._read_to, 64)
        )
        return Decoder(self.path, *self._given, start) if start else None

    def close(self) -> None:
        self._container.close()

    def _frames(self) -> Iterator[av.VideoFrame]:
        started = False  # a recording that was cut anywhere starts with packets that cannot be decoded
        for packet in self._packets():
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self.lost += started
            else:
                started = started or bool(frames)
                yield from frames

    def _packets(self) -> Iterator["av.Packet[Any] | None"]:
        """The picture's, then None to empty the decoder. The sound's count toward the file's length."""
        reached = 0.0
        try:
            for packet in self._container.demux():
                ticks = packet.dts if packet.pts is None else packet.pts
                if ticks is not None:
                    reached = max(reached, (ticks + (packet.duration or 0)) * float(packet.time_base))
                elif not packet.size:  # PyAV's sign of the end
                    break
                if packet.size and packet.stream is self._stream:
                    self._read_to = max(self._read_to, (packet.pos or 0) + packet.size)
                    yield packet
        except av.FFmpegError:  # which is also how a bare stream may end
            reached = 0.0 if self.is_bare else -np.inf
        yield None
        # The length of a format whose clock may jump is only FFmpeg's estimate.
        stated = 0.0 if self.may_jump else self._seconds
        self.broke_off = reached < stated - max(END_SLACK_SECONDS, 2 / (self.rate or np.inf))

    def _stated_seconds(self) -> float:
        if self.is_bare:
            return 0.0
        if self._format == "avi":  # FFmpeg shortens a cut AVI file's duration to fit
            return self._stream.frames * float(self._stream.time_base or 0)
        return (self._container.duration or 0) / av.time_base

    def _bgr(self, frame: av.VideoFrame) -> Pixels:
        name, stored = str(self.path), (frame.width, frame.height, frame.format.name)
        # The codec runs a few frames ahead, so it is asked only where the picture starts anew.
        if self._layout is None or frame.key_frame or stored != self._layout.stored:
            aspect = self._pixel_aspect or float(self._stream.codec_context.sample_aspect_ratio or 1)
            size = square_size(frame.width, frame.height, aspect, name)
            layout = _Layout(
                stored, frame.colorspace, frame.color_range, size, round(frame.rotation / 90) % 4
            )
        else:
            layout = self._layout
        try:
            if layout != self._layout:
                self._layout, self._converter = layout, _converter(layout)
            self._converter.vpush(frame)
            image = self._converter.vpull().to_ndarray()
        except av.FFmpegError as error:
            raise SourceError(f"cannot read the {frame.format.name} pixels of {name}") from error
        if image.dtype == np.uint8:
            return np.ascontiguousarray(image, np.uint8)
        raw = np.asarray(image, np.uint16)
        self._bits = bit_depth(raw, self._bits, name)
        return np.dstack([eight_bits(raw, self._bits, name)] * 3)


def _converter(layout: _Layout) -> av.filter.Graph:
    """A filter graph uses its frames' memory again, where `reformat` would fault in each page anew."""
    graph = av.filter.Graph()
    graph.threads = 1
    width, height, stored_as = layout.stored
    colors = f"colorspace={int(layout.color_space)}:range={int(layout.color_range)}"
    steps = [
        ("buffer", f"video_size={width}x{height}:pix_fmt={stored_as}:time_base=1:{colors}"),
        *TURNS[layout.quarter_turns],
        ("scale", "{}:{}:flags=bicubic".format(*layout.size[:: -1 if layout.quarter_turns % 2 else 1])),
        # Any other format states how many of its bits it uses.
        ("format", "gray16le" if stored_as.startswith("gray16") else "bgr24"),
        ("buffersink", None),
    ]
    graph.link_nodes(*(graph.add(*step) for step in steps)).configure()
    return graph


def _open(path: Path, start: int, end: int) -> tuple[av.container.InputContainer, av.VideoStream]:
    name = f"file:{path.absolute()}"
    address = f"subfile,,start,{start},end,{end},,:{name}" if start or end else name
    # PyAV would have FFmpeg make up missing stamps, which holds back all packets at a clock's restart.
    options = {"fflags": "-genpts"}
    try:
        container: av.container.InputContainer = av.open(address, container_options=options, **LENIENT_TAGS)
        if container.format.name == "mpegts":  # PyAV warns when any other format is given this option
            container.close()
            options["merge_pmt_versions"] = "1"
            container = av.open(address, container_options=options, **LENIENT_TAGS)
    except av.FFmpegError as error:
        raise SourceError(f"{path} is damaged or is not a video") from error
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            return container, stream
    container.close()
    raise SourceError(f"{path} holds no video that can be decoded")
