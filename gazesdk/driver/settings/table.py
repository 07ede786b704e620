"""What every table of the settings file shares."""

from typing import Annotated

from msgspec import Meta, Struct

from gazesdk.errors import InputError

Seconds = Annotated[float, Meta(gt=0, le=600)]
Share = Annotated[float, Meta(gt=0, lt=1)]
Speed = Annotated[float, Meta(ge=0, le=200)]
Text = Annotated[str, Meta(min_length=1)]


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def _ascending(self, *names: str) -> None:
        values = [getattr(self, name) for name in names]
        if values != sorted(values):
            raise InputError(f"these must not decrease: {', '.join(map('{} = {}'.format, names, values))}")
