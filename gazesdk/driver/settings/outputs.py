"""Where alerts go."""

from typing import Annotated

from msgspec import Meta

from gazesdk.driver.settings.table import Table, Text
from gazesdk.errors import InputError

Topic = Annotated[str, Meta(pattern=r"^[^#+\x00-\x1f\x7f-\x9f]+\Z", max_length=1000)]
Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Alarm(Table, frozen=True):
    player: Annotated[tuple[Text, ...], Meta(min_length=1)] = ("aplay", "-q")  # is given a WAV file's path


class Fleet(Table, frozen=True):
    vehicle: Name | None = None  # None is the computer's name, or that of a recording's folder


class Evidence(Table, frozen=True):
    quota_mb: Annotated[float, Meta(gt=0, le=1e9)] = 1024
    blur_passengers: bool = False


class Mqtt(Table, frozen=True):
    host: Text
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # None is 8883 with TLS, else 1883
    topic: Topic = "gazesdk/alerts"
    username: Text | None = None
    password: Text | None = None  # None is systemd's credential "mqtt-password", if there is one
    tls: bool = False
    ca_file: Text | None = None  # turns TLS on; None trusts the system's authorities
    cert_file: Text | None = None  # this unit's own certificate; turns TLS on
    key_file: Text | None = None  # None if the key is in cert_file
    client_id: Name | None = None
    allow_cleartext_password: bool = False
    heartbeat: Annotated[float, Meta(ge=0, le=86400)] = 10  # seconds; 0 also turns the last will off
    health_topic: Topic | None = None  # None is health/TOPIC/VEHICLE
    status_topic: Topic | None = None  # None is status/TOPIC/VEHICLE
    outbox_mb: Annotated[float, Meta(gt=0, le=64)] = 16

    def __post_init__(self) -> None:
        # Messages name the host, so it must be unable to hold a password.
        if set(self.host) & set("@/?= ") or self.host.count(":") == 1:
            raise InputError("host takes a name or an IP address alone: use port, username and password")
        if self.key_file and not self.cert_file:
            raise InputError("key_file needs cert_file")
        if self.topic in (self.health_topic, self.status_topic):
            raise InputError("health_topic and status_topic must differ from topic")

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file)

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [
            (name, "***" if name == "password" and self.password else getattr(self, name))
            for name in self.__struct_fields__
        ]

    def __repr__(self) -> str:
        return f"Mqtt({', '.join(f'{name}={value!r}' for name, value in self.__rich_repr__())})"
