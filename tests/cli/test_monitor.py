import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import wave
from datetime import datetime, timezone

import numpy as np
import pytest

import gazesdk
from gazesdk.io import Frame, Source, feed, watchdog
from gazesdk.io.pictures import write_image
from pictures import face_picture, scene, write_video


@pytest.fixture(scope="module")
def awake():
    return gazesdk.Tracker().infer(face_picture(), 0).to_dict()


@pytest.fixture
def log(tmp_path, awake):
    """Six seconds, with the eyes shut from the second second to the end."""
    lines = []
    for frame in range(60):
        openness = 1.0 if frame < 20 else 0.0
        eyes = {"left": openness, "right": openness, "closed": not openness}
        lines.append(
            json.dumps(awake | {"timestamp": frame / 10, "faces": [awake["faces"][0] | {"eyes": eyes}]})
        )
    (path := tmp_path / "faces.jsonl").write_text("\n".join(lines) + "\n")
    return path


def read_events(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_result_survives_its_log(awake):
    result = gazesdk.Result.from_dict(json.loads(json.dumps(awake)))
    assert result.to_dict() == awake
    assert result.primary is result.faces[0]
    assert result.primary.keypoints.dtype == np.float32


def test_events_are_appended_after_half_a_line(cli, log, tmp_path):
    (events := tmp_path / "events.jsonl").write_text('{"version":1,"ev')
    assert cli("monitor", log, "--events", events)[0] == 0
    torn, *lines = events.read_text().splitlines()
    assert torn == '{"version":1,"ev'
    assert [(e["event"], e["kind"], e["timestamp"], e.get("duration")) for e in map(json.loads, lines)] == [
        ("start", "microsleep", 3.0, None),
        ("start", "sleep", 5.0, None),
        ("end", "sleep", 5.9, 0.9),
        ("end", "microsleep", 5.9, 2.9),
    ]


def test_settings_are_tuned_on_a_replay(cli, log, tmp_path):
    (settings := tmp_path / "cab.toml").write_text("[eyes]\nmicrosleep = 2\nsleep = 5")
    assert cli("monitor", log, "--settings", settings)[1].split()[:2] == ["0:04.0", "microsleep"]


def test_a_log_saved_on_windows_gives_the_same(cli, log):
    clean = cli("monitor", log)
    saved = log.with_name("FACES.JSONL")
    saved.write_text(log.read_text().upper() + "\n", "utf-8-sig", newline="\r\n")
    assert cli("monitor", saved) == clean


def test_a_hole_in_a_recording_is_degraded_and_not_sleep(cli, log):
    lines = log.read_text().splitlines()
    log.write_text("\n".join(lines[:25] + lines[57:]))
    assert [line.split()[1] for line in cli("monitor", log)[1].splitlines()] == ["degraded"]


def test_a_damaged_log_keeps_what_came_before(cli, log, tmp_path):
    log.write_text(log.read_text()[:-500])
    status, _, error = cli("monitor", log, "--report", tmp_path / "trip.html")
    assert (status, error.count("\n"), "line 60" in error) == (1, 1, True)
    assert "eyes shut for 3 s" in (tmp_path / "trip.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"frame_size": [0, 9]}, "frame_size"), ({"timestamp": 1e300}, "timestamp must be in seconds")],
)
def test_a_log_with_impossible_values_names_its_line(cli, log, awake, change, cause):
    log.write_text(json.dumps(awake | change))
    status, _, error = cli("monitor", log, "--driver-side", "centre")
    assert (status, "line 1" in error, cause in error) == (1, True, True)


def test_the_report_is_self_contained_and_keeps_names_as_text(cli, log, tmp_path):
    source = log.rename(tmp_path / "<img src=x>{{ 7 }}.jsonl")
    assert cli("monitor", source, "--report", tmp_path / "trip.html")[0] == 0
    page = (tmp_path / "trip.html").read_text("utf-8")
    assert "&lt;img src=x&gt;{{ 7 }}.jsonl" in page
    assert not any(mark in page for mark in ("<img", "<script", "href=", "://"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["faces.jsonl", "--events", "faces.jsonl"], "also an input"),
        (["faces.jsonl", "--settings", "cab.toml", "--events", "cab.toml"], "also an input"),
        (["faces.jsonl", "--events", "nowhere/events.jsonl"], "cannot write"),
        (["faces.jsonl", "--report", "trip.pdf"], ".html"),
        (["faces.jsonl", "--video", "out.mp4"], "no pictures"),
        (["faces.jsonl", "--evidence", "kept"], "no pictures"),
        (["faces.jsonl", "--blur-passengers"], "give --evidence"),
        (["still.png", "--evidence", "kept", "--quota-mb", "0"], "quota_mb"),
        (["still.png", "--evidence", "cab.toml"], "cannot make the folder"),
        (["faces.jsonl", "--driver-side", "left"], "image_left"),
        (["faces.jsonl", "--driver-side", "a,b"], "X0,Y0"),
        (["faces.jsonl", "--settings", "cab.toml", "--alarm"], "no-such-player"),
        (["missing.jsonl"], "No such file"),
        (["empty.jsonl", "--report", "trip.html"], "no frames"),
        (["newer.jsonl"], "version is 2"),
        (["still.png"], "no timestamps"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(cli, log, tmp_path, monkeypatch, arguments, words):

    monkeypatch.chdir(tmp_path)
    (tmp_path / "cab.toml").write_text("alarm.player = ['no-such-player']")
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "newer.jsonl").write_text('{"version": 2}')
    write_image(tmp_path / "still.png", face_picture())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, error = cli("monitor", *arguments)
    assert (status, error.count("\n"), words in error) == (1, 1, True), error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_two_faces_ask_for_the_drivers_side(cli, tmp_path):
    video = write_video(tmp_path / "two.avi", [scene((160, 180, 300), (480, 180, 300))] * 15, rate=10)
    _, alerts, messages = cli("monitor", video)
    assert "degraded" in alerts
    assert "--driver-side" in messages
    assert cli("monitor", video, "--driver-side", "image_right")[1] == ""


def test_a_camera_on_its_side_is_told_once(cli, tmp_path):
    video = write_video(tmp_path / "side.avi", [np.ascontiguousarray(np.rot90(face_picture()))] * 40, rate=10)
    assert cli("monitor", video)[2].count("give --rotate 90") == 1
    assert "--rotate" not in cli("monitor", video, "--rotate", "90")[2]


@pytest.mark.parametrize(("options", "hands"), [([], True), (["--no-hands"], False)])
def test_hands_are_watched_unless_turned_off(cli, tmp_path, monkeypatch, options, hands):
    asked = []
    monkeypatch.setattr(
        "gazesdk.cli.options.Tracker", lambda **given: asked.append(given) or gazesdk.Tracker()
    )
    assert cli("monitor", write_video(tmp_path / "a.avi", [face_picture()] * 2), *options)[0] == 0
    assert [given["hands"] for given in asked] == [hands]


def test_a_recording_takes_its_speed_from_a_file(cli, log, tmp_path):
    (speed := tmp_path / "speed.csv").write_text("time,speed\n0,50\n4,80\n")
    assert cli("monitor", log, "--speed", speed, "--events", tmp_path / "events.jsonl")[0] == 0
    assert [event["speed_kmh"] for event in read_events(tmp_path / "events.jsonl")] == [50, 80, 80, 80]
    assert "also an input" in cli("monitor", log, "--speed", speed, "--events", speed)[2]


def test_the_alarm_plays_a_tone_for_the_level(cli, log, tmp_path):
    heard = tmp_path / "heard"
    heard.mkdir()
    log.write_text("\n".join(log.read_text().splitlines()[20:36]))
    (settings := tmp_path / "cab.toml").write_text(f"alarm.player = ['cp', '-n', '-t', '{heard}']")
    assert cli("monitor", log, "--settings", settings, "--alarm")[0] == 0
    assert [path.name for path in heard.iterdir()] == ["warning.wav"]
    with wave.open(str(heard / "warning.wav")) as tone:
        assert np.frombuffer(tone.readframes(tone.getnframes()), "<i2").max() > 20_000


class FailingCamera(Source):
    """Works for half a second and then fails in some way, or works until it has the monitor stopped."""

    name, live = "camera 0", True

    def __init__(self, fault, may_stop=lambda: True):
        self._may_stop = may_stop
        self.fault, self.failed_at, self._closed = fault, None, threading.Event()

    def __iter__(self):
        # A covered camera is left open, so its own end has to bring the next one.
        for number in range(30 if self.fault == "is covered" else 200):
            if self._closed.wait(0.1):
                return
            image = face_picture().copy()
            image[0, 0] = number
            if self.fault and number >= 5:
                if self.fault == "drops out":
                    raise gazesdk.SourceError("camera 0 stopped sending frames")
                if self.fault == "hangs":
                    self._closed.wait()
                    return
                image[0, 0] = 4
                image = image // 64 if self.fault == "is covered" else image
            else:
                self.failed_at = time.monotonic()
            if not self.fault and number >= 10 and self._may_stop():
                self._may_stop = lambda: False
                os.kill(os.getpid(), signal.SIGINT)
            yield Frame(image, time.monotonic(), number)

    def close(self):
        self._closed.set()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("drops out", "no picture"), ("hangs", "no picture"), ("freezes", "frozen"), ("is covered", "covered")],
)
def test_a_failing_camera_is_degraded_within_two_seconds_and_reopened(
    cli, tmp_path, monkeypatch, fault, reason
):
    broken, events = FailingCamera(fault), tmp_path / "events.jsonl"
    cameras = [broken, FailingCamera(None)]

    def open_camera(_):
        # It stays away until the alert is on the disk, which shows that events are written at once.
        if broken.failed_at and not events.read_text():
            raise gazesdk.SourceError("cannot open camera 0")
        return cameras.pop(0)

    monkeypatch.setattr(feed, "open_source", open_camera)
    monkeypatch.setattr(watchdog, "REOPEN_SECONDS", 1.8)
    assert cli("monitor", "0", "--events", events, "--video", tmp_path / "out.avi")[0] == 0
    start, end = read_events(events)
    assert (start["kind"], end["event"], reason in start["reason"], cameras) == ("degraded", "end", True, [])
    assert start["timestamp"] - broken.failed_at < 2
    utc = datetime.fromisoformat(start["utc"].replace("Z", "+00:00"))
    assert abs((datetime.now(timezone.utc) - utc).total_seconds()) < 30


def test_speed_from_can_reaches_the_rules_and_a_dead_broker_is_reported(cli, tmp_path, monkeypatch):

    can = pytest.importorskip("can")
    pytest.importorskip("paho")
    (events := tmp_path / "events.jsonl").touch()
    monkeypatch.setattr(feed, "open_source", lambda _: FailingCamera(None, events.read_text))
    monkeypatch.setattr(
        gazesdk.Tracker, "infer", lambda _, image, at: gazesdk.Result((), None, at, 0, (9, 9))
    )
    monkeypatch.setattr("gazesdk.driver.mqtt.CLOSING_SECONDS", 0.1)
    with can.Bus("truck", "virtual") as bus, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        bus.send_periodic(can.Message(arbitration_id=0x18FEF100, data=bytes([0, 0, 72, 0, 0, 0, 0, 0])), 0.02)
        (settings := tmp_path / "cab.toml").write_text(
            "timing.unseen = 0.3\ncan = {channel = 'truck', interface = 'virtual'}\n"
            f"mqtt = {{host = '127.0.0.1', port = {deaf.getsockname()[1]}}}"
        )
        _, _, messages = cli("monitor", "0", "--settings", settings, "--events", events)
    assert read_events(events)[0]["speed_kmh"] == 72
    assert "did not reach the MQTT broker: 2" in messages


@pytest.mark.skipif(not shutil.which("Xvfb") or sys.platform != "linux", reason="needs Xvfb")
def test_the_window_shows_the_picture():
    pytest.importorskip("tkinter")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    script = (
        "import numpy, tkinter; from gazesdk.io.window import open_window\n"
        "with open_window('cab', print) as show:\n"
        "    show(numpy.full((4, 6, 3), (1, 2, 3), numpy.uint8))\n"
        "    root = tkinter._default_root\n"
        "    print(*root.tk.call(root.winfo_children()[0]['image'], 'get', 5, 3))"
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        try:
            environment = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            assert (
                subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
                == "3 2 1\n"
            )
        finally:
            screen.terminate()
