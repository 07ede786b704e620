"""The monitor's settings, and the TOML file that holds them."""

import os
from pathlib import Path
from typing import Any, Literal

import msgspec

from gazesdk.driver.settings.can import Can
from gazesdk.driver.settings.outputs import Alarm, Evidence, Fleet, Mqtt
from gazesdk.driver.settings.policy import Area, Cabin, Policy, Region, Side
from gazesdk.errors import InputError
from gazesdk.files import SMALL_FILE_MB, read_text

__all__ = [
    "Alarm",
    "Area",
    "Cabin",
    "Can",
    "Evidence",
    "Fleet",
    "Mqtt",
    "Region",
    "Settings",
    "Side",
    "load_settings",
    "with_cabin",
    "with_values",
]


class Settings(Policy, frozen=True):
    version: Literal[1] = 1
    alarm: Alarm = Alarm()
    can: Can | None = None
    mqtt: Mqtt | None = None
    fleet: Fleet = Fleet()
    evidence: Evidence = Evidence()

    @property
    def files(self) -> list[Path]:
        """Those that the settings name."""
        named = (getattr(getattr(self, section), key, None) for section, key in FILE_KEYS)
        return [Path(name) for name in named if name]


FILE_KEYS = (("can", "dbc"), ("mqtt", "ca_file"), ("mqtt", "cert_file"), ("mqtt", "key_file"))
CASELESS_SECTION = "cabin"  # its text values are all choices from a list


def load_settings(path: str | os.PathLike[str]) -> Settings:
    """Reads a TOML file. Files that it names are found from its folder."""
    text = read_text(Path(path), SMALL_FILE_MB)
    try:
        table = _lowered(msgspec.toml.decode(text))
    except (msgspec.DecodeError, KeyError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error.args[0]}") from error
    for section, key in FILE_KEYS:
        if isinstance(table.get(section), dict) and isinstance(table[section].get(key), str):
            table[section][key] = str(Path(path).parent / table[section][key])
    return _checked(table, f"{path}: ")


def with_cabin(settings: Settings, **changes: object) -> Settings:
    return with_values(settings, "cabin", **changes)


def with_values(settings: Settings, section: str, **changes: object) -> Settings:
    """A checked copy, with those of the section's values replaced that are not None."""
    try:
        given = msgspec.to_builtins(changes, enc_hook=lambda value: value.tolist())
    except AttributeError as error:
        raise InputError(f"{' and '.join(changes)} must be names or numbers, not {changes}") from error
    table = msgspec.to_builtins(settings)
    table[section] |= _lowered({key: value for key, value in given.items() if value is not None}, section)
    return _checked(table, "")


def _checked(table: dict[str, Any], prefix: str) -> Settings:
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`")
        if "driver_side`" in message:
            message += ": give image_left, image_right, centre, or a region as x0, y0, x1, y1"
        raise InputError(prefix + message) from error


def _lowered(table: dict[str, Any], section: str = "") -> dict[str, Any]:
    lowered = {}
    for name, value in table.items():
        key = name.lower()
        if key in lowered:
            raise KeyError(f"the key {key} is given twice")
        lowered[key] = _lowered(value, key) if isinstance(value, dict) else value
        if section == CASELESS_SECTION and isinstance(value, str):
            lowered[key] = value.lower()
    return lowered
