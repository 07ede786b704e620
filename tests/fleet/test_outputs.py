"""One output that is slow or broken costs no other."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import msgspec
import pytest

import gazesdk
from gazesdk.driver import alarm, restarts
from gazesdk.driver.restarts import SavedCalibration
from gazesdk.driver.settings import Alarm
from gazesdk.io import Frame, Source, feed, pictures
from pictures import noisy, portrait, write_video


@pytest.fixture
def asleep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_video(
        tmp_path / "asleep.avi", [portrait("a", "ahead")] * 5 + [portrait("a", "shut")] * 20, rate=5
    )


def kinds_in(path):
    return [(event["event"], event["kind"]) for event in map(json.loads, path.read_text().splitlines())]


def test_a_full_disk_under_the_video_costs_nothing_else(cli, asleep, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        pictures.shutil, "disk_usage", lambda _: asked.append(0) or (100, 0, 100 * (len(asked) < 4))
    )
    status, _, messages = cli(
        "monitor", asleep, "--video", "out.mp4", "--report", "trip.html", "--events", "log"
    )
    assert (status, set(messages.splitlines())) == (1, {"gazesdk: cannot write out.mp4: the disk is full"})
    assert len(kinds_in(tmp_path / "log")) == 4
    assert "eyes shut for 3 s" in (tmp_path / "trip.html").read_text("utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["asleep.avi", "log", "trip.html"]


def test_a_full_disk_under_the_evidence_is_named_and_not_linked(cli, asleep, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures.shutil, "disk_usage", lambda _: (100, 100, 0))
    status, _, messages = cli("monitor", asleep, "--evidence", "kept", "--report", "trip.html")
    assert (status, {"cannot write kept" in line for line in messages.splitlines()}) == (1, {True})
    page = (tmp_path / "trip.html").read_text("utf-8")
    assert "No clip" in page and "href" not in page


def test_a_closed_pipe_costs_no_file_and_no_picture_is_kept_unasked(asleep, tmp_path):
    command = [sys.executable, "-m", "gazesdk", "monitor", asleep, "--report", "trip.html", "--events", "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert (process.returncode, len(kinds_in(tmp_path / "log"))) == (0, 4)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["asleep.avi", "log", "trip.html"]


def test_a_disk_that_hangs_does_not_delay_the_alarm(cli, tmp_path, monkeypatch, nap):
    """Every write hangs until the alarm has sounded twice. The log holds an alert that a crash left open."""
    monkeypatch.chdir(tmp_path)
    released, fsync, played = threading.Event(), os.fsync, tmp_path / "played"
    monkeypatch.setattr(os, "fsync", lambda file: released.wait() and fsync(file))
    (tmp_path / "log").write_bytes(nap[0].to_json() + b"\n")
    (tmp_path / "cab.toml").write_text(
        "eyes = {microsleep = 0.3, sleep = 0.6}\nalarm.player = ['sh', '-c', 'basename $0 >>played']"
    )
    played.touch()

    class Camera(Source):
        name, live = "camera 0", True

        def __iter__(self):
            for number in range(300):
                time.sleep(0.05)
                yield Frame(noisy(portrait("a", "shut"), 1, number), time.monotonic(), number)
                if "critical" in played.read_text():
                    break
            heard.extend(played.read_text().split())
            released.set()
            os.kill(os.getpid(), signal.SIGINT)

    heard, cameras = [], [Camera()]
    monkeypatch.setattr(
        feed, "open_source", lambda _: cameras.pop() if cameras else gazesdk.io.open_source("gone")
    )
    options = "--alarm --settings cab.toml --events log --evidence kept --video out.avi --state-dir state"
    assert cli("monitor", "0", *options.split())[0] == 0
    assert (heard[0], heard[-1]) == ("warning.wav", "critical.wav")
    assert kinds_in(tmp_path / "log")[:4] == [
        *(("start", "microsleep"), ("end", "microsleep")),
        *(("start", "microsleep"), ("start", "sleep")),
    ]


@pytest.mark.parametrize(
    ("kinds", "times"),
    [(["long_distraction"], 20), (["drowsy"], 2), (["long_distraction", "drowsy"], 20), (["microsleep"], 80)],
)
def test_how_often_a_warning_sounds(states, monkeypatch, kinds, times):
    played, state = [], states((1, "ahead"), (2, "shut"))[-1]
    finished = type("Finished", (), {"returncode": 0, "poll": lambda _: 0})
    monkeypatch.setattr(alarm._Player, "stop", lambda _: None)
    monkeypatch.setattr(
        subprocess, "Popen", lambda command, **_: played.append(command[-1].name) or finished()
    )
    alerts = tuple(msgspec.structs.replace(state.alerts[0], kind=gazesdk.AlertKind(kind)) for kind in kinds)
    with alarm.open_alarm(Alarm(player=("true",)), print) as sound:
        for step in range(80):
            sound(msgspec.structs.replace(state, timestamp=step / 2, alerts=alerts))
    assert played == ["warning.wav"] * times


@pytest.mark.parametrize(
    ("source", "fresh", "spoilt", "restored"),
    [
        ("cam", 180, False, True),
        ("other", 180, False, False),
        ("cam", 0, False, False),
        ("cam", 180, True, False),
    ],
)
def test_the_calibration_outlasts_only_a_quick_restart(
    tmp_path, results, monkeypatch, source, fresh, spoilt, restored
):
    monkeypatch.setattr(restarts, "FRESH_SECONDS", fresh)
    before, after = gazesdk.DriverMonitor(), gazesdk.DriverMonitor()
    for frame in range(300):
        state = before.update(msgspec.structs.replace(results["ahead"], timestamp=frame / 10))
    assert state.calibrated
    with closing(SavedCalibration(tmp_path, "cam", before, pytest.fail)) as saved:
        saved.update(state)
    if spoilt:
        (tmp_path / "learned.json").write_text("{")
    SavedCalibration(tmp_path, source, after, pytest.fail).close()
    assert after.update(results["ahead"]).calibrated == restored
