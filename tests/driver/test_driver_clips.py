"""The real tracker on real clips. The benchmark also degrades them."""

import runpy
from pathlib import Path

import pytest

import gazesdk
from gazesdk.io import open_source

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "monitor_clips.py"))


@pytest.mark.parametrize(("name", "clip"), BENCHMARK["CLIPS"].items(), ids=BENCHMARK["CLIPS"])
def test_a_clip_raises_its_alerts_and_no_others(shared, name, clip):
    tracker = gazesdk.Tracker()
    with open_source(shared / "data" / "videos" / name) as frames:
        results = (tracker.infer(frame.image, frame.timestamp) for frame in frames)
        alerts = BENCHMARK["raised_alerts"](results, clip)
    assert BENCHMARK["passes"](alerts, clip), alerts
