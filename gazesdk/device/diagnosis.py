"""Checks the libraries and back ends, and that the tracker gives sound results on them."""

import platform
import shutil
import subprocess
from collections.abc import Generator, Iterator, Sequence
from importlib import import_module
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime

from gazesdk.angles import angle_between
from gazesdk.arrays import Pixels, Vector
from gazesdk.device.board import check_board, check_cameras, is_jetson
from gazesdk.device.finding import Finding
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.onnx import one_line
from gazesdk.errors import EngineError, GazeError
from gazesdk.tracking.tracker import Tracker

FRAMES = 5
MAX_GPU_DEGREES = 0.5
MAX_MIRROR_DEGREES = 10.0  # no network is exactly symmetric; a wrong crop or kernel is off by far more
REINSTALL = "reinstall gazesdk and onnxruntime"


def diagnose(clip: Path) -> Iterator[Finding]:
    """`clip` is a video that starts with one face in plain view."""
    yield from check_board()
    versions = f"{version('gazesdk')} on Python {platform.python_version()}, numpy {np.__version__}"
    yield Finding("gazesdk", "ok", versions)
    yield Finding("CPU", "ok", f"ONNX Runtime {onnxruntime.__version__}")
    has_gpu = yield from _check_gpu()
    has_opencv = yield from _check_opencv()
    has_pyav = yield from _check_pyav()
    yield from check_cameras()
    if has_opencv and has_pyav:
        yield from _self_test(clip, has_gpu)
    else:
        yield Finding("Self-test", "missing", "not run", "it needs OpenCV and PyAV, to read its video")


def _check_gpu() -> Generator[Finding, None, bool]:
    try:
        gpu = Gpu()
    except EngineError as error:
        install = "sudo apt install nvidia-jetpack" if is_jetson() else "install NVIDIA's driver and CUDA"
        cure = f"only large networks of your own need one: {install}, then gazesdk's tensorrt extra"
        yield Finding("GPU", "missing", str(error), cure)
        return False
    yield Finding(
        "GPU", "ok", f"{gpu.name}, TensorRT {gpu.tensorrt_version}; gazesdk bench --compare times it"
    )
    return True


def _check_opencv() -> Generator[Finding, None, bool]:
    try:
        cv2 = import_module("cv2")
    except (ImportError, AttributeError) as error:  # the second comes of a build for another numpy
        if "numpy" in str(error) or "_ARRAY_API" in str(error):
            cure = "pip install 'numpy<2'"
        elif is_jetson():
            cure = "sudo apt install python3-opencv, and make the venv with --system-site-packages"
        else:
            cure = "pip install opencv-python-headless"
        yield Finding("OpenCV", "failed", one_line(error), cure)
        return False
    yield Finding("OpenCV", "ok", f"{cv2.__version__} in {Path(cv2.__file__ or '').parent}")
    yield _check_gstreamer()
    return True


def _check_pyav() -> Generator[Finding, None, bool]:
    try:
        av = import_module("av")
    except ImportError as error:
        yield Finding("PyAV", "missing", f"video files cannot be read: {one_line(error)}", "pip install av")
        return False
    has_gpl = av.codecs_available & {"libx264", "libx265"}
    yield Finding("PyAV", "ok", f"{av.__version__}, {'with' if has_gpl else 'without'} x264 and x265 (GPL)")
    return True


def _check_gstreamer() -> Finding:
    from gazesdk.io import gstreamer

    if not gstreamer.has_gstreamer():
        return Finding("GStreamer", "missing", "csi:// and pipelines cannot be read", gstreamer.NO_GSTREAMER)
    try:
        with gstreamer.open_pipeline("videotestsrc is-live=true") as pattern:
            next(iter(pattern))
    except GazeError:
        cure = "sudo apt install gstreamer1.0-plugins-base gstreamer1.0-plugins-good"
        return Finding("GStreamer", "missing", "a test pattern gave no frame", cure)
    if is_jetson() and not _has_element("nvarguscamerasrc"):
        cure = "sudo apt install gstreamer1.0-tools nvidia-l4t-gstreamer"
        return Finding("GStreamer", "missing", "gst-inspect-1.0 finds no nvarguscamerasrc, for csi://", cure)
    return Finding("GStreamer", "ok", "a test pattern came through")


def _has_element(name: str) -> bool:
    inspector = shutil.which("gst-inspect-1.0")
    return bool(
        inspector and not subprocess.run([inspector, "--exists", name], capture_output=True).returncode
    )


def _self_test(clip: Path, has_gpu: bool) -> Iterator[Finding]:
    from gazesdk.io import open_source

    try:
        with open_source(clip) as source:
            images = [frame.image for frame in islice(source, FRAMES)]
        on_cpu, mirrored = _angles(Tracker(), images), _angles(Tracker(mirror=True), images)
    except GazeError as error:
        yield Finding("Self-test", "failed", str(error), REINSTALL)
        return
    words = f"a face in {len(images)} frames; their mirror images are"
    yield _agreement("Self-test", on_cpu, mirrored * [-1, 1], words, MAX_MIRROR_DEGREES, REINSTALL)
    if has_gpu:
        cure = "delete the cached plans and run gazesdk build; until that passes, use --device cpu"
        try:
            in_float, on_gpu = _angles(Tracker(), images), _angles(Tracker(device="cuda"), images)
        except GazeError as error:
            yield Finding("GPU test", "failed", str(error), cure)
        else:
            yield _agreement("GPU test", in_float, on_gpu, "the GPU and the CPU are", MAX_GPU_DEGREES, cure)


def _angles(tracker: Tracker, images: Sequence[Pixels]) -> Vector:
    """Yaw and pitch of the gaze and of the head, in each picture."""
    angles = []
    for image in images:
        face = tracker.infer(image).primary
        if face is None or face.gaze.source != "eyes":
            raise EngineError("the tracker did not find the eyes in the test video")
        angles += [(face.gaze.yaw, face.gaze.pitch), (face.head.yaw, face.head.pitch)]
    return np.array(angles)


def _agreement(topic: str, expected: Vector, found: Vector, words: str, limit: float, cure: str) -> Finding:
    apart = float(angle_between(expected, found).max())
    detail = f"{words} {apart:.2f}° apart ({limit:g}° allowed)"
    return Finding(topic, "ok", detail) if apart <= limit else Finding(topic, "failed", detail, cure)
