import subprocess
import sys
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import pytest

from pictures import scene


def loop_video(path, frames, count):
    """Each picture is encoded only once."""
    pictures = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]
    height, width = frames[0].shape[:2]
    with av.open(path, "w") as video:
        stream = video.add_stream("mjpeg", 25, width=width, height=height, pix_fmt="yuvj420p")
        for number in range(count):
            packet = av.Packet(pictures[number % len(pictures)])
            packet.stream, packet.pts, packet.dts, packet.time_base = stream, number, number, Fraction(1, 25)
            video.mux(packet)
    return path


@pytest.fixture
def recordings(tmp_path):
    """Makes two different videos with the same name."""

    def make(length=8, second_length=8):
        videos = []
        for day, count in enumerate((length, second_length)):
            (tmp_path / f"day{day}").mkdir()
            frames = [scene((130 + 40 * day + n, 120, 200), size=(320, 240)) for n in range(8)]
            videos.append(loop_video(tmp_path / f"day{day}" / "cab [1].avi", frames, count))
        return videos

    return make


@pytest.fixture
def start():
    """Starts the real command, and sees to it that it ends."""
    started = []

    def run(*arguments, prefix=(), **options):
        command = [*prefix, sys.executable, "-m", "gazesdk", *map(str, arguments)]
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def busy_worker():
    """Waits for a worker of `batch` to be part way through a log in `folder`, and gives its process id."""

    def find(batch, folder):
        while batch.poll() is None:
            for descriptors in Path("/proc").glob("[0-9]*/fd") if any(folder.glob(".*/*/*.jsonl")) else ():
                with suppress(OSError):
                    for descriptor in descriptors.iterdir():
                        file = descriptor.readlink()
                        if folder in file.parents and file.suffix == ".jsonl" and file.stat().st_size:
                            return int(descriptors.parent.name)
            time.sleep(0.02)
        pytest.fail(f"the batch ended first: {batch.stderr.read()}")

    return find
