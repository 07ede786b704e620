import subprocess
import sys
from pathlib import Path

import pytest

from gazesdk.cli.demo import DRIVE
from gazesdk.driver import Level
from gazesdk.driver.overlay import LEVEL_COLORS
from gazesdk.io import open_source

EXAMPLE = Path(__file__).parents[2] / "examples" / "driver_fatigue_monitor.py"
# From the script that renders the drive, and the rules.
DUE = {"long_distraction": 11.3, "looking_down": 11.8, "yawn": 18.5, "microsleep": 23.7, "sleep": 25.7}


def test_the_demo_finds_what_was_rendered(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, alerts, _ = cli("demo")
    raised = {line.split()[1]: float(line.split()[0].removeprefix("0:")) for line in alerts.splitlines()}
    assert (status, raised) == (0, pytest.approx(DUE, abs=0.5))
    assert DRIVE.stat().st_size < 2_000_000
    assert "Looking down" in Path("gazesdk-demo/report.html").read_text("utf-8")
    with open_source("gazesdk-demo/drive.mp4") as frames:
        borders = {round(frame.timestamp, 1): frame.image[200, 1].tolist() for frame in frames}
    assert borders[26.6] == pytest.approx(LEVEL_COLORS[Level.CRITICAL], abs=30)
    assert borders[2.0] != pytest.approx(LEVEL_COLORS[Level.CRITICAL], abs=30)


def test_the_example_raises_the_same_alerts():
    lines = subprocess.check_output([sys.executable, EXAMPLE, DRIVE], text=True).splitlines()
    raised = {words[3]: float(words[0]) for words in map(str.split, lines) if words[2] == "start"}
    assert raised == pytest.approx(DUE, abs=0.5)
