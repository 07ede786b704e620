"""Our readers, on good files with a few things changed: each is read and used, or refused in one line.

For a longer search: python -m pytest tests/test_fuzz.py --hypothesis-profile=long
"""

import json
import re
import signal
import struct
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gazesdk
from gazesdk.cli.monitor import watch
from gazesdk.datasets.plain import read_plain
from gazesdk.driver.dbc import Database
from gazesdk.driver.events import Event, open_event_log
from gazesdk.driver.trip import Outputs
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.plan import MAGIC, read_plan
from gazesdk.engines.record import METADATA_KEY, encode_record
from gazesdk.io import open_source
from gazesdk.io.labels import read_labels
from gazesdk.scene import read_openpose
from pictures import face_picture, write_video

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # it would be a second line, and a NaN

HANG_SECONDS = 20  # of CPU time; a case takes milliseconds
TOKEN = re.compile(rb"-?\d[\d.e+-]*|\w+|.", re.DOTALL)
NUMBERS = [
    *b"0 -0 1 -1 2 0.5 4096 16384 2147483648 18446744073709551616 1e-320 1e-9 1e9 1e39 -1e39".split(),
    *b'1e200 1e308 -1e308 1e999 nan inf NaN null true [] {} [1] "1" 1,5 1_0 0x1 2001-02-30'.split(),
    b"9" * 5000,
]
SCRAPS = [
    *(bytes([byte]) for byte in b"[]{}<>\"',;:=#&*!.\\/%\t\r\n\0\xff -"),
    *(b"[" * 5000, b'{"a":' * 5000, b"a." * 2000, b"x" * 5000, b"\\ud800", b"\\u0000", b"\\U99999999"),
    *(b"\xef\xbb\xbf", b"\xed\xa0\x80", b"&a ", b"*a ", b"!!python/object ", b"&#0;", b"\n---\n"),
]


@st.composite
def changed(draw, good):
    """Most changes put in an awkward number, since those get past the parser."""
    tokens = TOKEN.findall(good)
    # Nearly all of a log's numbers are keypoints, so a number is picked by the word before it.
    numbers, word = {}, b""
    for index, token in enumerate(tokens):
        if token.lstrip(b"-")[:1].isdigit():
            numbers.setdefault(word, []).append(index)
        elif token[:1].isalpha():
            word = token
    anywhere, words = st.integers(0, len(tokens) - 1), sorted(set(re.findall(rb"[a-z_]+", good)))
    for change in draw(
        st.lists(st.sampled_from(["number"] * 5 + ["swap", "add", "cut"]), min_size=1, max_size=3)
    ):
        if change == "number":
            places = numbers[draw(st.sampled_from(list(numbers)))]
            tokens[draw(st.sampled_from(places))] = draw(st.sampled_from(NUMBERS))
            continue
        at = draw(anywhere)
        if change == "cut":
            length = draw(st.sampled_from([1, 2, 5, 20, len(tokens)]))
            tokens[at : at + length] = [b""] * len(tokens[at : at + length])
        else:
            scrap = draw(st.sampled_from(SCRAPS) | st.sampled_from(words) | st.binary(max_size=4))
            tokens[at] = scrap + (tokens[at] if change == "add" else b"")
    return b"".join(tokens)


@contextmanager
def no_hang():
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it hangs"))
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def fuzz(path, good, use, packed=bytes, effort=3):
    """`packed` makes the file from the text that is changed. So few changes need no shrinking."""
    good = good.encode() if isinstance(good, str) else good
    path.write_bytes(packed(good))
    use(path)

    @settings(max_examples=round(effort * settings().max_examples), phases=[Phase.generate])
    @given(changed(good))
    def check(content):
        path.write_bytes(packed(content))
        try:
            with no_hang():
                use(path)
        except gazesdk.GazeError as error:
            assert "\n" not in str(error)

    check()


@cache
def result():
    return gazesdk.Tracker().infer(face_picture(), 0)


def assert_finite(answer):
    json.dumps(answer, allow_nan=False)


@pytest.mark.parametrize("name", ["eyes", "face_detector_near"])
def test_engine_record(tmp_path, name):
    model, marker = onnx.load(bundled_file(f"{name}.onnx")), "@" * 20_000
    [entry] = [entry for entry in model.metadata_props if entry.key == METADATA_KEY]
    good, entry.value = entry.value, marker
    content = model.SerializeToString()

    def use(path):
        if name != "eyes":
            return Loader().open(path, "detector")
        Loader().open(path, "gaze")  # refuses most at a tenth of a Tracker's cost
        return assert_finite(gazesdk.Tracker(path).infer(face_picture()).to_dict())

    def packed(text):
        return content.replace(marker.encode(), text.ljust(len(marker))[: len(marker)])

    fuzz(tmp_path / "engine.onnx", good, use, packed, effort=0.5)


def test_plan_header(tmp_path):
    record = json.loads(encode_record(Loader().bundled("eyes", "gaze").record))
    header = {
        "version": 1,
        "record": record,
        "source": "a",
        "gpu": "Orin",
        "tensorrt": "10.3",
        "max_batch": 4,
    }

    def packed(text):
        return MAGIC + struct.pack("<II", len(text), zlib.crc32(text + b"plan")) + text + b"plan"

    fuzz(tmp_path / "a.engine", json.dumps(header), read_plan, packed)
    fuzz(tmp_path / "a.engine", packed(json.dumps(header).encode()), read_plan, effort=1)


def test_calibration(tmp_path):
    good = json.dumps({"version": 1, "yaw": [1, 0.1, 0, 0, 0], "pitch": [-2, 0, 0.1, 0, 0]})
    fuzz(
        tmp_path / "a.json",
        good,
        lambda path: assert_finite(gazesdk.Calibration.load(path).corrected(1, 2, 3, 4)),
    )


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_camera(tmp_path, tracker, suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name in ("image_width", "image_height"):
        storage.write(name, 256)
    storage.write("camera_matrix", np.array([[300.0, 0, 128], [0, 300, 128], [0, 0, 1]]))
    storage.write("distortion_coefficients", np.array([[-0.25, 0.125, 0, 0, 0]]))

    def use(path):
        tracker._camera = gazesdk.Camera.load(path)  # a new Tracker would cost many times the rest
        tracker.reset()
        assert_finite(tracker.infer(face_picture(), boxes=[result().primary.box]).to_dict())

    fuzz(tmp_path / f"camera{suffix}", storage.releaseAndGetString(), use, effort=1.5)


def log_text():
    line = result().to_dict()
    [face] = line["faces"]
    other = face | {"id": 1, "box": [0, 0, 80, 80]}
    shut = face | {"eyes": {"left": 0, "right": 0, "closed": True}}
    lines = [(0, [face]), (0.5, [face, other]), (1, [shut]), (1.5, [shut]), (2, [shut]), (2.5, [])]
    return "".join(json.dumps(line | {"timestamp": at, "faces": faces}) + "\n" for at, faces in lines)


def test_settings(tmp_path):
    manual = (Path(__file__).parents[1] / "docs" / "monitor-settings.md").read_text("utf-8")
    good = re.sub(" *#.*", "", max(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL), key=len))
    results = [gazesdk.Result.from_dict(json.loads(line)) for line in log_text().splitlines()]
    good += (
        "[can]\nchannel = 'can0'\ndbc = 'a.dbc'\nspeed = 'v'\nbitrate = 250000\n[mqtt]\nhost = 'a'\nport = 1"
    )

    def use(path):
        monitor = gazesdk.DriverMonitor(settings=path)
        for seen in results:
            monitor.update(seen, 80)

    fuzz(tmp_path / "cab.toml", good, use)


def test_track_log(tmp_path):
    def use(path):
        monitor, report = gazesdk.DriverMonitor("centre"), tmp_path / "trip.html"
        watch(str(path), monitor, gazesdk.Tracker, Outputs(report=report), [], quiet=True)
        assert not re.search(r"\b(nan|inf)\b", report.read_text("utf-8"))

    fuzz(tmp_path / "faces.jsonl", log_text(), use, effort=1.5)


def test_event_log(tmp_path):
    event = Event(1, "start", gazesdk.AlertKind.SLEEP, "critical", 3.0, "eyes shut for 3 s")

    def use(path):
        before = path.read_bytes()
        open_event_log(path)(event)
        after = path.read_bytes()
        assert after.startswith(before) and after.split(b"\n")[-2:] == [event.to_json(), b""]

    fuzz(tmp_path / "events.jsonl", event.to_json() + b"\n", use, effort=0.5)


def test_dbc(tmp_path):
    good = """BO_ 2566844926 CCVS: 8 X
 SG_ Page M : 0|2@1+ (1,0) [0|3] "" X
 SG_ Speed m1 : 8|32@1- (0.5,-1) [0|250] "km/h" X
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","J1939PG";
BA_ "VFrameFormat" BO_ 2566844926 1;
SIG_VALTYPE_ 2566844926 Speed : 1;
SG_MUL_VAL_ 2566844926 Speed Page 1-2;
"""
    fuzz(tmp_path / "car.dbc", good, lambda path: Database.load(path).signal("Speed").raw(b"\1" * 8))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_video(tmp_path, suffix):
    good = write_video(tmp_path / f"a{suffix}", [face_picture()[:16, :16]] * 3).read_bytes()

    def use(path):
        with open_source(path) as frames:
            assert_finite([frame.timestamp for frame in frames])

    fuzz(tmp_path / f"a{suffix}", good * 2, use, effort=0.7)


def test_openpose_keypoints(tmp_path):
    good = json.dumps({"version": 1.3, "people": [{"face_keypoints_2d": [10.5, 20.5, 0.9] * 70}, {}]})

    def use(path):
        assert_finite([points.tolist() for points in read_openpose(path) if points is not None])

    fuzz(tmp_path / "keypoints.json", good, use)


@pytest.mark.parametrize("read", [read_labels, read_plain])
def test_labels(tmp_path, read):
    (tmp_path / "a.png").touch()
    np.save(tmp_path / "keypoints.npy", np.zeros((2, 70, 2), np.float32))
    good = (
        "file,gaze_yaw,gaze_pitch,subject,kind,clip,frame,keypoints,face_x0,face_y0,face_x1,face_y1\n"
        'a.png,1.5,-2,ann,frame,one,0,0,1,2,30,40\n"a.png",3,4,bob,,,,,,,,\n'
    )
    fuzz(tmp_path / "labels.csv", good, lambda path: list(read(path)), effort=2)
