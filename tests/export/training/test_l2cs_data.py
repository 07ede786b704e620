import shutil

import cv2
import numpy as np
import pytest
from rich.console import Console

from gazesdk import GazeError, Tracker, _core
from gazesdk.angles import angle_between
from gazesdk.datasets import Dataset, Sample, open_dataset
from gazesdk.datasets.framing import Framing
from gazesdk.engines.record import FaceBox, Input
from gazesdk.face.regions import GazeCrop, gaze_crop
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export.convert.faces import collect_faces
from gazesdk_export.data import found_faces
from gazesdk_export.data.found_faces import FoundFaces, Search
from gazesdk_export.data.gaze_crops import Jolt
from gazesdk_export.training.l2cs import Crops
from gazesdk_export.training.l2cs_presets import PRESETS
from gazesdk_export.training.loop import Run
from gazesdk_export.training.splits import read_splits
from pictures import PORTRAITS, scene

RIGHT = PORTRAITS / "a_right.jpg"


def faces_of(samples, cache):
    run = Run(cache, workers=2, console=Console(quiet=True))
    return FoundFaces(Dataset(samples), PRESETS["small"].input, Search(Framing(), cache), run)


def labelled(folder, rows, header="person"):
    folder.mkdir()
    shutil.copy(RIGHT, folder / "a.jpg")
    (folder / "labels.csv").write_text(
        f"file,gaze_yaw,gaze_pitch,{header}\n" + "".join(f"a.jpg,1,2,{row}\n" for row in rows)
    )
    return folder


@pytest.mark.parametrize("preset", ["small", "small-face", "small-eyes", "xgaze"])
def test_a_training_crop_is_the_one_that_inference_cuts(tmp_path, preset):
    spec = PRESETS[preset].input
    crops = Crops(Dataset([Sample("", str(RIGHT), 30, 0)]), spec, Search(Framing(), tmp_path), Run(tmp_path))
    loaded = crops.examples(crops.usable, augment=False).load([0], None)
    np.testing.assert_array_equal(loaded["image"], collect_faces(RIGHT, spec, 1).crops)


def test_a_face_that_the_set_has_normalised_is_taken_whole(tmp_path):
    spec, picture = PRESETS["xgaze"].input, np.random.default_rng(0).integers(0, 255, (448, 448, 3), np.uint8)
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    whole = Sample("", str(tmp_path / "a.png"), 5, -7, kind="normalised", normalisation=spec.region)
    crops = Crops(
        Dataset([whole, Sample("", str(RIGHT), 30, 0), whole]),
        spec,
        Search(Framing(), tmp_path),
        Run(tmp_path),
    )
    loaded = crops.examples(crops.usable, augment=False).load([2, 1], None)
    expected = (picture[..., ::-1] - spec.mean) / spec.deviation
    np.testing.assert_allclose(loaded["image"][0].transpose(1, 2, 0), expected, atol=1e-4)
    np.testing.assert_allclose(loaded["angles"], [(5, -7), (30, 0)], atol=2)


def test_a_jolt_mirrors_eye_patches_as_the_mirrored_face_would(tmp_path):
    spec, picture = PRESETS["small-eyes"].input, cv2.imread(str(PORTRAITS / "a_head_left.jpg"))
    frame = _core.Frame(picture)
    place = gaze_crop(spec, FaceFinder().find(frame)[0])
    plain, mirrored = (Jolt(mirror=mirror).cut(spec, frame, place, (10, 5)) for mirror in (False, True))
    assert plain.image[0, -1, 0] < -10 and mirrored.angles == pytest.approx(
        (-plain.angles[0], plain.angles[1])
    )
    assert np.abs(mirrored.image - plain.image[..., ::-1]).mean() < 0.01


def test_a_jolt_moves_points_and_angles_with_the_picture():
    picture, spots = np.zeros((200, 200, 3), np.uint8), np.float32([(80.5, 80.5), (120.5, 120.5)])
    picture[78:83, 78:83, 2] = picture[118:123, 118:123, 1] = 200
    spec = Input(FaceBox(0), 96, 96, "rgb", (0, 0, 0), (1, 1, 1))
    place, rng = GazeCrop(_core.turned_crop(100, 100, 1.2, 20, 96, 96), 20), np.random.default_rng(0)
    down_right = np.degrees(np.arctan2(1, 2)), np.degrees(np.arcsin(-1 / 6**0.5))  # along (1, -1, 2)
    jolts = [Jolt.drawn(rng)._replace(camera=None) for _ in range(12)]
    assert {jolt.mirror for jolt in jolts} == {False, True}
    for jolt in jolts:
        cut = jolt.cut(spec, _core.Frame(picture), place, down_right)
        seen = np.array(
            [
                np.average(np.indices((96, 96)).T.reshape(-1, 2), 0, plane.ravel()) + 0.5
                for plane in cut.image[:2]
            ]
        )
        np.testing.assert_allclose(cut.points(spots), seen, atol=0.2)
        # A gaze along the line from one spot to the other stays along it.
        x, y = 2**0.5 * (seen[1] - seen[0]) / np.linalg.norm(seen[1] - seen[0])
        assert angle_between(cut.angles, np.degrees([np.arctan2(x, 2), np.arcsin(-y / 6**0.5)])) < 0.2


def test_faces_are_found_where_the_set_points_and_only_once(tmp_path, monkeypatch):
    picture, file = scene((150, 180, 300), (480, 180, 220)), str(tmp_path / "two.png")
    cv2.imwrite(file, picture)
    cv2.imwrite(str(tmp_path / "none.png"), scene())
    large, small = Tracker().infer(picture).faces
    samples = [
        Sample("", file, 0, 0),
        Sample("", file, 0, 0, face_box=small.box),
        Sample("", file, 0, 0, kind="head"),
        Sample("", str(tmp_path / "none.png"), 0, 0),
    ]
    monkeypatch.setattr(found_faces, "SHARD", 3)
    faces = faces_of(samples, tmp_path / "cache")
    assert faces.found.tolist() == [True, True, True, False] and faces.keypoints(3) is None
    for index, face in enumerate([large, small, large]):
        points = faces.keypoints(index)[:68, :2] - faces.shown(index).corner
        assert np.abs(points - face.keypoints[:68]).mean() < 1.5

    with monkeypatch.context() as patch:
        patch.setattr(Framing, "finder", None)
        np.testing.assert_array_equal(faces_of(samples, tmp_path / "cache").keypoints(1), faces.keypoints(1))
    cv2.imwrite(str(tmp_path / "none.png"), picture)
    assert faces_of(samples, tmp_path / "cache").found.all()


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (Sample("a.csv, line 3", "gone.jpg", 0, 0), "line 3: cannot read gone.jpg"),
        (Sample("a.csv, line 4", __file__, 0, 0), "line 4: .* is damaged"),
        (Sample("a.csv, line 5", str(RIGHT), 0, 0, kind="eye"), "line 5: the picture shows one eye"),
    ],
)
def test_a_picture_that_is_no_use_is_named(tmp_path, sample, message):
    with pytest.raises(GazeError, match=message):
        faces_of([sample], tmp_path)


def test_no_person_is_on_both_sides_of_a_split(tmp_path):
    folder = labelled(tmp_path / "a", [f"p{row % 20}" for row in range(100)])
    people = np.array([sample.person for sample in open_dataset(folder)])
    chosen = [frozenset(people[read_splits([folder], seed).held_out]) for seed in (0, 0, 1)]
    assert chosen[0] == chosen[1] != chosen[2] and len(chosen[0]) == 2
    assert read_splits([folder], 0).held_out.sum() == 10
    assert set(people[read_splits([folder], 0, hold_out=["p3"]).held_out]) == {"p3"}
    with pytest.raises(GazeError, match="no person 'p99'"):
        read_splits([folder], 0, hold_out=["p99"])
    with pytest.raises(GazeError, match="at least two people"):
        read_splits([labelled(tmp_path / "b", ["p1"] * 9)], 0)


def test_a_sets_own_splits_are_kept_and_its_test_split_is_never_read(tmp_path):
    own = labelled(tmp_path / "a", ["train", "val", "test", "train"], "split")
    clips = labelled(tmp_path / "b", [f"c{row // 3},{row % 3}" for row in range(12)], "clip,frame")
    splits = read_splits([own, clips], 0)
    assert [sample.split for sample in splits.data][:4] == ["train", "val", "train", ""]
    assert splits.held_out[:3].tolist() == [False, True, False]
    assert sorted(splits.held_out[3:].reshape(4, 3).sum(axis=1)) == [0, 0, 0, 3]
