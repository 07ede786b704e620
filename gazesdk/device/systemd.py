"""The monitor's systemd unit, and the signs of life that its watchdog waits for."""

import math
import os
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gazesdk.errors import InputError

TEMPLATE = Path(__file__).with_name("gazesdk-monitor.service")
CREDENTIALS = Path("/etc/gazesdk")
BEAT_SECONDS = 1.0


def unit_text(command: Sequence[str], user: str, credentials: Sequence[str] = ()) -> str:
    """Each credential is a file in `CREDENTIALS` that only root need be able to read."""
    if not re.fullmatch(r"\w[\w.-]*", user, re.ASCII):
        raise InputError(f"{user!r} is not a user name")
    program, *arguments = command
    # systemd puts variables into the arguments, but not into the program's path.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    loads = "".join(f"LoadCredential={name}:{CREDENTIALS / name}\n" for name in credentials)
    text = TEMPLATE.read_text().replace("@USER@", user).replace("@CREDENTIALS@", loads)
    return text.replace("@COMMAND@", " ".join(map(_quoted, words)))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.:,=-]+", word, re.ASCII):
        return word
    escaped = re.sub(rb"""["\\]|[^ -~]""", lambda found: b"\\x%02x" % found[0][0], os.fsencode(word))
    return f'"{escaped.decode().replace("%", "%%")}"'


class Heartbeat:
    """Call `beat` from the loop that must not hang. Outside a systemd service it does nothing."""

    def __init__(self) -> None:
        self._address = re.sub("^@", "\0", os.environ.get("NOTIFY_SOCKET", ""))
        self._due = -math.inf

    def beat(self) -> None:
        if self._address and (now := time.monotonic()) >= self._due:
            self._due = now + BEAT_SECONDS
            # Each beat says READY too, so that a lost one does no harm. No alert waits on systemd.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
