import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import gazesdk
from gazesdk.cli import setup
from gazesdk.driver import Zone, load_settings
from gazesdk.driver.settings import Area, with_cabin
from gazesdk.driver.setup import cab, dialogue, survey
from gazesdk.io import Frame, Source, feed
from pictures import noisy, portrait, scene, write_video

GOOD = scene((450, 180, 360))


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(survey, "MAX_SAMPLES", 3)


def run(cli, image, *options, rate=15):
    """Gives the exit status, and the lines of the checks that failed."""
    write_video(Path("cab.avi"), [np.ascontiguousarray(image)] * 8, rate)
    status, lines, _ = cli("setup", "cab.avi", "-o", "cab.toml", *options)
    return status, [line for line in lines.splitlines() if line.startswith("FAIL")]


def test_a_good_mounting_passes_and_the_monitor_takes_its_settings(cli):
    assert run(cli, GOOD) == (0, [])
    cabin, face = load_settings("cab.toml").cabin, gazesdk.Tracker().infer(GOOD).primary
    assert (cabin.driver_side, cabin.steering) == ("image_right", "left")
    assert cabin.forward == pytest.approx((face.gaze.yaw, face.gaze.pitch), abs=3)
    assert cv2.imread("cab.setup.jpg").shape[1] == 960
    assert cli("monitor", "cab.avi", "--settings", "cab.toml")[:2] == (0, "")


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (GOOD // 5, "too dark"),
        (GOOD // 80, "too dark"),
        (cv2.convertScaleAbs(GOOD, alpha=1.7), "too bright"),
        (scene((450, 180, 140)), "too small"),
        (scene((450, 180, 80)), "too small"),
        (cv2.GaussianBlur(GOOD, (0, 0), 3), "blurred"),
        (cv2.GaussianBlur(GOOD, (0, 0), 20), "blurred"),
        (GOOD[::-1, ::-1], "upside down: turn the camera, or give --rotate 180"),
        (np.rot90(GOOD), "--rotate 90"),
        (GOOD[:, :512], "toward the picture's right"),
        (scene((160, 180, 320), (480, 180, 320)), "--driver-side"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_named_and_no_other(cli, image, words):
    status, failed = run(cli, image)
    named = [line for line in failed if "face found" not in line]
    assert (status, [words in line for line in named]) == (1, [True]), failed
    assert (Path("cab.toml").exists(), Path("cab.setup.jpg").exists()) == (False, True)


def test_a_slow_camera_fails_and_can_be_forced(cli):
    status, [failed] = run(cli, GOOD, "--force", rate=3)
    assert (status, "3.0 frames a second" in failed, Path("cab.toml").exists()) == (0, True, True)


def test_the_advice_on_turning_works(cli):
    assert run(cli, np.rot90(GOOD), "--rotate", "90") == (0, [])


def test_an_earlier_file_keeps_all_else(cli):
    earlier = "# Van 7\n[Cabin]\nDriver_Side = 'image_left'\n\n[mqtt]\nhost = 'broker.invalid'  # depot\n"
    (path := Path("cab.toml")).write_text(earlier, "utf-8-sig", newline="\r\n")
    path.chmod(0o600)
    assert run(cli, GOOD) == (0, [])
    settings = load_settings(path)
    assert (settings.cabin.driver_side, settings.mqtt.host) == ("image_right", "broker.invalid")
    assert ("# Van 7" in path.read_text(), "# depot" in path.read_text()) == (True, True)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "earlier",
    [
        "zones = {lap = {yaw = [1, 2], pitch = [3, 4]}}\neyes = {sleep = 4}",
        "zones.lap.yaw = [1, 2]\nzones.lap.pitch = [3, 4]\ncabin.vehicle = 'truck'\neyes.sleep = 4",
        "[zones.lap]\nyaw = [1, 2]\npitch = [3, 4]\n[eyes]\n[zones.road]\nyaw = [1, 2]\npitch = [3, 4]",
        "[Zones.Rear_Mirror]\nyaw = [1, 2]\npitch = [3, 4]",
    ],
)
def test_settings_are_merged_into_any_style_of_toml(earlier):
    (path := Path("cab.toml")).write_text(earlier)
    settings = with_cabin(load_settings(path), forward=(3, 4))
    settings = replace(settings, zones=settings.zones | {Zone.REAR_MIRROR: Area(yaw=(20, 40), pitch=(0, 9))})
    cab.write_settings(path, settings)
    assert load_settings(path) == settings


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("cab.avi -o cab.avi", ".toml"),
        ("cab.avi -o broken.toml", "not valid TOML"),
        ("cab.avi -o nowhere/cab.toml", "cannot write"),
        ("cab.avi --steering up", "steering"),
        ("missing.avi", "does not exist"),
        ("faces.jsonl", "no pictures"),
    ],
)
def test_bad_input_is_one_line(cli, arguments, words):
    write_video(Path("cab.avi"), [GOOD] * 2)
    Path("broken.toml").write_text("[")
    status, _, error = cli("setup", *arguments.split())
    assert (status, error.count("\n"), words in error) == (1, 1, True), error


@pytest.mark.parametrize(
    ("inboard", "outboard", "steering"), [("left", "right", "left"), ("right", "left", "right")]
)
def test_the_looks_at_the_mirrors_become_zones(cli, monkeypatch, inboard, outboard, steering):
    # The first look for the driver's mirror goes the wrong way, and the rear-view mirror is skipped.
    looks, shown = ["ahead", inboard, inboard, outboard, None], ["ahead"]

    class Camera(Source):
        name, live = "camera 0", True

        def __iter__(self):
            for number in range(2000):
                time.sleep(0.04)
                if not looks:
                    return
                yield Frame(noisy(portrait("a", shown[-1]), 1, number), time.monotonic(), number)

    def answer(_):
        shown.append(looks.pop(0) or "ahead")
        return "" if looks else "S"

    monkeypatch.setattr(feed, "open_source", lambda _: Camera())
    monkeypatch.setattr("builtins.input", answer)
    monkeypatch.setattr(setup, "LIVE_SECONDS", 0.5)
    monkeypatch.setattr(dialogue, "LOOK_SECONDS", 0.6)
    monkeypatch.setattr(dialogue, "TURNING_SECONDS", 0.2)
    status, lines, _ = cli("setup", "0", "--force")
    settings = load_settings("cab.toml")
    assert (status, looks, settings.cabin.steering, lines.count("no steady look")) == (0, [], steering, 1)
    middles = {zone: np.mean(area.yaw) for zone, area in settings.zones.items()}
    assert middles == pytest.approx({Zone.PASSENGER_MIRROR: 30, Zone.DRIVER_MIRROR: -30}, abs=7)
    tracker, monitor = gazesdk.Tracker(), gazesdk.DriverMonitor(settings=settings)
    for frame, shot in enumerate(["ahead"] * 5 + [outboard] * 5):
        state = monitor.update(tracker.infer(portrait("a", shot), frame / 10))
    assert state.zone is Zone.DRIVER_MIRROR
