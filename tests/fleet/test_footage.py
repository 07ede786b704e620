import json
import os
import re
import threading
from pathlib import Path
from urllib.parse import unquote

import cv2
import msgspec
import numpy as np
import pytest

import gazesdk
from gazesdk.driver import footage
from gazesdk.driver.events import Events
from gazesdk.driver.footage import EvidenceRecorder, folder
from gazesdk.driver.settings import Evidence
from pictures import noisy, portrait, scene, write_video


def record(recorder, states, results):
    """In each picture, a white bar reaches as far as the time."""
    events, kept = Events(), []
    for state in states:
        image = np.zeros((65, 256), np.uint8)
        image[:, : round(5 * state.timestamp)] = 255
        kept += recorder.update(image, results["ahead"], state, events.update(state))
    return [event for event in kept if event.event == "start"]


def time_of(picture):
    return (picture[-5, :, 1] > 128).sum() / 5


def times_in(path):
    capture = cv2.VideoCapture(str(path))
    assert capture.get(cv2.CAP_PROP_FPS) == 10
    return [time_of(capture.read()[1]) for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))]


def test_a_clip_runs_from_5_s_before_to_5_s_after_and_overlapping_alerts_share_it(tmp_path, states, results):
    drive = states((9, "ahead"), (4, "shut"), (16, "ahead"), (1.5, "shut"), (2, "ahead"), (12, None))
    with EvidenceRecorder(tmp_path, live=False) as recorder:
        microsleep, sleep, *later = record(recorder, drive, results)
    assert microsleep.clip == sleep.clip == f"{microsleep.id}.webm" != later[0].clip
    assert [(event.still, event.clip) for event in later if event.level == "notice"] == [(None, None)]
    named = {name for event in (microsleep, sleep, *later) for name in (event.still, event.clip) if name}
    assert {path.name for path in tmp_path.iterdir()} == named
    times = times_in(tmp_path / sleep.clip)
    assert (times[0], times[-1], len(times) / 10) == pytest.approx((5, 18.5, 13.5), abs=0.3)
    assert time_of(cv2.imread(str(tmp_path / f"{sleep.id}.jpg"))) == pytest.approx(12, abs=0.3)
    assert b"V_VP8" in (tmp_path / sleep.clip).read_bytes()[:1000]


def test_an_endless_alert_has_a_clip_that_ends(tmp_path, states, results, monkeypatch):
    monkeypatch.setattr(footage, "LONGEST_ALERT_SECONDS", 2)
    with EvidenceRecorder(tmp_path, live=False) as recorder:
        *_, last = record(recorder, states((1, "ahead"), (25, "shut")), results)
    assert times_in(tmp_path / last.clip)[-1] == pytest.approx(last.timestamp + 7, abs=0.3)


def test_the_quota_removes_the_oldest_and_nothing_of_the_users(tmp_path, states, results):
    old = [tmp_path / f"{'a' * 16}-00000{number}.webm" for number in range(3)]
    for age, path in enumerate([*old, mine := tmp_path / "holiday.webm"]):
        path.write_bytes(bytes(400_000))
        os.utime(path, (0, 4e9 - age))  # the clock has been set back since
    with EvidenceRecorder(tmp_path, Evidence(quota_mb=1), live=False) as recorder:
        [event] = record(recorder, states((1, "ahead"), (2, "shut")), results)
    assert set(tmp_path.iterdir()) == {mine, *old[:2], tmp_path / event.still, tmp_path / event.clip}


def test_a_clip_that_a_power_cut_tore_is_finished_by_the_next_run(tmp_path, states, results, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(folder.Folder, "_encode", lambda *_: None)
        with EvidenceRecorder(tmp_path, live=False) as recorder:
            [event] = record(recorder, states((1, "ahead"), (2, "shut")), results)
    frames = folder.frames_path(tmp_path / event.clip)
    frames.write_bytes(frames.read_bytes()[:-100] + bytes(40))
    with EvidenceRecorder(tmp_path, live=False):
        pass
    assert (len(times_in(tmp_path / event.clip)), frames.exists()) == (29, False)


@pytest.mark.parametrize("stuck_unless", ["sys.argv[2] == '0'", "False"])
def test_at_the_end_a_starved_encoder_is_hurried_or_its_clip_postponed(
    tmp_path, states, results, monkeypatch, eventually, caplog, stuck_unless
):
    (stand_in := tmp_path / "encoder.py").write_text(
        f"import sys, time\ntime.sleep(0 if {stuck_unless} else 60)"
    )
    monkeypatch.setattr(folder.encoder, "__file__", str(stand_in))
    monkeypatch.setattr(folder, "GRACE_SECONDS", 0.05)
    monkeypatch.setattr(folder, "CLOSING_SECONDS", 0.2 if (hopeless := stuck_unless == "False") else 30)
    monkeypatch.setattr(footage, "WAITING_FRAMES", 1000)
    with EvidenceRecorder(tmp_path / "kept") as recorder:
        [event] = record(recorder, states((1, "ahead"), (2, "shut"), (7, "ahead")), results)
        eventually(lambda: recorder._folder._process)
    left = folder.frames_path(Path(event.clip)).name if hopeless else event.clip
    assert ("next run" in caplog.text, {path.name for path in (tmp_path / "kept").iterdir()}) == (
        hopeless,
        {event.still, left},
    )


def test_a_disk_that_hangs_holds_up_no_frame_and_little_memory(tmp_path, states, results, monkeypatch):
    released, keep = threading.Event(), folder.Folder.keep_still
    monkeypatch.setattr(folder.Folder, "keep_still", lambda *arguments: released.wait() and keep(*arguments))
    monkeypatch.setattr(footage, "WAITING_JPEGS", 10)
    monkeypatch.setattr(footage, "WAITING_FRAMES", 100)
    with EvidenceRecorder(tmp_path) as recorder:
        events = record(recorder, states((1, "ahead"), (20, "shut")), results)
        recorder._compressing.submit((caught_up := threading.Event()).set, droppable=False)
        assert caught_up.wait(20) and recorder._writing._jobs.qsize() < 20
        released.set()
    assert len(events) >= 3 and all((tmp_path / event.still).exists() for event in events)


@pytest.mark.parametrize("tracked", [True, False])
def test_a_passenger_is_blurred_even_when_the_tracker_misses_them(tmp_path, states, tracked):
    image, tracker = scene((160, 180, 300), (480, 180, 300)), gazesdk.Tracker()
    result = tracker.infer(image, 0)
    passenger, driver = sorted(result.faces, key=lambda face: face.box[0])
    result = msgspec.structs.replace(result, faces=(passenger, driver) if tracked else (driver,))
    state = msgspec.structs.replace(states((1, "ahead"), (2, "shut"))[-1], driver=driver)
    with EvidenceRecorder(tmp_path, Evidence(blur_passengers=True), live=False) as recorder:
        [event] = recorder.update(image, result, state, Events().update(state))
    for picture in (
        cv2.imread(str(tmp_path / event.still)),
        cv2.VideoCapture(str(tmp_path / event.clip)).read()[1],
    ):

        def detail(face, picture=picture):
            x0, y0, x1, y1 = map(round, face.box)
            return (
                cv2.Laplacian(picture[y0:y1, x0:x1], cv2.CV_32F).std()
                / cv2.Laplacian(image[y0:y1, x0:x1], cv2.CV_32F).std()
            )

        assert detail(passenger) < 0.15 and detail(driver) > 0.6


def test_a_batch_has_an_index_whose_links_lead_to_reports_stills_and_clips(cli, tmp_path):
    awake, asleep = (noisy(cv2.resize(portrait("a", shot), (160, 160)), 1) for shot in ("ahead", "shut"))
    trips = {"<b>van & 1/a#1?.avi": [awake] * 5 + [asleep] * 21, "<b>van & 1/b.avi": [awake] * 26}
    trips["bus/c.avi"] = [awake] * 13 + [np.full_like(awake, 90)] * 13
    for name, frames in trips.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_video(tmp_path / "plain.avi", frames, rate=5).rename(tmp_path / name)
    (broken := tmp_path / "<i>.avi").write_text("no video")
    out, sources = tmp_path / "out", [tmp_path / name for name in trips]
    assert cli("monitor", *sources, broken, "--out-dir", out, "--evidence", tmp_path / "kept #1")[0] == 1

    def links(page):
        found = re.findall(r'(?:href|src)="([^"#]+)', page.read_text("utf-8"))
        return [page.parent / unquote(link) for link in found]

    index = (out / "index.html").read_text("utf-8")
    assert "&lt;b&gt;van &amp; 1" in index and "&lt;i&gt;.avi" in index and "<b>" not in index
    rows = [re.sub(r"<[^>]*>", " ", row).split() for row in index.split("<tr>")]
    # In 10 s, one sleep and one microsleep are 360 an hour.
    assert " ".join(rows[2]) == "&lt;b&gt;van &amp; 1 2 trips 0.00 (0:10) 100% 360.0 (1) 360.0 (1)"
    assert (rows[3][0], int(rows[3][5].rstrip("%"))) == ("bus", pytest.approx(50, abs=10))
    nap, calm, empty = links(out / "index.html")
    assert {path.suffix for path in links(nap) if path.exists()} == {".jpg", ".webm"}
    assert all(path.exists() for path in links(nap)) and links(calm) == []
    assert ["<td>Eyes shut" in page.read_text("utf-8") for page in (nap, empty)] == [True, False]
    assert ["<td>Not seen" in page.read_text("utf-8") for page in (nap, empty)] == [False, True]

    summary = next(out.glob("b-*.trip.json"))
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"version": 2}))
    status, _, messages = cli("monitor", sources[2], "--out-dir", out, "--vehicle", "Coach")
    assert (status, "upgrade gazesdk" in messages, len(links(out / "index.html"))) == (0, True, 2)
    assert "Trips of Coach" in (out / "index.html").read_text("utf-8")
