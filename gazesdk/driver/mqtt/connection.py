"""One connection to the broker, driven by its caller's thread. Each failure is an error with the reason."""

import ipaddress
import ssl
import time
from collections.abc import Callable
from typing import NoReturn

from gazesdk.driver.settings import Mqtt
from gazesdk.errors import InputError, OutputError
from gazesdk.passwords import credential

try:
    from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTv5, MQTTv311
    from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ImportError as error:
    raise OutputError("MQTT needs the `mqtt` extra: pip install paho-mqtt") from error

KEEPALIVE_SECONDS = 15  # the broker sends the last will after 1.5 times this of silence
ANSWER_SECONDS = 5.0
ACKNOWLEDGE_SECONDS = 30.0
POLL_SECONDS = 0.1


class RefusedError(ConnectionError):
    """The broker said no, and this is its reason."""


class Broker:
    """How to reach it. Files are read here, so that a wrong one fails before the first frame."""

    def __init__(self, settings: Mqtt, will: tuple[str, bytes] | None) -> None:
        self.settings, self.will = settings, will
        self.port = settings.port or (8883 if settings.uses_tls else 1883)
        self.password = settings.password or credential("mqtt-password")
        self.tls = _tls_context(settings) if settings.uses_tls else None

    def __str__(self) -> str:
        return f"the MQTT broker at {self.settings.host}:{self.port}"

    def connect(self, client_id: str) -> "Connection":
        settings = self.settings
        is_safe = self.tls or settings.allow_cleartext_password or _is_this_computer(settings.host)
        if settings.username and self.password and not is_safe:
            raise ConnectionError(
                "the password would be sent in clear: set mqtt.tls, or mqtt.allow_cleartext_password"
            )
        # Only version 5 can refuse a message. Before it, a broker acknowledges even what it throws away.
        connection = Connection(self, client_id, MQTTv5)
        try:
            return connection.accepted()
        except OSError as error:
            if isinstance(error, RefusedError) and str(error) != "Unsupported protocol version":
                raise
        return Connection(self, client_id, MQTTv311).accepted()


class Connection:
    """Leaving its `with` block on an error drops the line, so that the broker sends the last will."""

    def __init__(self, broker: Broker, client_id: str, protocol: MQTTProtocolVersion) -> None:
        self._answer: ReasonCode | None = None
        self._acknowledged: ReasonCode | None = None
        self._fault: str | None = None
        self._uses_tls = broker.tls is not None
        client = self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
        )
        client.on_connect = lambda _client, _data, _flags, reason, _: setattr(self, "_answer", reason)
        client.on_publish = lambda _client, _data, _mid, reason, _: setattr(self, "_acknowledged", reason)
        client.on_disconnect = lambda _client, _data, flags, reason, _: self._note(
            flags.is_disconnect_packet_from_server, str(reason)
        )
        # paho only logs what goes wrong after the handshake, such as the demand for a certificate.
        client.on_log = lambda _client, _data, level, text: self._note(level == MQTT_LOG_ERR, text)
        client.username_pw_set(broker.settings.username, broker.password)
        client.connect_timeout = ANSWER_SECONDS
        if broker.tls:
            client.tls_set_context(broker.tls)
        if broker.will:
            client.will_set(*broker.will, qos=1, retain=True)
        try:
            client.connect(broker.settings.host, broker.port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise ConnectionError(f"its certificate is not trusted: {error.verify_message}") from error
        except (ssl.SSLError, ConnectionResetError) as error:
            raise ConnectionError(f"{error.strerror}. Does this port use TLS?") from error

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self._client.disconnect()
        self._drop()

    def accepted(self) -> "Connection":
        """Waits for the broker's answer."""
        try:
            self._wait_for(lambda: self._answer is not None, ANSWER_SECONDS)
        except OSError as error:
            self._drop()
            if self._answer is not None and self._answer.is_failure:
                raise RefusedError(str(self._answer)) from error
            hint = "Does it need mqtt.cert_file?" if self._uses_tls else "Does it need mqtt.tls?"
            raise ConnectionError(f"{error}. {hint}") from error
        return self

    def send(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Returns when the broker has taken it."""
        self._acknowledged = None
        self._client.publish(topic, payload, qos=1, retain=retain)
        self._wait_for(lambda: self._acknowledged is not None, ACKNOWLEDGE_SECONDS)
        if self._acknowledged is not None and self._acknowledged.is_failure:
            raise RefusedError(f"{self._acknowledged} on the topic {topic}")

    def poll(self) -> None:
        """Keeps the connection alive, for a moment."""
        if self._client.loop(POLL_SECONDS) or self._client.socket() is None:
            raise ConnectionError(self._fault or "the connection was closed")

    def _wait_for(self, is_done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not is_done():
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer in {seconds:g} s")
            self.poll()

    def _note(self, is_fault: bool, text: str) -> None:
        if is_fault and not self._fault:
            self._fault = text

    def _drop(self) -> None:
        client = self._client
        if line := client.socket():
            line.close()
        # They refer back to this object, and paho frees its other sockets only when it is itself freed.
        client.on_connect = client.on_publish = client.on_disconnect = client.on_log = None


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise InputError(f"cannot use {settings.ca_file} as mqtt.ca_file: {error.strerror}") from error
    if settings.cert_file:
        files = f"{settings.cert_file} and {settings.key_file or 'the key in it'}"

        def refuse_passphrase() -> NoReturn:  # or OpenSSL would wait at the terminal for ever
            raise InputError(f"cannot use {files}: the key must have no passphrase")

        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, refuse_passphrase)
        except OSError as error:
            raise InputError(
                f"cannot use {files} as mqtt.cert_file and key_file: {error.strerror}"
            ) from error
    return context


def _is_this_computer(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
