"""Reads `csi://0?width=1920&height=1080&fps=30` and `v4l2://0?format=MJPG`."""

import re
from typing import NamedTuple

from gazesdk import checks
from gazesdk.errors import InputError
from gazesdk.passwords import redact

LIMITS = {"width": checks.MAX_FRAME_SIDE, "height": checks.MAX_FRAME_SIDE, "fps": 1000}


class CameraAddress(NamedTuple):
    """Only numbers and a four-letter code come through, so no text of the user's reaches a pipeline."""

    number: int
    mode: dict[str, int]  # those of LIMITS that were given
    pixel_format: str | None

    @classmethod
    def parse(cls, address: str) -> "CameraAddress":
        scheme, _, rest = address.partition("://")
        device, _, query = rest.partition("?")
        if not (number := re.fullmatch(r"(?:/dev/video)?([0-9]{1,2})", device)):
            raise InputError(
                f"a camera's number must follow {scheme}://, as in {scheme}://0, not {redact(device)!r}"
            )
        known = (*LIMITS, "format") if scheme == "v4l2" else tuple(LIMITS)
        mode, pixel_format = {}, None
        for setting in filter(None, query.split("&")):
            key, _, value = setting.partition("=")
            key = checks.choice(key, f"a setting of {scheme}://", known)
            if key != "format":
                mode[key] = checks.count(int(value) if value.isdecimal() else value, key, LIMITS[key])
            elif re.fullmatch("[A-Za-z0-9]{3,4}", value):
                pixel_format = value.upper().ljust(4)
            else:
                raise InputError(f"format must be a code such as MJPG, YUYV or GREY, not {value!r}")
        if ("width" in mode) != ("height" in mode):
            raise InputError(f"give {scheme}:// both width and height, or neither")
        return cls(int(number[1]), mode, pixel_format)
