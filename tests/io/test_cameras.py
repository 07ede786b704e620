"""GStreamer runs for real, in the system's Python with its OpenCV, as on a Jetson. V4L2 runs on a double."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk.io import gstreamer, open_source
from pictures import scene, write_video

SYSTEM_PYTHON = "/usr/bin/python3"
# The system's numpy and OpenCV come first; all else is this environment's.
START = f"import site, sys; site.addsitedir({sysconfig.get_path('platlib')!r}); "
RUN = "import gazesdk.cli, gazesdk.io.gstreamer as g; g.OPEN_SECONDS = 5; sys.exit(gazesdk.cli.main())"
DECODE = "avidemux ! jpegdec"


@pytest.fixture(scope="module")
def system_gazesdk():
    probe = f"import sys; assert sys.version_info[:2] == {sys.version_info[:2]}; "
    probe += "import cv2; assert cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER)"
    if (
        not Path(SYSTEM_PYTHON).exists()
        or subprocess.run([SYSTEM_PYTHON, "-c", probe], capture_output=True).returncode
    ):
        pytest.skip("needs python3-opencv and GStreamer's base and good plugins, for this Python version")

    def start(*arguments):
        command = ["timeout", "--signal=KILL", "60", SYSTEM_PYTHON, "-c", START + RUN]
        pipe = subprocess.PIPE
        quiet = os.environ | {
            "OPENCV_LOG_LEVEL": "SILENT"
        }  # as `main` sets it; here OpenCV loads before that
        return subprocess.Popen(
            [*command, *map(str, arguments)], stdout=pipe, stderr=pipe, text=True, env=quiet
        )

    return start


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "a clip.avi", [scene((200 + 9 * n, 180, 260)) for n in range(8)], rate=10)


@pytest.mark.parametrize(
    "pipeline",
    [
        'gst://filesrc location="{}" ! ' + DECODE,
        'filesrc location="{}" ! ' + DECODE + " ! videoconvert ! video/x-raw,format=NV12 ! appsink",
    ],
)
def test_a_file_pipeline_gives_each_frame_with_the_files_time(cli, system_gazesdk, video, pipeline):
    out, err = system_gazesdk("track", pipeline.format(video), "--out", "-").communicate()
    found, expected = (
        list(map(json.loads, text.splitlines())) for text in (out, cli("track", video, "--out", "-")[1])
    )
    assert [line["timestamp"] for line in found] == pytest.approx([n / 10 for n in range(8)]), err
    boxes = [[line["faces"][0]["box"] for line in lines] for lines in (found, expected)]
    assert np.abs(np.subtract(*boxes)).max() < 3  # another decoder; the face moves 9 pixels a frame


def test_a_live_pipeline_ends_cleanly_on_sigterm(system_gazesdk):
    with system_gazesdk("monitor", "gst://videotestsrc is-live=true pattern=black") as monitor:
        alert = monitor.stdout.readline()
        monitor.send_signal(signal.SIGTERM)
        assert monitor.wait() == 0
    assert "UTC  degraded" in alert


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("gst://nosuchsrc password=secret", "cannot open the nosuchsrc pipeline"),
        ('gst://filesrc location="{}" ! ' + DECODE, "also an input"),
    ],
)
def test_a_bad_pipeline_is_named_by_its_cause(system_gazesdk, video, source, cause):
    err = system_gazesdk("track", source.format(video), "--annotated", video).communicate()[1]
    assert (cause in err.splitlines()[-1], "Traceback" in err, "secret" in err) == (True, False, False), err


def test_doctor_finds_gstreamer(system_gazesdk):
    findings = json.loads(system_gazesdk("doctor", "--json").communicate()[0])
    status = {finding["topic"]: finding["status"] for finding in findings}
    assert (status["GStreamer"], status["Self-test"]) == ("ok", "ok")


@pytest.fixture
def captures(monkeypatch):
    """Stands in for a camera that offers only 640x480 at 30 a second, in any format."""
    made = []

    class Capture:
        def __init__(self, *arguments):
            self.arguments, self.order, self.released = arguments, [], False
            self.mode = {
                cv2.CAP_PROP_FRAME_WIDTH: 640,
                cv2.CAP_PROP_FRAME_HEIGHT: 480,
                cv2.CAP_PROP_FPS: 29.97,
            }
            self.get, self.isOpened = lambda setting: self.mode.get(setting, 0), lambda: True
            self.read = lambda: (True, np.zeros((480, 640, 3), np.uint8))
            made.append(self)

        def set(self, setting, value):
            self.order.append(setting)
            self.mode.setdefault(setting, value)

        def release(self):
            self.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: True)
    return made


def test_a_csi_address_becomes_an_argus_pipeline(captures):
    with open_source("csi://1?fps=60") as camera:
        assert (camera.live, camera.name, next(iter(camera)).image.shape) == (
            True,
            "CSI camera 1",
            (480, 640, 3),
        )
    pipeline, backend = captures[0].arguments
    assert backend == cv2.CAP_GSTREAMER
    assert pipeline.startswith("nvarguscamerasrc sensor-id=1 ! video/x-raw(memory:NVMM)")
    assert "width=1280,height=720,framerate=60/1" in pipeline
    assert pipeline.endswith("drop=true")


def test_v4l2_sets_the_format_first_and_refuses_another_mode(captures):
    open_source("v4l2:///dev/video2?fps=30&height=480&width=640&format=mjpg").close()
    assert captures[0].arguments == (2, cv2.CAP_V4L2)
    assert captures[0].order[::3] == [cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FPS]
    with pytest.raises(gazesdk.SourceError, match="does not offer that fps"):
        open_source("v4l2://2?fps=60")
    assert captures[1].released


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("csi://", "number must follow"),
        ("csi://0 ! fakesink", "number must follow"),
        ("csi://0?fps=30 ! fakesink", "fps must be a whole number"),
        ("csi://0?fps=0", "fps must be a whole number"),
        ("csi://0?format=MJPG", "one of width, height, fps"),
        ("csi://0?width=640", "both width and height"),
        ("v4l2://0?format=motion", "a code such as MJPG"),
        ("gst://", "must start with an element"),
    ],
)
def test_a_bad_address_opens_nothing(captures, address, cause):
    with pytest.raises(gazesdk.InputError, match=cause):
        open_source(address)
    assert not captures


def test_without_gstreamer_the_cure_is_named(monkeypatch):
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: False)
    with pytest.raises(gazesdk.SourceError, match=r"CSI camera 0: .*--system-site-packages"):
        open_source("csi://0")


def test_a_file_named_like_a_pipeline_is_a_file(video):
    with open_source(str(video.rename(video.with_name("videotestsrc ! appsink .avi")))) as frames:
        assert (frames.live, frames.frame_count) == (False, 8)
