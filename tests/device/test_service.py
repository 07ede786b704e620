import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import gazesdk
from gazesdk.driver import events
from gazesdk.io import Frame, Source, feed
from pictures import face_picture, noisy


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit_and_reads_the_arguments_as_text(cli, tmp_path):
    name = 'a "b" %h $HOME é\nUser=root ; \\'
    unit = tmp_path / "gazesdk-monitor.service"
    unit.write_text(cli("service", "--user", "root", "--", "csi://0?fps=30", "--alarm", "--events", name)[1])
    check = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (check.returncode, unit.name in check.stderr) == (0, False), check.stderr
    dump = subprocess.run(
        check.args, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    [line] = [line for line in dump.stdout.splitlines() if "Command Line:" in line]
    assert line.endswith(
        r'''monitor "csi://0?fps=30" --alarm --events "a \"b\" %h \$\$HOME é\nUser=root ; \\"'''
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-- 0 --video out.mp4", "until the disk is full"),
        ("-- 0 --alarn", "--alarn"),
        ("-- 0 1", "one source"),
        ("-- 0 --settings cab.toml", "in full"),
        ("--user a;b -- 0", "not a user name"),
    ],
)
def test_what_would_fail_at_boot_is_refused_now(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cab.toml").touch()
    status, out, err = cli("service", *arguments.split())
    assert (status != 0, out, cause in err) == (True, "", True)


def test_the_watchdog_starts_after_loading_and_is_fed_while_the_camera_is_silent(cli, tmp_path, monkeypatch):
    heard = []

    class OneFrame(Source):
        name, live = "camera 0", True

        def __init__(self, _):
            with pytest.raises(BlockingIOError):  # the tracker is made by now, and its plans with it
                systemd.recv(99, socket.MSG_DONTWAIT)

        def __iter__(self):
            yield Frame(noisy(face_picture(), 2), time.monotonic(), 0)
            systemd.settimeout(10)
            try:
                heard.extend(systemd.recv(99) for _ in range(3))
            finally:
                os.kill(os.getpid(), signal.SIGTERM)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        monkeypatch.chdir(tmp_path)  # a socket's path must be short
        systemd.bind("notify")
        monkeypatch.setenv("NOTIFY_SOCKET", "notify")
        monkeypatch.setattr(feed, "open_source", OneFrame)
        assert cli("monitor", "0", "--events", "events.jsonl")[0] == 0
    assert heard == [b"READY=1\nWATCHDOG=1"] * 3
    assert [json.loads(line)["event"] for line in (tmp_path / "events.jsonl").read_text().splitlines()] == [
        "start",
        "end",
    ]


@pytest.mark.parametrize(("bounded", "lines"), [(True, {"log": 1, "log.1": 3}), (False, {"log": 10})])
def test_a_live_log_is_bounded(tmp_path, monkeypatch, bounded, lines):
    event = events.Event(1, "start", gazesdk.AlertKind.YAWN, "notice", 1.0, "mouth wide")
    monkeypatch.setattr(events, "MAX_LOG_BYTES", 3 * len(event.to_json()))
    append = events.open_event_log(tmp_path / "log", bounded)
    for _ in range(10):
        append(event)
    assert {path.name: len(path.read_text().splitlines()) for path in tmp_path.iterdir()} == lines


def test_a_full_disk_does_not_stop_the_alarm(tmp_path):
    """The events' file cannot even be made there, and standard output goes there too."""
    (tmp_path / "disk").mkdir()
    fill = "mount -t tmpfs -o size=4k,nr_inodes=2 none disk && head -c 4096 /dev/zero >disk/out"
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{fill} && exec "$@" >>disk/out', "sh"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*unshare, "true"], cwd=tmp_path, capture_output=True).returncode
    ):
        pytest.skip("needs the right to mount a small file system")
    line = gazesdk.Tracker().infer(face_picture(), 0).to_dict()
    asleep = line | {"faces": [line["faces"][0] | {"eyes": {"left": 0, "right": 0, "closed": True}}]}
    (tmp_path / "log.jsonl").write_text(
        "\n".join(json.dumps(asleep | {"timestamp": n / 10}) for n in range(40))
    )
    (tmp_path / "cab.toml").write_text("[alarm]\nplayer = ['sh', '-c', 'basename $0 >>played']")
    monitor = "monitor log.jsonl --alarm --settings cab.toml --events disk/events.jsonl"
    run = subprocess.run(
        [*unshare, sys.executable, "-m", "gazesdk", *monitor.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "cannot write disk/events.jsonl: No space left" in run.stderr
    assert run.returncode != 0
    assert (tmp_path / "played").read_text().split()[-1] == "critical.wav"  # two seconds after the first loss


def test_onnx_runtimes_telemetry_is_off(tmp_path):
    """It would store a device id before it sent anything."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    code = "import os, gazesdk; gazesdk.Tracker(); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    subprocess.run([sys.executable, "-c", code], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_a_service_raises_an_alert_for_a_camera_that_is_not_there_at_the_start(monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with ExitStack() as stack:
        assert next(iter(feed.Feed(stack, "97", gazesdk.Tracker))).cause == "no_camera"


def test_the_unit_has_the_groups_and_the_folder_that_the_monitor_needs(cli):
    unit = cli("service", "--", "0")[1].splitlines()
    assert {"SupplementaryGroups=video audio render dialout", "StateDirectory=gazesdk"} <= set(unit)


def test_a_forked_child_can_use_a_tracker_with_threads_and_exit():
    code = """import gazesdk, numpy, os, signal
tracker = gazesdk.Tracker(threads=2)
if child := os.fork():
    raise SystemExit(os.waitpid(child, 0)[1] != 0)
signal.alarm(30)
tracker.infer(numpy.zeros((64, 64), "uint8"))"""
    subprocess.run([sys.executable, "-c", code], check=True)
