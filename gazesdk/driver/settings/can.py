"""Where the vehicle's speed comes from."""

from typing import Annotated

from msgspec import Meta

from gazesdk.driver.settings.table import Seconds, Table, Text
from gazesdk.errors import InputError


class Can(Table, frozen=True):
    channel: Text
    interface: Text = "socketcan"
    bitrate: Annotated[int, Meta(gt=0)] | None = None
    dbc: Text | None = None  # None reads J1939's wheel-based speed
    speed: Text | None = None  # a signal of the DBC file, as "Signal" or "Message.Signal"
    ignition: Text | None = None  # a signal that is zero when the ignition is off
    stale: Seconds = 1
    unit: Text | None = None  # of the speed, in place of the DBC file's: km/h, mph or m/s
    sender: Annotated[int, Meta(ge=0, le=253)] | None = None  # the one J1939 address whose speed counts

    def __post_init__(self) -> None:
        if bool(self.dbc) != bool(self.speed) or ((self.ignition or self.unit) and not self.dbc):
            raise InputError("dbc and speed go together, and ignition and unit need both")
