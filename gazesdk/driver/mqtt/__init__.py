"""Sends events and the unit's health to an MQTT broker. It needs the `mqtt` extra."""

import hashlib
import logging
import math
import os
import threading
import time
import uuid
from collections.abc import Callable
from datetime import datetime, timezone
from importlib.metadata import version
from urllib.parse import quote

import msgspec

from gazesdk.driver.events import Event, Events
from gazesdk.driver.mqtt.connection import Broker, Connection, RefusedError
from gazesdk.driver.mqtt.health import Health
from gazesdk.driver.mqtt.outbox import Outbox
from gazesdk.driver.restarts import state_folder
from gazesdk.driver.settings import Mqtt
from gazesdk.driver.state import DriverState

LOG = logging.getLogger("gazesdk")

HEALTH_VERSION = 1
RECONNECT_SECONDS = (0.5, 8.0)  # the wait doubles from the first to the second
FIRST_HEARTBEAT_SECONDS = 2.0  # long enough to measure a frame rate
CLOSING_SECONDS = 3.0


class MqttPublisher:
    """Events arrive at least once and in order, through outages and restarts. No call waits for the network.

    Args:
        settings: the `[mqtt]` table.
        vehicle: its name in the fleet. None is the computer's name.
        state_dir: the outbox's folder. None is systemd's `$STATE_DIRECTORY`, else `$XDG_STATE_HOME/gazesdk`.
        warn: is told, from another thread, of each new fault of the broker or the disk.
    """

    def __init__(
        self,
        settings: Mqtt,
        vehicle: str | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        warn: Callable[[str], None] = LOG.warning,
    ) -> None:
        self._settings, self._warn = settings, warn
        self._stamps, self._health = Events(vehicle=vehicle), Health()
        self._software = version("gazesdk")
        self.problem: str | None = None  # why events are not being delivered
        self.refusal: str | None = None  # the broker's own reason, while it turns this client away
        self._told: set[str] = set()
        self._wait = 0.0  # before the next try
        folder, unit = state_folder(state_dir), f"{settings.topic}/{quote(self._stamps.vehicle, safe='')}"
        # Outside the events' tree, where no wildcard of their subscribers reaches.
        self._health_topic = settings.health_topic or f"health/{unit}"
        self._status_topic = settings.status_topic or f"status/{unit}"
        will = (self._status_topic, self._status("offline")) if settings.heartbeat else None
        self._broker = Broker(settings, will)
        self.outbox = Outbox(folder, round(settings.outbox_mb * 2**20), warn)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="gazesdk-mqtt", daemon=True)
        self._thread.start()

    def __enter__(self) -> "MqttPublisher":
        return self

    def __exit__(self, *exception: object) -> None:
        self.outbox.wait_until_empty(CLOSING_SECONDS)
        self._closed.set()
        # It may be inside a connection attempt, which nothing needs to wait for.
        self._thread.join(0 if self.problem else CLOSING_SECONDS)
        self.outbox.close()

    @property
    def undelivered(self) -> int:
        return len(self.outbox)

    def publish(self, event: Event) -> None:
        """Only queues the event."""
        self.outbox.put(self._settings.topic, event if event.id else self._stamps.identify(event))

    def observe(self, state: DriverState) -> None:
        """Call it with every state, for the heartbeat's measures."""
        self._health.add(state)

    def _keep_connected(self) -> None:
        # A steady id makes the broker drop a dead connection, whose will would else come after "online".
        unit = os.fsencode(f"{uuid.getnode()} {self.outbox.wait_until_loaded()} {self._status_topic}")
        client_id = self._settings.client_id or f"gazesdk{hashlib.sha256(unit).hexdigest()[:16]}"
        while not self._closed.wait(self._wait):
            try:
                with self._broker.connect(client_id) as connection:
                    self._serve(connection)
            except Exception as error:  # paho raises more than OSError at a server that is no broker
                self._report(error)

    def _serve(self, connection: Connection) -> None:
        interval, retry_at = self._settings.heartbeat, 0.0
        beat_at = time.monotonic() + min(interval, FIRST_HEARTBEAT_SECONDS) if interval else math.inf
        self._announce(connection, self._status_topic, self._status("online"))
        while not self._closed.is_set():
            if (now := time.monotonic()) >= beat_at:
                beat_at = now + interval
                self._announce(connection, self._health_topic, self._heartbeat())
            if now < retry_at:
                connection.poll()
                continue
            try:
                self._deliver(connection)
            except RefusedError as error:
                self._report(error)
                retry_at = now + self._wait
        self._announce(connection, self._status_topic, self._status("stopped"))

    def _deliver(self, connection: Connection) -> None:
        """One at a time, so that only the last can come twice: never a start after its own end."""
        if message := self.outbox.oldest():
            try:
                connection.send(message.topic, message.payload)
            except RefusedError:
                message.topic = self._settings.topic  # an earlier run's may have been a slip, since mended
                raise
            self.outbox.remove(message)
        else:
            connection.poll()
        if self.problem:
            self._told.clear()
            self._warn(f"{self._broker} takes events again")
        self.problem, self.refusal, self._wait = None, None, 0.0

    def _announce(self, connection: Connection, topic: str, payload: bytes) -> None:
        try:
            if self._settings.heartbeat:
                connection.send(topic, payload, retain=True)
        except RefusedError as error:  # events go on
            self._tell(f"{self._broker} refuses the unit's health: {error}")

    def _report(self, error: Exception) -> None:
        self.refusal = str(error) if isinstance(error, RefusedError) else None
        reason = getattr(error, "strerror", None) or error
        self.problem = f"cannot deliver to {self._broker}: {reason}"
        self._wait = min(max(2 * self._wait, RECONNECT_SECONDS[0]), RECONNECT_SECONDS[1])
        self._tell(self.problem)

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._warn(message)

    def _status(self, status: str) -> bytes:
        return self._encode(status=status)

    def _heartbeat(self) -> bytes:
        return self._encode(
            utc=datetime.now(timezone.utc),
            gazesdk=self._software,
            **self._health.take(),
            outbox=len(self.outbox),
            outbox_on_disk=self.outbox.problem is None,
            dropped_events=self.outbox.dropped,
        )

    def _encode(self, **fields: object) -> bytes:
        return msgspec.json.encode({"version": HEALTH_VERSION, "vehicle": self._stamps.vehicle, **fields})
