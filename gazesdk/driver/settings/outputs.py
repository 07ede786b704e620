"""Where alerts go."""

from typing import Annotated

from msgspec import Meta

from gazesdk.driver.settings.table import Table, Text


class Alarm(Table, frozen=True):
    player: Annotated[tuple[Text, ...], Meta(min_length=1)] = ("aplay", "-q")  # is given a WAV file's path


class Mqtt(Table, frozen=True):
    host: Text
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # None is 8883 with TLS, else 1883
    topic: Annotated[str, Meta(pattern=r"^[^#+]+$")] = "gazesdk/alerts"
    username: Text | None = None
    password: Text | None = None
    tls: bool = False
    ca_file: Text | None = None  # turns TLS on; None trusts the system's authorities
