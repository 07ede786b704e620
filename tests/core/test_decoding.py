import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazesdk import _core

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(1, 400), st.floats(-10, 10), st.floats(-180, 180), st.sampled_from([0.1, 5, 1e4]))
def test_bins_match_numpy(seed, count, width, offset, gain):
    logits = (np.random.default_rng(seed).standard_normal(count) * gain).astype(np.float32)
    weights = np.exp(logits.astype(np.float64) - logits.max())
    angles = offset + width * np.arange(count)
    mean = np.average(angles, weights=weights)
    spread = np.sqrt(np.average((angles - mean) ** 2, weights=weights))
    assert _core.decode_bins(logits, width, offset) == pytest.approx((mean, spread), abs=1e-3)


@pytest.mark.parametrize("logits", [[0, np.nan], [np.nan, 0], [np.inf, 0], [-np.inf, -np.inf]])
def test_broken_logits_give_no_angle(logits):
    assert np.isnan(_core.decode_bins(logits, 3, 0)).all()


def test_bins_need_a_bin():
    with pytest.raises(ValueError, match="at least one"):
        _core.decode_bins([], 3, 0)


@given(SEEDS, st.floats(0.05, 0.95))
def test_anchors_match_numpy(seed, threshold):
    rng = np.random.default_rng(seed)
    offsets, logits, anchors = (
        rng.uniform(1, 20, (50, 16)),
        rng.normal(0, 3, 50),
        rng.uniform(0, 128, (50, 2)),
    )
    to_frame = _core.turned_crop(300, 200, 2.5, 20, 128, 128)
    centre, first_eye, second_eye = (
        (anchors + offsets[:, at : at + 2]) @ to_frame[:2, :2].T + to_frame[:2, 2] for at in (0, 4, 6)
    )
    scores, half = 1 / (1 + np.exp(-logits)), offsets[:, 2:4] * 2.5 / 2
    expected = np.column_stack([scores, centre - half, centre + half, first_eye, second_eye])[
        scores >= threshold
    ]
    decoded = _core.decode_detections(offsets, logits, anchors, to_frame, threshold)
    np.testing.assert_allclose(decoded, expected, atol=1e-3)


@given(SEEDS, st.integers(0, 60))
def test_suppression_keeps_the_faces_that_opencv_keeps(seed, count):
    rng = np.random.default_rng(seed)
    corners, sizes, scores = (
        rng.uniform(0, 100, (count, 2)),
        rng.uniform(10, 40, (count, 2)),
        rng.uniform(0.1, 1, count),
    )
    kept = cv2.dnn.NMSBoxes(np.hstack([corners, sizes]).tolist(), scores.tolist(), 0, 0.3)
    faces = _core.suppress(np.column_stack([scores, corners, corners + sizes, corners, corners]), 0.3)
    np.testing.assert_allclose(faces[:, 0], scores[list(kept)], rtol=1e-6)


def test_suppression_blends_by_score_and_drops_broken_rows():
    rows = [[0.25, 4, 0, 24, 20, 4, 4, 4, 4], [0.75, 0, 0, 20, 20, 0, 0, 0, 0], [0.9, *[np.nan] * 8]]
    assert _core.suppress(rows, 0.3).tolist() == [[0.75, 1, 0, 21, 20, 1, 1, 1, 1]]


@given(st.lists(st.integers(0, 20), min_size=8, max_size=8))
def test_overlap_counts_pixels(edges):
    boxes = np.sort(np.reshape(edges, (2, 2, 2)), axis=1).reshape(2, 4).tolist()
    masks = np.zeros((2, 20, 20), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
        mask[y0:y1, x0:x1] = True
    assert _core.iou(*boxes) == pytest.approx(masks.all(0).sum() / max(masks.any(0).sum(), 1))


@given(SEEDS)
def test_smoother_matches_the_one_euro_filter(seed):
    rng = np.random.default_rng(seed)
    times, values = np.cumsum(rng.uniform(0.005, 0.2, 30)), rng.normal(0, 10, (30, 2))
    smoother = _core.OneEuroFilter(1.0, 0.05, 2.0)
    expected, velocity = values[0], np.zeros(2)
    assert smoother.update(values[0], times[0]) == values[0].tolist()
    for value, seconds, elapsed in zip(values[1:], times[1:], np.diff(times), strict=True):
        velocity += (1 - np.exp(-2 * np.pi * 2.0 * elapsed)) * ((value - expected) / elapsed - velocity)
        cutoff = 1.0 + 0.05 * np.linalg.norm(velocity)
        expected = expected + (1 - np.exp(-2 * np.pi * cutoff * elapsed)) * (value - expected)
        np.testing.assert_allclose(smoother.update(value, seconds), expected, atol=1e-9)


@pytest.mark.parametrize("rate", [10, 30, 240])
def test_smoother_works_in_seconds_at_any_rate(rate):
    smoother = _core.OneEuroFilter(1.0, 0, 2.0)
    smoother.update([0], 0)
    *_, last = (smoother.update([1], frame / rate) for frame in range(1, rate // 5 + 1))
    assert last == pytest.approx([1 - np.exp(-2 * np.pi * 0.2)])


def test_the_filter_goes_the_short_way_round():
    plain, behind = (_core.OneEuroFilter(1.0, 0.05, 2.0) for _ in range(2))
    for second, angle in enumerate(np.random.default_rng(0).uniform(-20, 20, 30)):
        [expected], [found] = (
            plain.update([angle], second / 30),
            behind.update([angle % 360 - 180], second / 30),
        )
        assert found == pytest.approx(expected % 360 - 180)


def test_smoother_recovers_from_nan():
    smoother = _core.OneEuroFilter(1.0, 0.05, 2.0)
    assert [smoother.update([value], second) for second, value in enumerate([1, np.nan, 5])][-1] == [5]
