"""Sends events to an MQTT broker. It needs the `mqtt` extra."""

import threading

from gazesdk.driver.events import Event
from gazesdk.driver.settings import Mqtt
from gazesdk.errors import InputError, OutputError

try:
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.reasoncodes import ReasonCode
except ImportError as error:
    raise OutputError("MQTT needs the `mqtt` extra: pip install paho-mqtt") from error

MAX_QUEUED = 20_000  # events kept in memory while the broker is away; later ones are dropped
RECONNECT_SECONDS = (1, 8)
KEEPALIVE_SECONDS = 15
CLOSING_SECONDS = 3.0


class MqttPublisher:
    """Connects, and connects again, on its own thread. Events arrive at least once and in order."""

    def __init__(self, settings: Mqtt) -> None:
        self._topic = settings.topic
        self._acknowledged = threading.Condition()
        self.undelivered = 0
        self.refusal: str | None = None  # the broker's reason, while it turns this client away
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        client.on_publish = lambda *_: self._count(-1)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._note(reason)
        client.max_queued_messages_set(MAX_QUEUED)
        client.reconnect_delay_set(*RECONNECT_SECONDS)
        client.username_pw_set(settings.username, settings.password)
        tls = settings.tls or settings.ca_file is not None
        if tls:
            try:
                client.tls_set(settings.ca_file)
            except OSError as error:
                raise InputError(f"cannot use {settings.ca_file} as mqtt.ca_file: {error}") from error
        client.connect_async(settings.host, settings.port or (8883 if tls else 1883), KEEPALIVE_SECONDS)
        client.loop_start()

    def __enter__(self) -> "MqttPublisher":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._acknowledged:
            self._acknowledged.wait_for(lambda: not self.undelivered, CLOSING_SECONDS)
        self._client.disconnect()
        # The thread may be inside a connection attempt, which nothing needs to wait for.
        threading.Thread(target=self._client.loop_stop, daemon=True).start()

    def publish(self, event: Event) -> None:
        """Only queues the event."""
        self._count(1)
        self._client.publish(self._topic, event.to_json(), qos=1)

    def _count(self, change: int) -> None:
        with self._acknowledged:
            self.undelivered += change
            self._acknowledged.notify()

    def _note(self, reason: ReasonCode) -> None:
        self.refusal = str(reason) if reason.is_failure else None
