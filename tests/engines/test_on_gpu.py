"""For real hardware: `pytest -m gpu -s tests/engines/test_on_gpu.py`. Needs neither PyTorch nor any data."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gazesdk
from gazesdk.angles import angle_between
from gazesdk.engines.cuda import Gpu
from pictures import scene

pytestmark = pytest.mark.gpu

# Engines from `gazesdk export --target tensorrt` to test beside the bundled one, separated as in PATH.
ENGINES = [None, *filter(None, os.environ.get("GAZESDK_TEST_ENGINES", "").split(os.pathsep))]
FRAME = scene((160, 180, 256), (470, 180, 220))
CAMERA_FRAME_SECONDS = 1 / 30


@pytest.fixture(autouse=True)
def gpu(request):
    try:
        return Gpu()
    except gazesdk.EngineError as error:
        if request.config.option.markexpr == "gpu":
            raise  # asked for by name, so a skip would pass for success
        pytest.skip(str(error))


def gazes(tracker):
    tracker.reset()
    return [
        (face.gaze.yaw, face.gaze.pitch) for face in sorted(tracker.infer(FRAME).faces, key=lambda f: f.box)
    ]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_gpu_gives_the_cpus_angles_on_any_thread(engine):
    expected = gazes(gazesdk.Tracker(engine))
    assert len(expected) == 2
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(gazes, [gazesdk.Tracker(engine, device="cuda") for _ in range(2)]):
            assert angle_between(found, expected).max() < (1.0 if engine else 0.1)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_gpu_keeps_up_with_a_camera(engine, gpu):
    medians = {}
    for device in ("cpu", "cuda"):
        tracker, times = gazesdk.Tracker(engine, device=device), []
        for number in range(60):
            start = time.perf_counter()
            tracker.infer(FRAME, timestamp=number * CAMERA_FRAME_SECONDS)
            times.append(time.perf_counter() - start)
        medians[device] = np.median(times[10:])
        name = Path(engine).name if engine else "bundled"
        print(f"\n{name}, {device} ({gpu.name}, {gpu.tensorrt_version}): {1000 * medians[device]:.2f} ms")
    assert medians["cuda"] < CAMERA_FRAME_SECONDS
