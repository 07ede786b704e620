import threading

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazesdk import _core

RNG = np.random.default_rng(0)
NOISE = RNG.integers(0, 256, (90, 130, 4), np.uint8)
ROUNDING = 0.02  # levels; coordinates are float32


def crop(pixels, to_frame, size=(37, 23), color="bgr", source="bgr", **options):
    tensor = np.full((1 if color == "gray" else 3, size[1], size[0]), np.nan, np.float32)
    _core.Cropper(*size, color, **options).crop(_core.Frame(pixels, source), to_frame, tensor)
    return tensor


def bilinear(pixels, to_frame, size):
    """Plain NumPy, with the frame's edge repeated."""
    x, y = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
    x, y, w = np.tensordot(to_frame, [x, y, np.ones_like(x)], 1)
    height, width = pixels.shape[:2]
    x, y = np.clip(x / w - 0.5, 0, width - 1), np.clip(y / w - 0.5, 0, height - 1)
    total = 0
    for column in (np.floor(x), np.floor(x) + 1):
        for row in (np.floor(y), np.floor(y) + 1):
            weight = (1 - abs(x - column)) * (1 - abs(y - row))
            total += weight * pixels[row.astype(int) % height, column.astype(int) % width].transpose(2, 0, 1)
    return total


@given(st.floats(-20, 150), st.floats(-20, 110), st.floats(0.2, 2), st.floats(-180, 180), st.floats(-1, 1))
def test_matches_plain_bilinear(x, y, scale, degrees, perspective):
    to_frame = _core.turned_crop(x, y, scale, degrees, 37, 23) @ [
        [1, 0, 0],
        [0, 1, 0],
        [perspective / 500, 0, 1],
    ]
    expected = bilinear(NOISE[..., :3], to_frame, (37, 23))
    np.testing.assert_allclose(crop(NOISE, to_frame), expected, atol=ROUNDING)


def test_turns_as_opencv_does():
    smooth = cv2.GaussianBlur(NOISE[..., :3], (0, 0), 2)
    matrix = cv2.getRotationMatrix2D((64.5, 44.5), 30, 1)
    expected = cv2.warpAffine(smooth, matrix, (130, 90), borderMode=cv2.BORDER_REPLICATE)
    turned = crop(smooth, _core.turned_crop(65, 45, 1, 30, 130, 90), (130, 90))
    np.testing.assert_allclose(turned.transpose(1, 2, 0), expected, atol=1.5)


@pytest.mark.parametrize(("factor", "precise"), [(2, False), (2, True), (4, True)])
def test_shrinking_averages_like_opencv(factor, precise):
    pixels = NOISE[:80, :128, :3]
    size = (128 // factor, 80 // factor)
    expected = cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    shrunk = crop(pixels, np.diag([factor, factor, 1]), size, precise=precise)
    np.testing.assert_allclose(shrunk.transpose(1, 2, 0), expected, atol=ROUNDING)


@pytest.mark.parametrize("scale", [1.5, 2.5, 3.5])
def test_shrinking_a_mirrored_frame_gives_the_mirrored_crop(scale):
    pixels, to_frame = NOISE[:90, :130, :3], _core.turned_crop(65, 45, scale, 0, 32, 20)
    plain, mirrored = (crop(one, to_frame, (32, 20), precise=True) for one in (pixels, pixels[:, ::-1]))
    np.testing.assert_allclose(mirrored[..., ::-1], plain, atol=0.05)


@given(st.floats(1, 12), st.floats(-180, 180), st.booleans())
def test_shrinking_moves_nothing(scale, degrees, precise):
    columns, rows = np.meshgrid(np.arange(250), np.arange(250))
    ramps = np.dstack([columns, rows, rows]).astype(np.uint8)
    to_frame = _core.turned_crop(120.3, 131.7, scale, degrees, 8, 8)
    expected = bilinear(ramps, to_frame, (8, 8))
    np.testing.assert_allclose(crop(ramps, to_frame, (8, 8), precise=precise), expected, atol=ROUNDING)


@pytest.mark.parametrize(
    ("source", "color", "code"),
    [
        ("bgr", "rgb", cv2.COLOR_BGR2RGB),
        ("rgb", "bgr", cv2.COLOR_RGB2BGR),
        ("bgr", "gray", cv2.COLOR_BGR2GRAY),
        ("rgb", "gray", cv2.COLOR_RGB2GRAY),
    ],
)
def test_converts_colour_and_normalises(source, color, code):
    mean, deviation = np.array([10, 20, 30]), np.array([2, 4, 8])
    converted = np.atleast_3d(cv2.cvtColor(NOISE[..., :3].astype(np.float32), code))
    channels = converted.shape[2]
    tensor = crop(NOISE, np.eye(3), (130, 90), color, source, mean=mean, deviation=deviation)
    expected = (converted - mean[:channels]) / deviation[:channels]
    np.testing.assert_allclose(tensor.transpose(1, 2, 0), expected, atol=1e-3)


@pytest.mark.parametrize(
    "view",
    [
        NOISE[::-1, ::-1],
        NOISE[::2, ::3, 2::-1],
        NOISE.transpose(1, 0, 2),
        np.asfortranarray(NOISE),
        NOISE[..., 1],
        NOISE[..., 1:2],
        NOISE[:1],
        NOISE[:, :1],
        NOISE[:1, :1, :3],
        np.broadcast_to(NOISE[:1, :, :1], (90, 130, 3)),
    ],
)
def test_reads_any_layout(view):
    to_frame = _core.turned_crop(20, 20, 1.3, 25, 37, 23)
    pixels = np.broadcast_to(np.atleast_3d(view)[..., :3], (*view.shape[:2], 3))
    np.testing.assert_allclose(crop(view, to_frame), bilinear(pixels, to_frame, (37, 23)), atol=ROUNDING)


def test_fills_outside_the_frame():
    expected = cv2.copyMakeBorder(NOISE[..., :3], 5, 7, 40, 3, cv2.BORDER_CONSTANT, value=(114,) * 3)
    padded = crop(NOISE, [[1, 0, -40], [0, 1, -5], [0, 0, 1]], (173, 102), fill=114)
    np.testing.assert_allclose(padded.transpose(1, 2, 0), expected, atol=ROUNDING)


@given(st.lists(st.floats(), min_size=9, max_size=9), st.integers(1, 9), st.integers(1, 9), st.booleans())
def test_no_geometry_reads_outside_the_frame(values, width, height, precise):
    surround = np.full((30, 30, 3), 255, np.uint8)
    frame = surround[10 : 10 + height, 10 : 10 + width]
    frame[:] = 7
    np.testing.assert_allclose(crop(frame, np.reshape(values, (3, 3)), precise=precise), 7, atol=1e-3)


@pytest.mark.parametrize(
    "tensor",
    [np.zeros((3, 4, 5), np.float32), np.zeros((3, 4, 4)), np.zeros((3, 4, 8), np.float32)[..., ::2]],
)
def test_refuses_a_tensor_that_it_could_not_fill_in_place(tensor):
    with pytest.raises((TypeError, ValueError)):
        _core.Cropper(4, 4, "bgr").crop(_core.Frame(NOISE), np.eye(3), tensor)


def test_cut_gives_a_new_tensor_with_the_same_crop():
    cropper, tensor, to_frame = (
        _core.Cropper(7, 5, "rgb"),
        np.empty((3, 5, 7), np.float32),
        np.diag([2, 3, 1]),
    )
    cropper.crop(_core.Frame(NOISE), to_frame, tensor)
    np.testing.assert_array_equal(cropper.cut(_core.Frame(NOISE), to_frame), tensor)


def test_does_not_copy_the_frame():
    pixels = np.zeros((4, 4), np.uint8)
    frame, tensor = _core.Frame(pixels), np.zeros((1, 4, 4), np.float32)
    pixels[:] = 9
    _core.Cropper(4, 4, "gray").crop(frame, np.eye(3), tensor)
    np.testing.assert_allclose(tensor, 9, rtol=1e-6)


def test_python_runs_while_it_crops():
    tensor = np.zeros((1, 3000, 3000), np.float32)
    cropper, frame = _core.Cropper(3000, 3000, "gray", precise=True), _core.Frame(NOISE | 1)
    worker = threading.Thread(target=cropper.crop, args=(frame, np.diag([3, 3, 1]), tensor))
    worker.start()
    seen_half_done = False
    while worker.is_alive():
        seen_half_done |= bool(tensor[0, 0, 0] and not tensor[0, -1, -1])
    assert seen_half_done


def test_a_match_of_equal_sizes_is_the_correlation():
    first, second = np.random.default_rng(0).normal(size=(2, 1, 9, 9))
    expected = np.corrcoef(first.ravel(), second.ravel())[0, 1]
    assert _core.match_template(first, second, 0, 0) == pytest.approx([0, 0, expected])
    assert _core.match_template(np.zeros((1, 3, 3)), np.full((1, 3, 3), 200), 0.5, 0)[2] == 1
