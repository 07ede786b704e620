"""`gazesdk eval` on each kind of picture, mostly with an engine whose answer can be worked out by hand."""

import json

import cv2
import msgspec
import numpy as np
import pytest

from gazesdk.datasets import open_dataset
from gazesdk.engines import record
from gazesdk.errors import InputError
from gazesdk.io.heat_map import low_error_share
from pictures import portrait, still, write_video

onnx = pytest.importorskip("onnx")
h5py = pytest.importorskip("h5py")

SIDE = 16
# Yaw is a tenth of the crop's mean level. A clip engine adds that of the frame before.
GRAPH = """<ir_version: 8, opset_import: ["" : 17]>
level (float[N, 1, 16, 16] image {past}) => (float[N, 2] angles {features})
<float[1, 2] gain = {{0.1, 0}}> {{
    mean = GlobalAveragePool(image)
    features = Flatten(mean)
    {total}
    angles = MatMul(total, gain)
}}"""


def engine(folder, region, frames=1):
    parts = {"past": "", "features": "", "total": "total = Identity(features)"}
    if frames > 1:
        total = "before = Flatten(past)\ntotal = Add(features, before)"
        parts = {"past": ", float[N, 1, 1] past", "features": ", float[N, 1] features", "total": total}
    model = onnx.parser.parse_model(GRAPH.format(**parts))
    spec = record.Input(region, SIDE, SIDE, "gray", (0, 0, 0), (1, 1, 1))
    spec = msgspec.structs.replace(spec, frames=frames, features=frames - 1)
    own = record.Record(1, "gaze", spec, record.Angles("degrees", 0, 1, 1), record.Weights("a test", "none"))
    onnx.helper.set_model_props(model, {record.METADATA_KEY: record.encode_record(own)})
    onnx.save(model, folder / "level.onnx")
    return folder / "level.onnx"


def labelled(folder, header, rows):
    lines = [f"file,gaze_yaw,gaze_pitch,{header}"]
    for number, (picture, *cells) in enumerate(rows):
        cv2.imwrite(str(folder / f"{number}.png"), picture)
        lines.append(",".join(map(str, [f"{number}.png", *cells])))
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def flat(level, side=64):
    return np.full((side, side, 3), level, np.uint8)


@pytest.fixture
def report(cli):
    def run(*arguments):
        status, out, err = cli("eval", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def test_the_ranges_of_yaw_and_the_test_split(report, tmp_path):
    # The engine says 10 degrees, so the errors are 2, 10, 80 and 110.
    rows = [(flat(100), yaw, 0, "face", "test") for yaw in (12, 20, 90, -100)]
    labelled(tmp_path, "kind,split", [*rows, (flat(100), 10, 0, "face", "train")])
    options = tmp_path, "--engine", engine(tmp_path, record.FaceBox(0.3))
    scored = report(*options)
    parts = scored, scored["front_180"], scored["front_facing"]
    assert [part["mean"] for part in parts] == pytest.approx([202 / 4, 92 / 3, 6], abs=0.01)
    assert (scored["split"], scored["direct"]) == ("test", 4)
    assert report(*options, "--split", "all")["images"] == 5


def test_a_normalised_face_is_cut_to_the_engines_field(report, tmp_path):
    picture = flat(0)
    picture[14:50, 14:50] = 200
    with h5py.File(tmp_path / "subject0000.h5", "w") as file:
        file["face_patch"], file["face_gaze"] = [picture], [[0, np.radians(-20)]]
    scored = report(tmp_path, "--engine", engine(tmp_path, record.NormalisedFace("eyes_and_nose", 600, 70)))
    assert (scored["direct"], scored["mean"]) == (1, pytest.approx(0, abs=0.01))


def test_clips_go_in_order_with_no_face_in_view(report, tmp_path):
    rows = [
        (flat(200, 70), 30, 0, "head", "one", 5),
        (flat(50, 60), 5, 0, "head", "two", 6),
        (flat(100, 64), 10, 0, "head", "one", 4),
        (flat(40, 80), 24, 0, "head", "one", 6),
    ]
    labelled(tmp_path, "kind,clip,frame", rows)
    scored = report(tmp_path, "--engine", engine(tmp_path, record.HeadBox(1), frames=2))
    assert (scored["answered"], scored["mean"]) == (1, pytest.approx(0, abs=0.01))


def test_a_tight_cut_is_scored_like_the_whole_frame(report, tracker, tmp_path):
    rows = []
    for person in "abc":
        for shot in ("left", "up", "right"):
            face = still(tracker, picture := portrait(person, shot))
            x0, y0, x1, y1 = map(round, face.box)
            rows.append((picture[y0:y1, x0:x1], face.gaze.yaw, face.gaze.pitch, "face"))
    scored = report(labelled(tmp_path, "kind", rows))
    assert (scored["answered"], scored["direct"]) == (1, 0)
    assert scored["mean"] < 3


def test_a_box_picks_the_person(report, tmp_path):
    pair = np.hstack([portrait("a", "left"), portrait("a", "right")])
    rows = [(pair, -30, 0, 60, 90, 230, 260), (pair, 30, 0, 348, 90, 518, 260)]
    scored = report(labelled(tmp_path, "face_x0,face_y0,face_x1,face_y1", rows), "--pad", 0, 0, 290, 0)
    assert scored["answered"] == 1
    assert scored["percentile_95"] < 10


def test_eye_patches_need_direct(cli, report, tmp_path):
    labelled(tmp_path, "kind", [(flat(100), 13, 0, "eye")])
    assert "line 2: the picture shows one eye" in cli("eval", tmp_path)[2]
    assert "needs an --engine" in cli("eval", tmp_path, "--direct")[2]
    scored = report(tmp_path, "--direct", "--engine", engine(tmp_path, record.FaceBox(0)))
    assert scored["mean"] == pytest.approx(3, abs=0.01)


def test_the_low_error_share_counts_cells_not_images():
    targets = np.array([(0, 0), (1, 0), (0, 1), (10, 0), (10, 1), (20, 10), (0, 10)])
    errors = np.array([1, 2, np.nan, 1, 11, np.nan, 4.9])
    assert low_error_share(targets, errors, 5) == 2 / 4


def test_frames_of_a_video_are_labelled_by_time_or_number(report, tmp_path):
    write_video(tmp_path / "clip.avi", [flat(20 * number) for number in range(10)], rate=10)
    rows = "clip.avi,14,0,face,,,,7", "clip.avi,4,0,face,,,0.21,", "clip.avi,9,0,face,0.35,0.55,,"
    header = "file,gaze_yaw,gaze_pitch,kind,start,end,time,frame"
    (tmp_path / "labels.csv").write_text("\n".join([header, *rows]))
    data = open_dataset(tmp_path)
    for pictures in ([picture for _, picture in data.pictures()], [sample.load() for sample in data]):
        assert [picture.mean() for picture in pictures] == pytest.approx([140, 40, 80, 100], abs=3)
    scored = report(tmp_path, "--engine", engine(tmp_path, record.FaceBox(0)))
    assert scored["mean"] == pytest.approx(0.5, abs=0.2)
    for cells, message in [(",,,", "give start and end"), (",,5,", "no frame at 5 s"), (",,,10", "0 to 9")]:
        (tmp_path / "labels.csv").write_text(f"{header}\nclip.avi,0,0,,{cells}")
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            open_dataset(tmp_path)
