"""The steps of a tracked frame, each against a plain reference, with stand-ins for the networks."""

import math

import numpy as np
import pytest

from gazesdk import _core
from gazesdk.angles import angles_of, direction_of
from gazesdk.face.keypoints import mean_face
from gazesdk.face.sectors import bearing_of, sector_at

SEEDS = pytest.mark.parametrize("seed", range(6))
LENS = _core.Lens(600, 600, 320, 240, [0] * 8, False)
SHAPE = mean_face() / abs(mean_face()).max() * np.float32([1, -1, -1])


def picture(rng):
    return _core.Frame(rng.integers(256, size=(60, 80), dtype=np.uint8).repeat(8, 0).repeat(8, 1))


def face_at(rng, size=80.0):
    keypoints = size * (SHAPE + rng.normal(0, 0.002, SHAPE.shape))
    keypoints[68:] = size * np.array([[-0.4, -0.3, 0], [0.4, -0.3 + rng.normal(0, 0.1), 0]])
    return _core.landmarks_of(keypoints + np.append(rng.uniform(150, 330, 2), 0), mean_face(), LENS, 0.9, 0)


def stand_in(cropper, shape, answers, slots=1):
    """A network that gives the rows of `answers` in turn, and the list of the inputs that it saw."""
    inputs, seen = np.zeros((slots, *shape), np.float32), []
    outputs = {name: np.zeros((slots, *rows.shape[1:]), np.float32) for name, rows in answers.items()}

    def run(count):
        for name, rows in answers.items():
            outputs[name][:count] = rows[len(seen) :][:count]
        seen.extend(inputs[:count].copy())

    return _core.Network(cropper, inputs, outputs, run), seen


@SEEDS
def test_halves_are_mirrored_and_standardised(seed):
    rng = np.random.default_rng(seed)
    height, half = rng.integers(1, 40, 2)
    band = rng.uniform(100, 100 + 10.0 ** rng.uniform(-1, 2), (1, height, 2 * half))
    halves = np.concatenate([band[..., :half], band[..., half:][..., ::-1]])
    centred = halves - halves.mean((1, 2), keepdims=True)
    expected = centred / np.sqrt(halves.var((1, 2), keepdims=True) + 4)
    cropper = _core.Cropper(2 * half, height, "gray", halves=True, noise_floor=2)
    np.testing.assert_allclose(cropper.prepare(band), expected, atol=1e-3)


@pytest.mark.parametrize("brightest", [0, 5, 40, 100, 255])
def test_exposure_brightens_only_a_dim_crop(brightest):
    image = np.random.default_rng(0).integers(brightest + 1, size=(21, 35, 3), dtype=np.uint8)
    image[0, 0] = 2 * min(brightest, 127)
    gain = np.clip(120 / max(image.mean() + 2 * image.std(), 1), 1, 8)
    mean, deviation = np.array([[127.5, 0, 10], [127.5, 255, 3]])
    cropper = _core.Cropper(35, 21, "bgr", mean, deviation, auto_exposure=True)
    levels = cropper.cut(_core.Frame(image), np.eye(3)).transpose(1, 2, 0) * deviation + mean
    np.testing.assert_allclose(levels, np.minimum(gain * image, 255), atol=0.05)


def test_exposure_spares_a_small_bright_face_in_the_dark():
    image = np.zeros((100, 100), np.uint8)
    image[40:48, 40:48] = np.linspace(120, 200, 8)
    [levels] = _core.Cropper(100, 100, "gray", auto_exposure=True).cut(_core.Frame(image), np.eye(3))
    assert 200 < levels.max() <= 255 and np.count_nonzero(levels > 254) <= 32


@SEEDS
def test_correlation(seed):
    first, noise = np.random.default_rng(seed).normal(100, 30, (2, 12, 12))
    second = 0.5 * first + seed * noise / 5
    expected = np.corrcoef(first.ravel(), second.ravel())[0, 1]
    assert _core.correlation(first, second) == pytest.approx(expected, abs=2e-3)
    assert _core.correlation(0 * first, 0 * first + seed) == pytest.approx(1)


@SEEDS
def test_following_places_the_corrected_answer_in_the_frame(seed):
    rng, cropper = np.random.default_rng(seed), _core.Cropper(16, 16, "gray", noise_floor=2)
    frame, near, mouth = picture(rng), face_at(rng), rng.uniform(-0.5, 1.5)
    crop = _core.face_crop(near.keypoints, 16, 1.3, 0)
    expected, offset = np.add(near.keypoints, [9, -7, 0]), rng.normal(0, 1, (70, 3))
    in_crop = np.column_stack([expected[:, :2], np.ones(70)]) @ np.linalg.inv(crop).T
    in_crop[:, 2] = expected[:, 2] / math.hypot(*crop[0, :2])
    answers = {
        "keypoints": (in_crop - offset)[None],
        "presence": np.array([[3]]),
        "mouth": np.array([[mouth]]),
    }
    network, seen = stand_in(cropper, (1, 16, 16), answers)
    found, logit, similarity, thumbnail = _core.Follower(network, 1.3, mean_face()).follow(
        frame, LENS, near, _core.face_thumbnail(frame, near), offset
    )
    np.testing.assert_array_equal(seen, [cropper.cut(frame, crop)])
    np.testing.assert_allclose(found.keypoints, expected, atol=1e-3)
    assert (logit, similarity, found.presence) == pytest.approx((3, 1, 0.9))
    assert found.mouth == pytest.approx(np.interp(mouth, (0.1, 0.5, 1), (0, 0.5, 1)))
    plain = _core.Cropper(12, 12, "gray").cut(frame, _core.face_crop(found.keypoints, 12, 1.5, 0.24))
    np.testing.assert_allclose(thumbnail, plain[0], atol=0.01)


@pytest.mark.parametrize("slots", [1, 4])
@SEEDS
def test_eyes_are_read_in_batches_of_any_size(seed, slots):
    rng, cropper = np.random.default_rng(seed), _core.Cropper(32, 10, "gray")
    frame = picture(rng)
    faces = [
        face_at(rng, size) if size else None for size in rng.permutation([0, 15, 22, 60, 70, 80, 90, 99])
    ]
    read = [face for face in faces if face and face.eye_distance >= 16]
    answers = {
        "bins": rng.normal(0, 2, (6, 9)),
        "angles": rng.uniform(-0.5, 0.5, (6, 2)),
        "eyes": rng.uniform(0, [32, 10, 0.7, 1.5], (6, 2, 4)),
        "sigma": rng.uniform(1, 9, (6, 1)),
    }
    network, seen = stand_in(cropper, (1, 10, 32), answers, slots)
    reader = _core.EyeReader(network, 1.8, ("bins", 0, 9, 5, -20), ("angles", 1, 1, -60, 0))
    for face, (*eyes, closed, pupils, gaze, is_clear) in zip(
        faces, reader.read(frame, (*faces,), 16, 20), strict=True
    ):
        if face not in read:
            assert (*eyes, closed, pupils, gaze) == (None, None, False, None, None)
            continue
        index, crop = read.index(face), _core.eye_crop(face.pose, 32, 10, 1.8)
        bins, angles, rows, [sigma] = (values[index] for values in answers.values())
        np.testing.assert_array_equal(seen[index], cropper.cut(frame, crop))
        assert eyes[::-1] == pytest.approx([row[2] if row[3] >= 0.5 else None for row in rows])
        assert is_clear == (rows[:, 3].max() >= 0.7)
        visible = [eye for eye in eyes if eye is not None]
        assert closed == (bool(visible) and max(visible) < 0.25)
        if visible:
            np.testing.assert_allclose(pupils, rows[:, :2] @ crop[:2, :2].T + crop[:2, 2], atol=1e-3)
        yaw = np.average(np.arange(-20, 21, 5), weights=np.exp(bins))
        expected = [*_core.upright_angles(yaw, -60 * angles[1], face.pose.eye_slope), sigma]
        has_gaze = visible and not closed and face.eye_distance >= 20
        assert gaze == (pytest.approx(expected, abs=1e-3) if has_gaze else None)


def test_an_error_in_a_network_reaches_the_caller():
    def run(count):
        raise KeyError(count)

    rng, outputs = np.random.default_rng(0), {"keypoints": np.zeros((1, 70, 3), np.float32)}
    outputs |= dict.fromkeys(("presence", "mouth"), np.zeros((1, 1), np.float32))
    network = _core.Network(_core.Cropper(4, 4, "gray"), np.zeros((1, 1, 4, 4), np.float32), outputs, run)
    with pytest.raises(KeyError):
        _core.Follower(network, 1, mean_face()).estimate(picture(rng), face_at(rng))


@SEEDS
def test_the_filter_joins_and_smooths_as_described(seed):
    rng = np.random.default_rng(seed)
    layer = np.vstack([rng.normal(0, 0.3, (136, 3)), [0, 0, 1]])
    viewing, joined, last = _core.Perceptron([layer]), _core.FaceFilter(), None
    heads, gazes, views = (_core.OneEuroFilter(0.5, 0.031, 2) for _ in range(3))
    facing, variance = np.zeros(3), math.inf
    for seconds in np.arange(40) / 30:
        face, pupils = face_at(rng), rng.uniform(200, 300, (2, 2))
        gaze, small = (rng.uniform([-30, -30, 2], 30) if rng.random() < 0.6 else None for _ in range(2))
        whole = (
            (rng.uniform(-70, 70, 3), rng.uniform(5, 70), rng.random() < 0.5) if rng.random() < 0.4 else None
        )
        from_eyes = gaze is not None and rng.random() < 0.7
        found = joined.update(viewing, face, pupils, gaze, from_eyes, small, whole, seconds)

        keypoints = np.vstack([face.keypoints[:68, :2], pupils])
        angles, doubt, has_face = whole or (
            np.array([face.pose.yaw, face.pose.pitch, face.pose.roll]),
            0,
            True,
        )
        gain = 1 / (1 + doubt**2 / (variance + (400 / 30) ** 2))
        facing, variance = (1 - gain) * facing + gain * direction_of(*angles[:2]), gain * doubt**2
        facing /= np.linalg.norm(facing)
        angles = np.array([*angles_of(*facing), angles[2]])
        by_head = np.array(angles_of(*np.append(_core.head_shape(keypoints), 1) @ layer))
        if not has_face or (whole and math.dist(by_head, angles[:2]) > 35):
            by_head = angles[:2]
        is_square = not whole and min(direction_of(*pair)[2] for pair in (angles[:2], by_head)) >= 0.5
        head = heads.update(angles, seconds)
        if gaze is None:
            expected = [*head[:2], math.hypot(20, doubt)]
            view = by_head if small is None else 0.7 * by_head + 0.3 * small[:2]
            view = np.array(views.update(view, seconds)) if doubt <= 50 else None
        else:
            view = np.array(gazes.update(gaze[:2], seconds))
            expected = [*view, gaze[2] if from_eyes and is_square else max(gaze[2], 20)]
            if from_eyes:
                variances = [36 + (view - by_head) ** 2 / 4, np.full(2, expected[2] ** 2)]
                view = np.average([view, by_head], axis=0, weights=variances)
        if view is not None:
            last = view = view if last is None else view + (last - view) * min(4 / math.dist(view, last), 1)
        np.testing.assert_allclose(found[0], keypoints, atol=1e-4)
        assert found[1:3] == (pytest.approx(head), pytest.approx(expected))
        assert found[3:] == (None if view is None else pytest.approx(view, abs=1e-3), is_square)


@pytest.mark.parametrize(("sigma", "rate", "follows"), [(30, 30, False), (3, 30, True), (30, 3, True)])
def test_a_head_leaps_only_on_a_sure_reading_or_after_a_pause(sigma, rate, follows):
    viewing, joined, face = (
        _core.Perceptron([np.ones((137, 3))]),
        _core.FaceFilter(),
        face_at(np.random.default_rng(0)),
    )
    for n, whole in enumerate([([-90, 0, 0], 10, False)] * 10 + [([50, -70, 0], sigma, False)]):
        _, (yaw, pitch, _), *_ = joined.update(viewing, face, None, None, False, None, whole, n / rate)
    assert (pitch < -55 and yaw > 0) if follows else (pitch > -25 and yaw < -70)


@SEEDS
def test_head_box(seed):
    keypoints = face_at(np.random.default_rng(seed)).keypoints
    middle, half = keypoints[[0, 16], :2].mean(axis=0), 1.9 * np.sqrt(keypoints.var(axis=0).sum())
    assert _core.head_box(keypoints) == pytest.approx([*middle - half, *middle + half], abs=1e-2)


def test_sectors():
    for yaw, pitch in np.random.default_rng(0).uniform([-180, -90], [180, 90], (300, 2)):
        is_along = abs(direction_of(yaw, pitch)[2]) > math.cos(math.radians(10))
        assert _core.sector_of(yaw, pitch) == (None if is_along else sector_at(bearing_of(yaw, pitch)))
