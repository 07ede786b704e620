import json
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from rich.pretty import pretty_repr

pytest.importorskip("paho")

import gazesdk
from gazesdk.driver import load_settings, mqtt
from gazesdk.driver.events import Event
from gazesdk.driver.mqtt import MqttPublisher, connection
from gazesdk.driver.mqtt.health import Health
from gazesdk.driver.settings import Mqtt

LOCAL = "127.0.0.1"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(mqtt, "RECONNECT_SECONDS", (0.05, 0.1))
    monkeypatch.setattr(mqtt, "CLOSING_SECONDS", 0.3)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def publisher(broker, warnings):
    def open_publisher(**changes):
        settings = Mqtt(**{"host": LOCAL, "port": broker.port, "topic": "fleet/7"} | changes)
        return MqttPublisher(settings, "truck #7", warn=warnings.append)

    return open_publisher


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Certificates that are their own authorities."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("keys")
    for name, host in (("broker", f"IP:{LOCAL}"), ("unit", "DNS:unit.invalid")):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        command += f" -subj /CN={name} -addext subjectAltName={host} -keyout {name}.key -out {name}.pem"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def tls_lines(keys, name="broker"):
    return "allow_anonymous true", f"certfile {keys}/{name}.pem", f"keyfile {keys}/{name}.key"


def test_kills_restarts_and_outages_lose_no_event(broker):
    script = Path(__file__).parents[2] / "benchmarks/fleet_outbox.py"
    run = subprocess.run([sys.executable, script, "--rounds", "4"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_events_made_as_in_the_first_release_wait_out_a_restart(broker, publisher, warnings, eventually):
    with publisher() as first:
        for number in range(50):
            first.publish(Event(1, "end", gazesdk.AlertKind.SLEEP, "critical", number, "eyes shut"))
        eventually(lambda: warnings)
    assert (first.undelivered, "refused" in warnings[0], f":{broker.port}" in warnings[0]) == (50, True, True)
    broker.start()
    with publisher() as second:
        events = broker.on("fleet/", 50)
        eventually(lambda: not second.undelivered)
    assert [event["timestamp"] for event in events] == list(range(50))
    assert (len({event["id"] for event in events}), events[0]["vehicle"]) == (50, "truck #7")


def test_health_has_topics_of_its_own(broker, publisher, states, nap):
    broker.start()
    with publisher(heartbeat=0.2) as unit:
        unit.publish(nap[0])
        broker.on("health/", 1)
        for state in states((3, "ahead")):
            unit.observe(state)
        while not (beat := broker.on("health/", len(broker.on("health/")) + 1)[-1])["cause"]:
            pass
    assert [status["status"] for status in broker.on("status/fleet/7/truck%20%237", 2)] == [
        "online",
        "stopped",
    ]
    assert broker.on("fleet") == [json.loads(nap[0].to_json())]
    assert any(beat["frames_per_second"] == 10 and beat["watched"] == 1 for beat in broker.on("health/"))
    assert (beat["cause"], beat["outbox"], beat["calibrated"]) == ("stalled", 0, False)
    assert beat["gazesdk"].count(".") == 2


def test_a_dead_unit_leaves_its_will(broker):
    broker.start()
    script = (
        "from gazesdk.driver.mqtt import MqttPublisher, Mqtt\n"
        f"MqttPublisher(Mqtt(host='{LOCAL}', port={broker.port})); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as unit:
        broker.on("status/", 1)
        unit.kill()
    assert [status["status"] for status in broker.on("status/", 2)] == ["online", "offline"]


def test_health_tells_a_covered_lens_from_a_missing_camera_and_an_empty_seat(results):
    health, monitor = Health(), gazesdk.DriverMonitor()
    for frame in range(101):
        if frame <= 60:
            faces = results["ahead"].faces if frame <= 20 else ()
            state = monitor.update(gazesdk.Result(faces, None, frame / 10, 0, results["ahead"].frame_size))
        else:
            cause = "camera_blocked" if frame <= 80 else "no_camera"
            state = monitor.update(None, timestamp=frame / 10, cause=cause)
        health.add(state)
    beat = health.take()
    shares = {"driver_out_of_view": 0.4, "camera_blocked": 0.2, "no_camera": 0.2}
    assert beat["unwatched"] == pytest.approx(shares, abs=0.07)
    assert (beat["frames_per_second"], beat["watched"]) == pytest.approx((6, 0.2), abs=0.07)
    assert beat["cause"] == "no_camera"


def test_a_refusal_is_told_once(broker, publisher, warnings, eventually):
    broker.start("allow_anonymous false")
    with publisher() as unit:
        eventually(lambda: unit.refusal == "Not authorized")
    assert warnings == [f"cannot deliver to the MQTT broker at {LOCAL}:{broker.port}: Not authorized"]


@pytest.mark.parametrize(("allowed", "left"), [("health/#", 1), ("fleet/7", 0)])
def test_a_forbidden_topic_loses_no_event(broker, publisher, warnings, eventually, nap, allowed, left):
    (acl := broker.folder / "acl").write_text(f"topic write {allowed}\n")
    broker.start("allow_anonymous true", f"acl_file {acl}")
    with publisher() as unit:
        unit.publish(nap[2])
        eventually(lambda: unit.problem if left else broker.on("fleet/", 1) and not unit.undelivered)
    assert unit.undelivered == left
    assert f"Not authorized on the topic {'fleet/7' if left else 'status/'}" in warnings[-1]


def test_events_under_a_mistyped_topic_go_out_once_it_is_mended(broker, publisher, eventually, nap):
    (acl := broker.folder / "acl").write_text("topic write fleet/7\n")
    broker.start("allow_anonymous true", f"acl_file {acl}")
    with publisher(topic="fleat/7", heartbeat=0) as unit:
        unit.publish(nap[2])
    with publisher(heartbeat=0):
        assert broker.on("fleet/7", 1)[0]["id"] == nap[2].id


def test_two_monitors_with_the_same_settings_do_not_oust_each_other(broker, publisher, monkeypatch):
    monkeypatch.setattr("gazesdk.driver.mqtt.store.LOCK_SECONDS", 0.01)
    broker.start()
    with publisher(heartbeat=0.1):
        broker.on("status/", 1)
        with publisher(heartbeat=0.1):
            broker.on("status/", 2)
            broker.on("health/", len(broker.on("health/")) + 4)
            assert [status["status"] for status in broker.on("status/")] == ["online"] * 2


def test_a_broker_from_before_mqtt_5(nap, eventually):
    heard = []

    def serve(server):
        for _ in range(2):
            with server.accept()[0] as line:
                if line.recv(999)[8] == 5:
                    line.sendall(bytes([0x20, 2, 0, 1]))  # unacceptable protocol version
                    continue
                line.sendall(bytes([0x20, 2, 0, 0]))
                heard.append(packet := line.recv(999))
                line.sendall(bytes([0x40, 2]) + packet.split(b"gazesdk/alerts")[1][:2])
                line.recv(999)

    with socket.create_server((LOCAL, 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        with MqttPublisher(Mqtt(host=LOCAL, port=server.getsockname()[1], heartbeat=0)) as unit:
            unit.publish(nap[2])
            eventually(lambda: not unit.undelivered)
    assert heard[0].endswith(nap[2].to_json())


def test_a_server_that_says_nothing_is_reported(warnings, eventually, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.1)
    with (
        socket.create_server((LOCAL, 0)) as server,
        MqttPublisher(Mqtt(host=LOCAL, port=server.getsockname()[1]), warn=warnings.append),
    ):
        assert "no answer" in eventually(lambda: warnings)[0]


@pytest.mark.parametrize(
    ("shown", "trusted", "words"),
    [
        ("broker", "unit", "not trusted: self"),
        ("unit", "unit", "mismatch"),
        ("broker", None, "mqtt.tls?"),
        (None, "broker", "use TLS?"),
    ],
)
def test_each_fault_of_tls_is_named(broker, publisher, warnings, eventually, keys, shown, trusted, words):
    broker.start(*(tls_lines(keys, shown) if shown else ()))
    with publisher(ca_file=trusted and f"{keys}/{trusted}.pem"):
        assert words in eventually(lambda: warnings)[0]


def test_a_client_certificate(broker, publisher, warnings, eventually, keys, nap):
    broker.start(*tls_lines(keys), f"cafile {keys}/unit.pem", "require_certificate true")
    with publisher(ca_file=f"{keys}/broker.pem") as unit:
        unit.publish(nap[2])
        assert "cert_file" in eventually(lambda: warnings)[0]
    (path := keys / "cab.toml").write_text(
        f"[mqtt]\nhost = '{LOCAL}'\nport = {broker.port}\nclient_id = 'truck-7'\n"
        "ca_file = 'broker.pem'\ncert_file = 'unit.pem'\nkey_file = 'unit.key'"
    )
    with MqttPublisher(load_settings(path).mqtt):
        assert broker.on("fleet/", 1)[0]["id"] == nap[2].id
    with pytest.raises(gazesdk.InputError, match=r"broker\.key"):
        publisher(cert_file=f"{keys}/unit.pem", key_file=f"{keys}/broker.key")


def test_the_password_may_come_from_systemd(broker, publisher, tmp_path, monkeypatch):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "cab", "S3cret"], check=True)
    broker.start(f"password_file {tmp_path}/users")
    (tmp_path / "mqtt-password").write_text("S3cret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with publisher(username="cab"):
        assert broker.on("status/", 1)[0]["status"] == "online"


@pytest.mark.parametrize(
    ("changes", "connects"), [({}, False), ({"tls": True}, True), ({"allow_cleartext_password": True}, True)]
)
def test_a_password_goes_to_another_host_in_clear_only_if_asked(
    changes, connects, warnings, eventually, monkeypatch
):
    def refuse(*_):
        raise OSError("a connection was tried")

    monkeypatch.setattr(connection.Client, "connect", refuse)
    settings = Mqtt(host="broker.invalid", username="cab", password="S3cret", **changes)
    with MqttPublisher(settings, warn=warnings.append) as unit:
        assert ("was tried" if connects else "in clear") in eventually(lambda: warnings)[0]
    unit._thread.join()
    assert "S3cret" not in f"{warnings} {settings} {pretty_repr(settings)}"


@pytest.mark.parametrize(
    "text",
    [
        "host = 'mqtt://cab:S3cret@broker.invalid'",
        "host = 'cab:S3cret'",
        "host = 'a'\npassword = S3cret",
        "host = 'a'\npassword = ['S3cret']",
        "host = 'a'\npasword = 'S3cret'",
    ],
)
def test_a_slip_in_the_settings_does_not_show_the_password(tmp_path, text):
    (path := tmp_path / "cab.toml").write_text(f"[mqtt]\n{text}")
    with pytest.raises(gazesdk.InputError) as raised:
        load_settings(path)
    assert "S3cret" not in str(raised.value)
