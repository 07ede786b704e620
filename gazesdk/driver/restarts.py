"""What must survive a restart: its folder, and what the monitor has learnt."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.output import Output
from gazesdk.driver.state import DriverState
from gazesdk.errors import InputError
from gazesdk.files import SMALL_FILE_MB, atomic_path, read_text

SAVING_SECONDS = 60.0
FRESH_SECONDS = 180.0  # after a longer break, the driver may be another


def state_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """The one given; else systemd's `StateDirectory=`; else gazesdk's own under `$XDG_STATE_HOME`."""
    if chosen := given or os.environ.get("STATE_DIRECTORY", "").split(":")[0]:
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "gazesdk").absolute()


class _Saved(msgspec.Struct):
    version: Literal[1]
    camera: str
    monotonic: float
    unix_time: float
    learned: dict[str, Any]


class SavedCalibration:
    """Lets a monitor that is restarted in mid-trip carry on. Another driver's eye level would mislead it."""

    def __init__(
        self, folder: Path, source: str, monitor: DriverMonitor, warn: Callable[[str], None]
    ) -> None:
        self._path, self._monitor = folder / "learned.json", monitor
        self._camera, self._saved_at = f"{source} {monitor.settings.cabin}", -math.inf
        # Without the file, or with one that does not fit, the monitor simply learns again.
        self._saving = Output(str(self._path), lambda error: warn(str(error)), backlog=1)
        with suppress(InputError, msgspec.DecodeError):
            saved = msgspec.json.decode(read_text(self._path, SMALL_FILE_MB), type=_Saved)
            # Either clock alone can look fresh after the computer has been off.
            ages = time.monotonic() - saved.monotonic, time.time() - saved.unix_time
            if saved.camera == self._camera and all(0 <= age <= FRESH_SECONDS for age in ages):
                monitor.restore(saved.learned)

    def update(self, state: DriverState) -> None:
        if state.calibrated and state.driver and state.timestamp >= self._saved_at + SAVING_SECONDS:
            self._saved_at = state.timestamp
            saved = _Saved(1, self._camera, time.monotonic(), time.time(), self._monitor.learned())
            self._saving.submit(lambda: self._write(saved))

    def close(self) -> None:
        self._saving.close()

    def _write(self, saved: _Saved) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(self._path) as partial:
            partial.write_bytes(msgspec.json.encode(saved))
