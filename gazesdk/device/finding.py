"""One line of `gazesdk doctor`."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    topic: str
    status: Literal["ok", "missing", "failed"]  # the SDK runs without what is only missing
    detail: str
    cure: str | None = None
