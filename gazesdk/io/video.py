"""A recording: one video file, or the segments of one trip."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from gazesdk.errors import InputError, SourceError
from gazesdk.io.decoder import Decoder
from gazesdk.io.read_ahead import ReadAhead
from gazesdk.io.source import Frame, Source
from gazesdk.io.timeline import Timeline


class Recording(Source):
    """Decodes a few frames ahead, on another thread. Damage is raised after the last frame that is left."""

    def __init__(
        self, files: Sequence[Path], fps: float | None, bits: int | None, pixel_aspect: float | None
    ) -> None:
        self.files, self._fps, self._pixels = files, fps, (bits, pixel_aspect)
        self.name = str(files[0]) + (f" and {len(files) - 1} more" if files[1:] else "")
        self._timeline, self._count = Timeline(), 0
        self._decoder = self._open(files[0])
        self.frames_per_second = fps or self._decoder.rate
        count = self._decoder.frame_count  # a recorder's segments are alike, which will do for a progress bar
        self.frame_count = count and count * len(files)
        self._ahead = ReadAhead(self._frames())

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._ahead)

    def close(self) -> None:
        self._ahead.close()
        self._decoder.close()

    def _open(self, path: Path) -> Decoder:
        decoder = Decoder(path, *self._pixels)
        if self._fps and not decoder.is_bare:
            raise InputError(f"{path} has its own timestamps: --fps is for a bare stream or a folder")
        if self.files[1:] and decoder.is_bare and not self._fps:
            raise InputError(f"{path} has no timestamps: give its frame rate with --fps")
        return decoder

    def _frames(self) -> Iterator[Frame]:
        """A segment that cannot be read, such as the last before a power cut, does not cost the others."""
        failures = []
        for index, path in enumerate(self.files):
            try:
                yield from self._frames_of(self._open(path) if index else self._decoder)
            except SourceError as error:
                failures.append(str(error))
        if failures:
            raise SourceError.first_of(failures)

    def _frames_of(self, first: Decoder) -> Iterator[Frame]:
        path, count_before, damage, seconds = first.path, self._count, None, None
        decoder: Decoder | None = first
        while decoder:
            self._decoder, rate = decoder, self._fps or decoder.rate
            with closing(decoder):
                for index, (image, stamp) in enumerate(decoder):
                    if rate or not decoder.is_bare:
                        seconds = self._timeline.place(
                            stamp, 1 / rate if rate else 0, decoder.may_jump, not index
                        )
                    yield Frame(image, seconds, self._count, path if self.files[1:] else None)
                    self._count += 1
            if decoder.broke_off:
                when = "" if seconds is None else f", at {seconds:.2f} s"
                damage = f"it breaks off after frame {self._count - 1}{when}"
            elif decoder.lost:
                damage = f"{decoder.lost} of its frames cannot be decoded"
            decoder = decoder.joined_file()
        if self._count == count_before:
            raise SourceError(f"{path} holds no frame that can be decoded")
        if damage:
            raise SourceError(f"{path} is damaged: {damage}")
