"""`gazesdk train sectors`."""

import json

import cv2
import numpy as np
import onnx
import pytest

import gazesdk
from gazesdk.scene import SectorClassifier, read_openpose
from pictures import PORTRAITS, still, write_video

torch = pytest.importorskip("torch")
from gazesdk_export.data.sector_samples import read_samples  # noqa: E402
from gazesdk_export.networks.sector_net import SectorNet  # noqa: E402
from gazesdk_export.training.sectors import categorical_hinge  # noqa: E402

VIEWERS = [cv2.imread(str(PORTRAITS.with_name("viewers") / f"sector_{sector}.jpg")) for sector in range(12)]


@pytest.fixture(scope="module")
def openpose(tmp_path_factory):
    """Each viewer's keypoints, jittered. The labels are reversed, so that no built-in answer can pass."""
    folder, tracker, rng = tmp_path_factory.mktemp("openpose"), gazesdk.Tracker(), np.random.default_rng(0)
    rows = ["file,sector"]
    for sector, picture in enumerate(VIEWERS):
        for number, points in enumerate(still(tracker, picture).keypoints + rng.normal(0, 0.3, (10, 70, 2))):
            people = [{"face_keypoints_2d": np.column_stack([points, np.ones(70)]).ravel().tolist()}]
            (folder / f"{sector}_{number}.json").write_text(json.dumps({"people": people}))
            rows.append(f"{sector}_{number}.json,{(sector + 6) % 12}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def test_the_network_is_the_papers():
    widths = [layer.weight.shape[::-1] for layer in SectorNet("distances").layers[::2]]
    assert widths == [(70, 140), (140, 280), *[(280, 280)] * 7, (280, 12)]


def test_the_hinge_is_that_of_keras():
    chances = torch.tensor([[0.5, 0.3, *[0.02] * 10]] * 2)
    assert categorical_hinge(chances.log(), torch.tensor([0, 1])).item() == pytest.approx((0.8 + 1.2) / 2)


@pytest.mark.parametrize(
    ("options", "operator"),
    [
        (("--features", "distances", "--precision", "int8"), "QuantizeLinear"),
        (("--optimiser", "nadam", "--precision", "fp16", "--target", "tensorrt"), "Cast"),
        (
            ("--optimiser", "adamax", "--loss", "hinge", "--precision", "int8", "--target", "tensorrt"),
            "QuantizeLinear",
        ),
    ],
)
def test_a_trained_engine_fills_the_sector(cli, openpose, tmp_path, options, operator):
    out = tmp_path / "sectors.onnx"
    status, _, said = cli("train", "sectors", openpose, "-o", out, "--steps", 80, *options)
    assert status == 0 and "24 held out" in said
    assert operator in {node.op_type for node in onnx.load(out).graph.node}
    tracker = gazesdk.Tracker(sectors=out)
    faces = [still(tracker, picture) for picture in VIEWERS]
    assert sum(face.sector == (sector + 6) % 12 for sector, face in enumerate(faces)) >= 10
    assert SectorClassifier(out).classify(np.ones((70, 2))) is None
    with pytest.raises(gazesdk.EngineError, match="sectors engine, where a gaze engine"):
        gazesdk.Tracker(out)


def test_an_engine_is_fine_tuned_from_where_it_stood(cli, openpose, tmp_path):
    first, second, training = (
        tmp_path / "first.onnx",
        tmp_path / "second.onnx",
        ("train", "sectors", openpose),
    )
    assert cli(*training, "-o", first, "--steps", 80, "--features", "distances")[0] == 0
    assert cli(*training, "-o", second, "--steps", 1, "--start-from", first, "--seed", 1)[0] == 0
    faces = [read_openpose(openpose / f"{sector}_0.json")[0] for sector in range(12)]
    before, after = (list(map(SectorClassifier(engine).classify, faces)) for engine in (first, second))
    assert before == after and len(set(after)) >= 10
    assert (
        "leave out --features" in cli(*training, "-o", second, "--start-from", first, "--features", "xy")[2]
    )


def test_footage_is_labelled_by_its_red_marker(tracker, tmp_path):
    def frame(*markers):
        picture = np.pad(VIEWERS[0], [(128,), (208,), (0,)], "edge")
        for marker in markers:
            cv2.circle(picture, marker, 14, (30, 20, 220), -1)
        return picture

    frames = [frame((560, 60)), frame(), frame((100, 400), (500, 400)), frame((100, 400))]
    samples = read_samples(write_video(tmp_path / "marker.avi", frames), tracker)
    for sample, marker in zip(samples, [(560, 60), (100, 400)], strict=True):
        step = (marker - sample.keypoints[30]) * (1, -1)
        np.testing.assert_allclose(sample.direction[:2], step / np.linalg.norm(step), atol=0.01)


def test_labels_as_a_spreadsheet_saves_them(openpose, tracker):
    rows = ["File; Subject ;Head Yaw;Head Pitch", "0_0.json; Anna ;30,5;0", "0_1.json;anna;0;-30"]
    (labels := openpose / "saved.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    first, second = read_samples(labels, tracker)
    assert first.group == second.group
    assert (first.direction[0], second.direction[1]) == pytest.approx((np.sin(np.radians(30.5)), -0.5))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("file,sector\n", "has no rows"),
        ("file,colour\na.jpg,1", "needs the columns"),
        ("file,sector\na.jpg,12", "line 2: sector must be a whole number from 0 to 11"),
        ("file,sector\nb.jpg,1", "line 2: there is no image"),
        ("file,sector\na.jpg,1", "must be held out"),
        (None, "no frame with one face and one red marker"),
    ],
)
def test_bad_data_is_named(cli, tmp_path, labels, message):
    cv2.imwrite(str(tmp_path / "a.jpg"), VIEWERS[0])
    if labels:
        (tmp_path / "labels.csv").write_text(labels)
    status, _, error = cli("train", "sectors", tmp_path, "-o", tmp_path / "out.onnx")
    assert status == 1 and message in error and error.count("\n") == 1
    assert not list(tmp_path.glob("out*"))
