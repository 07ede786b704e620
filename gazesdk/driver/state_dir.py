"""The folder for what must survive a restart."""

import os
from pathlib import Path


def state_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """The one given; else systemd's `StateDirectory=`; else gazesdk's own under `$XDG_STATE_HOME`."""
    if chosen := given or os.environ.get("STATE_DIRECTORY", "").split(":")[0]:
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "gazesdk").absolute()
