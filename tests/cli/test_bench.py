import json
import time

import pytest

from gazesdk.engines import convnet
from pictures import scene, write_video


def test_the_stages_add_up_and_a_slow_network_shows_in_its_own(cli, monkeypatch):
    class SlowEyes(convnet.ConvNetRunner):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            run = self.run
            self.run = lambda count: (time.sleep(0.05 * self.record.eye_state), run(count))

    monkeypatch.setattr(convnet, "ConvNetRunner", SlowEyes)
    status, out, _ = cli("bench", "--frames", 12, "--json")
    report = json.loads(out)
    whole = report["stages"].pop("whole frame")
    assert (status, report["frames"], report["frames_with_face"]) == (0, 12, 12)
    assert sum(stage["mean_ms"] for stage in report["stages"].values()) == pytest.approx(
        whole["mean_ms"], abs=0.01
    )
    assert [name for name, stage in report["stages"].items() if stage["mean_ms"] >= 50] == ["network eyes"]
    assert 50 <= whole["p50_ms"] <= whole["p95_ms"] <= whole["p99_ms"] <= whole["max_ms"]
    assert report["paced"]["frames"] == 12 and 0 < report["paced"]["p50_ms"] < 50  # sleep is no CPU time
    assert 20 < report["loaded_memory_mb"] <= report["peak_memory_mb"]


def test_the_table_says_when_only_the_search_was_timed(cli, tmp_path):
    status, out, err = cli("bench", write_video(tmp_path / "empty.avi", [scene()] * 3))
    assert (status, "a face in 0 of 3" in out, "network eyes" in out) == (0, True, False)
    assert "no face was found" in err


def test_a_missing_engine_gets_one_line(cli):
    assert cli("bench", "--engine", "none.onnx") == (1, "", "gazesdk: the engine none.onnx does not exist\n")
