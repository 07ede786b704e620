import json
import shutil
import subprocess
import time

import msgspec
import pytest

import gazesdk
from gazesdk.driver.events import Events
from pictures import portrait
from ports import free_port

MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")


def wait_until(is_done, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := is_done()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@pytest.fixture
def eventually():
    return wait_until


@pytest.fixture(scope="session")
def results():
    """One person, awake and asleep."""
    return {shot: gazesdk.Tracker().infer(portrait("a", shot), 0) for shot in ("ahead", "shut")}


@pytest.fixture
def states(results):
    """Gives the states of a drive of (seconds, "ahead", "shut" or None for an empty seat), at 10 a second."""

    def play(*script):
        monitor, nobody = (
            gazesdk.DriverMonitor(),
            msgspec.structs.replace(results["ahead"], faces=(), primary=None),
        )
        shots = [shot for seconds, shot in script for _ in range(round(10 * seconds))]
        return [
            monitor.update(msgspec.structs.replace(results.get(shot, nobody), timestamp=frame / 10))
            for frame, shot in enumerate(shots)
        ]

    return play


@pytest.fixture
def nap(states):
    """Four events: a microsleep and a sleep start, and then both end."""
    events = Events(live=True, vehicle="truck-7")
    return [
        event for state in states((1, "ahead"), (4, "shut"), (2, "ahead")) for event in events.update(state)
    ]


class Broker:
    """A mosquitto on loopback, with a subscriber to everything on a port of its own."""

    def __init__(self, folder):
        self.folder, self.port, self.heard = folder, free_port(), []
        self._process = self._office = None

    def start(self, *lines):
        from paho.mqtt import client as paho

        office_port, subscribed = free_port(), []
        configuration = ["per_listener_settings true", "user root"]  # it changes user only when run as root
        configuration += [f"listener {office_port} 127.0.0.1", "allow_anonymous true"]
        configuration += [f"listener {self.port} 127.0.0.1", *(lines or ["allow_anonymous true"])]
        (path := self.folder / "broker.conf").write_text("\n".join(configuration) + "\n")
        self._process = subprocess.Popen([MOSQUITTO, "-c", path], stderr=subprocess.PIPE, text=True)
        assert any("running" in line for line in self._process.stderr)
        office = self._office = paho.Client(paho.CallbackAPIVersion.VERSION2)
        office.on_message = lambda _client, _data, got: self.heard.append(
            (got.topic, json.loads(got.payload))
        )
        office.on_subscribe = lambda *_: subscribed.append(True)
        office.connect("127.0.0.1", office_port)
        office.subscribe("#", qos=1)
        office.loop_start()
        wait_until(lambda: subscribed)

    def on(self, prefix, least=0):
        """Waits for that many messages on the topics that begin so."""

        def found():
            return [message for topic, message in list(self.heard) if topic.startswith(prefix)]

        wait_until(lambda: len(found()) >= least)
        return found()

    def stop(self):
        if self._process:
            self._office.disconnect()
            self._process.kill()
            self._process.communicate()


@pytest.fixture
def broker(tmp_path):
    pytest.importorskip("paho")
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    yield (started := Broker(tmp_path))
    started.stop()
