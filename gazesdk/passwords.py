"""Keeps passwords out of messages, and takes them from systemd's credentials."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gazesdk.files import SMALL_FILE_MB, read_text

CREDENTIAL_PREFIX = "credential://"  # a source whose address is in the credential of that name
HIDDEN = "…"
# An address, also with a slip in it. Recorders take their password in the user part, the path or the query.
_ADDRESS = re.compile(
    r"""://
    | ^\s*(?:(?:rtsp|rtmp|http|srt)s?(?:[:;]|[/\\]{2}) | [a-z]{2,8}:[/\\])  # a scheme, mistyped
    | ^\s*(?:[\w.-]+:\d+/ | \d+(?:\.\d+){3}[:/])  # a host, with no scheme
    | :[^:]*@ | \?[^?]*= | (?:pass\w{0,8}|pwd?|token|secret|key)=""",
    re.IGNORECASE | re.VERBOSE,
)
# An @ after the first slash may be part of a password, and so may whatever then looks like the host.
_PLAIN_HOST = re.compile(r"(\w+://)(?:[^/?#]*@)?([\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?(?:[/?#][^@]*)?")
_OWN_SCHEMES = ("csi://", "v4l2://", CREDENTIAL_PREFIX)


def may_hold_password(text: str) -> bool:
    """Whether it is an address, or a mistyped one, that goes beyond naming a host or a local camera."""
    if text.startswith(_OWN_SCHEMES):
        return "@" in text
    harmless = re.fullmatch(r"\w+://[\d.]+(?::\d+)?/?", text) or os.path.lexists(text)
    return bool(_ADDRESS.search(text.removeprefix("gst://"))) and not harmless


def redact(text: str) -> str:
    """Of an address that may hold a password, only the scheme and the host. Other text comes back whole."""
    if not may_hold_password(text):
        return text
    if plain := _PLAIN_HOST.fullmatch(text):
        return f"{plain[1]}{plain[2]}/{HIDDEN}"
    scheme = re.match(r"\w+://", text)
    return f"{scheme[0] if scheme else 'the address '}{HIDDEN}"


def scrub(message: str, arguments: Iterable[str]) -> str:
    """Redacts each command-line argument that the message repeats, as it was typed or as a path."""
    for argument in sorted(arguments, key=len, reverse=True):
        value = re.sub(r"^--[\w-]+=", "", argument)
        if may_hold_password(value):
            for form in (value, repr(value)[1:-1], str(Path(value))):
                message = message.replace(form, redact(value))
    return message


def credential(name: str) -> str | None:
    """What the unit's `LoadCredential=` gives under that name. None if it is empty, or outside a service."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder or not (path := Path(folder, name)).is_file():
        return None
    return read_text(path, SMALL_FILE_MB).rstrip("\n") or None
