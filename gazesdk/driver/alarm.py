"""Sounds the alarm through an audio player, without ever waiting for it."""

import math
import shutil
import subprocess
import tempfile
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gazesdk.driver.settings import Alarm
from gazesdk.driver.state import Alert, AlertKind, DriverState, Level
from gazesdk.errors import OutputError

SAMPLE_RATE = 16_000
BEEP_SECONDS = 0.12
# Pitch in hertz, beeps, and seconds until they repeat.
TONES = {Level.NOTICE: (660, 1, 30.0), Level.WARNING: (880, 2, 2.0), Level.CRITICAL: (1320, 4, 0.0)}
# Euro NCAP wants a microsleep to sound more urgent than a distraction. Drowsiness can last for minutes.
REPEAT_SECONDS = {AlertKind.MICROSLEEP: 0.0, AlertKind.DROWSY: 30.0}
_SILENT = (0, 0.0)


@contextmanager
def open_alarm(settings: Alarm, warn: Callable[[str], None]) -> Iterator[Callable[[DriverState], None]]:
    """Yields a function to call with every state. `warn` is told when the player fails."""
    if not shutil.which(settings.player[0]):
        raise OutputError(f"the alarm's player, {settings.player[0]}, is not installed: set alarm.player")
    with tempfile.TemporaryDirectory(prefix="gazesdk-") as folder:
        player = _Player(settings.player, Path(folder), warn)
        try:
            yield player.update
        finally:
            player.stop()


class _Player:
    def __init__(self, command: tuple[str, ...], folder: Path, warn: Callable[[str], None]) -> None:
        self._command, self._warn = command, warn
        self._files = {level: _write_tone(folder / f"{level.name.lower()}.wav", level) for level in TONES}
        self._playing: subprocess.Popen[bytes] | None = None
        self._urgency = _SILENT
        self._played_at = -math.inf

    def update(self, state: DriverState) -> None:
        last, self._urgency = self._urgency, max(map(_urgency, state.alerts)) if state.alarm else _SILENT
        level, pause = state.alarm, -self._urgency[1]
        if self._playing and self._playing.poll() is not None:
            if self._playing.returncode:
                self._warn(
                    f"the alarm's player, {self._command[0]}, failed with status {self._playing.returncode}"
                )
            self._playing = None
        if level and (
            self._urgency > last or (state.timestamp >= self._played_at + pause and not self._playing)
        ):
            self.stop()
            self._played_at = state.timestamp
            quiet = subprocess.DEVNULL
            try:
                self._playing = subprocess.Popen(
                    [*self._command, self._files[level]], stdin=quiet, stdout=quiet, stderr=quiet
                )
            except OSError as error:
                self._warn(f"the alarm's player, {self._command[0]}, cannot be started: {error.strerror}")

    def stop(self) -> None:
        if self._playing:
            self._playing.kill()
            self._playing.wait()
            self._playing = None


def _urgency(alert: Alert) -> tuple[int, float]:
    """Of two alerts at one level, that which repeats sooner is the more urgent."""
    return alert.level, -REPEAT_SECONDS.get(alert.kind, TONES[alert.level][2])


def _write_tone(path: Path, level: Level) -> Path:
    hertz, beeps, _ = TONES[level]
    seconds = np.arange(round(2 * BEEP_SECONDS * beeps * SAMPLE_RATE)) / SAMPLE_RATE
    envelope = np.clip(4 * np.sin(np.pi * seconds / BEEP_SECONDS), 0, 1)  # soft edges do not click
    samples = 30_000 * envelope * np.sin(2 * np.pi * hertz * seconds)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return path
