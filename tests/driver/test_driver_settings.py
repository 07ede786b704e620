import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import gazesdk
from gazesdk.driver import Settings, load_settings

TEXT = """[cabin]
driver_side = "image_left"
[eyes]
microsleep = 0.5
[zones.phone_mount]
yaw = [10, 30]
pitch = [-20, 0]
"""


def test_a_file_changes_the_rules_and_the_zones(tmp_path, long_drive):
    (path := tmp_path / "cab.toml").write_text(TEXT)
    trip = long_drive((2, {}), (0.7, {"eyes": 0}), (1, {"gaze": (15, -10)}), settings=path, forward=(0, 0))
    assert (set(trip.raised), trip.last.zone) == ({"microsleep"}, "phone_mount")


@pytest.mark.parametrize("saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.upper()])
def test_how_it_was_saved_does_not_matter(tmp_path, saved):
    (tmp_path / "clean.toml").write_text(TEXT)
    (tmp_path / "saved.toml").write_bytes(saved.encode())
    assert load_settings(tmp_path / "saved.toml") == load_settings(tmp_path / "clean.toml") != Settings()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[eyes]\nmicrosleap = 1", "microsleap"),
        ("[eye]", "eye"),
        ("[eyes]\nsleep = -1", "eyes.sleep"),
        ("[eyes]\nsleep = nan", "eyes.sleep"),
        ("[eyes]\nsleep = 0.5", "sleep = 0.5"),
        ("[eyes]\nsleep = 3\nSleep = 4", "sleep is given twice"),
        ("[cabin]\nvehicle = 'bus'", "bus"),
        ("[zones.roof]\nyaw = [0, 1]\npitch = [0, 1]", "roof"),
        ("[zones.lap]\nyaw = [9, 1]\npitch = [0, 1]", "lower first"),
        ("[can]\nchannel = 'can0'\ndbc = 'a.dbc'", "speed"),
        ("[mqtt]\nhost = 'a'\ntopic = 'b/#'", "mqtt.topic"),
        ("version = 2", "version"),
        pytest.param("version = " + "[" * 5000, "not valid TOML", id="nested"),
        ("[eyes", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    (path := tmp_path / "cab.toml").write_text(text)
    with pytest.raises(gazesdk.InputError, match=rf"cab\.toml.*{named}"):
        load_settings(path)


def test_the_manual_gives_the_true_defaults(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "monitor-settings.md").read_text("utf-8")
    listed = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    for index, text in enumerate(listed):
        (tmp_path / f"{index}.toml").write_text(text, "utf-8")
    loaded = [load_settings(tmp_path / f"{index}.toml") for index in range(len(listed))]
    assert loaded[0] == Settings()
    for table in ("eyes", "drowsiness", "yawn", "distraction", "timing"):
        assert set(msgspec.toml.decode(listed[0])[table]) == set(getattr(Settings(), table).__struct_fields__)


def test_a_released_file_opens_whole(long_drive):
    path = Path(__file__).parents[1] / "data" / "released" / "settings-1.toml"
    stored, loaded = msgspec.toml.decode(path.read_text()), load_settings(path)
    read = msgspec.json.decode(msgspec.json.encode(loaded))
    stored["can"]["dbc"] = str(path.with_name(stored["can"]["dbc"]))
    assert read.pop("version") == stored.pop("version")
    assert {table: {key: read[table][key] for key in keys} for table, keys in stored.items()} == stored
    assert "sleep" in long_drive((3.2, {"eyes": 0, "at": (500, 240)}), settings=loaded).raised


def test_the_monitor_loads_nothing_heavy():
    code = "import gazesdk, sys; gazesdk.DriverMonitor()\n"
    code += "print({'cv2', 'can', 'paho', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
