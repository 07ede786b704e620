"""Every binding, with arguments of any shape, strides and values. deploy/test_sanitized.sh checks the memory.

The cases come from a seeded generator, at a small part of Hypothesis's cost, since these also run under qemu.
"""

import numpy as np
import pytest
from hypothesis import settings

from gazesdk import _core

ROUNDS = 3 * settings().max_examples
FLOATS = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 1e-45, 1e-300, 3e9, -3e9, 3e38, -3e38, 1e300, -1e300)
INTEGERS = (0, 1, -1, 2, 33, 2**31 - 1, -(2**31), 2**31, 2**64)
POISON = 255  # surrounds a frame's own bytes


def noise(*shape, scale=1.0):
    return np.float32(np.random.default_rng(0).uniform(-scale, scale, shape))


POINTS, TO_FRAME = noise(70, 3, scale=50) + 100, np.array([[2.0, 0.1, 5], [-0.1, 2, 7], [0, 0, 1]])
LENS = (500.0, 510.0, 320.0, 240.0, [-0.2, 0.05, 0.001, 0.002, 0.0, 0.0, 0.0, 0.0], True, False)
FLAT = (POINTS - 100) * np.float32([1, -1, -1])  # axes by which POINTS face the camera
FRAME = _core.Frame(np.uint8(noise(200, 200, scale=99) + 100))
FACE = _core.landmarks_of(POINTS, FLAT, _core.Lens(*LENS), 0.5, 0.5)


def smoothed(rest_hz, hz_per_speed, speed_hz, *values_and_times):
    smoother = _core.OneEuroFilter(rest_hz, hz_per_speed, speed_hz)
    return [smoother.update(*values_and_times[at : at + 2]) for at in (0, 2, 4)]


def viewed(x, y, yaw, pitch, vector, *lens):
    view = _core.Lens(*lens).view_at(x, y)
    return view, view.vector_of(yaw, pitch), view.angles_along(vector)


def posed(keypoints, axes, width, height, span, *lens):
    pose = _core.head_pose(keypoints, axes, _core.Lens(*lens))
    return pose and (pose, _core.eye_crop(pose, width, height, span))


def cropped(to_frame, mean, deviation, fill, precise, width, height):
    tensor = np.zeros((3, 5, 33), np.float32)
    cropper = _core.Cropper(width, height, "rgb", mean, deviation, fill, precise)
    cropper.crop(_core.Frame(np.uint8(np.arange(189)).reshape(7, 9, 3)), to_frame, tensor)
    return tensor


def perceived(first, second, inputs):
    return _core.Perceptron([first, second]).run(inputs)


def convolved(first, bias, stride, padding, last, gates, height, lanes, inputs):
    halves = [
        np.ascontiguousarray(weights, np.float32).view(np.uint16)[..., 1::2] for weights in (first, last)
    ]
    trunk, heads = [(halves[0], bias, stride, padding, "relu")], [(halves[1], gates, 1, 0, "gated")]
    network = _core.ConvNet((2, height, 6), trunk, heads, lanes)
    network.inputs[:] = inputs
    network(1)
    return network


def prepared(picture, width, height, noise_floor, auto_exposure, halves):
    steps = {"auto_exposure": auto_exposure, "halves": halves, "noise_floor": noise_floor}
    return _core.Cropper(width, height, "gray", **steps).prepare(picture)


def network_of(inputs, **outputs):
    buffers = {name: np.array(rows, order="C") for name, rows in outputs.items()}
    return _core.Network(
        _core.Cropper(6, 4, "gray"), np.array(inputs, order="C"), buffers, lambda count: None
    )


def followed(points, span, thumbnail, offset, to_frame, inputs, keypoints, logit):
    face = _core.landmarks_of(points, FLAT, _core.Lens(*LENS), 0.5, 0.5)
    follower = _core.Follower(
        network_of(inputs, keypoints=keypoints, presence=logit, mouth=logit), span, FLAT
    )
    alike = _core.correlation(_core.thumbnail(FRAME, to_frame), _core.face_thumbnail(FRAME, face))
    found = follower.follow(FRAME, _core.Lens(*LENS), face, thumbnail, offset)
    return alike, found, follower.estimate(FRAME, face), face.ray(span, 1), face.turn_from(span, 1)


def eyes_read(span, first, count, inputs, bins, eyes, sigma):
    axis, network = ("bins", first, count, 3.0, -9.0), network_of(inputs, bins=bins, eyes=eyes, sigma=sigma)
    return _core.EyeReader(network, span, axis, axis).read(FRAME, (FACE, None, FACE, FACE), 0, 0)


def filtered(layer, pupils, gaze, head, sigma, has_face, seconds):
    joined, viewing = _core.FaceFilter(), _core.Perceptron([layer])
    steps = (gaze, None, 0.0), (None, (head, sigma, has_face), seconds)
    return [joined.update(viewing, FACE, pupils, one, True, gaze, whole, time) for one, whole, time in steps]


# A call that works, for each binding or for those that feed one another.
CALLS = {
    "Cropper Frame": (cropped, TO_FRAME, [1.0, 2.0, 3.0], [4.0, 5.0, 6.0], 7.0, True, 33, 5),
    "ConvNet": (
        convolved,
        noise(5, 3, 3, 1),
        noise(5),
        2,
        1,
        noise(4, 1, 1, 90),
        noise(4),
        5,
        8,
        noise(2, 5, 6),
    ),
    "Cropper": (prepared, noise(1, 5, 18), 18, 5, 2.0, True, True),
    "Network Follower Landmarks landmarks_of thumbnail face_thumbnail correlation": (
        *(followed, POINTS, 1.3, noise(12, 12), noise(70, 3), TO_FRAME),
        *(noise(1, 1, 4, 6), POINTS[None], noise(1, 1)),
    ),
    "EyeReader": (eyes_read, 1.8, 1, 6, noise(2, 1, 4, 6), noise(2, 7), noise(2, 2, 4) + 2, noise(2, 1)),
    "FaceFilter": (filtered, noise(137, 3), noise(2, 2), [1.0, 2.0, 3.0], [4.0, 5.0, 6.0], 7.0, True, 0.1),
    "sector_of": (_core.sector_of, 30.0, 20.0),
    "Lens View": (viewed, 100.0, 50.0, 10.0, 20.0, np.array([0.1, 0.2, -1]), *LENS),
    "Perceptron": (perceived, noise(10, 17), noise(18, 3), noise(9)),
    "Pose head_pose eye_crop": (posed, POINTS, noise(70, 3), 64, 32, 2.0, *LENS),
    "OneEuroFilter": (smoothed, 1.0, 0.1, 1.0, [1.0, 2.0], 0.0, [2.0, 1.0], 0.1, [3.0, 0.0], 0.2),
    "bounding_box": (_core.bounding_box, POINTS),
    "decode_bins": (_core.decode_bins, noise(90), 4.0, -180.0),
    "decode_detections": (_core.decode_detections, abs(noise(9, 16)), noise(9), noise(9, 2), TO_FRAME, 0.4),
    "face_crop": (_core.face_crop, POINTS, 192, 1.5, 0.1),
    "match_template": (_core.match_template, noise(1, 5, 5), noise(1, 11, 11), 0.5, 0.1),
    "head_box": (_core.head_box, POINTS),
    "head_shape": (_core.head_shape, POINTS[:, :2].copy()),
    "mesh_to_keypoints": (_core.mesh_to_keypoints, noise(468, 3), TO_FRAME),
    "normalise_keypoints": (_core.normalise_keypoints, POINTS[:, :2].copy()),
    "iou": (_core.iou, [0.0, 0.0, 2.0, 2.0], [1.0, 1.0, 3.0, 3.0]),
    "place_keypoints": (_core.place_keypoints, POINTS, TO_FRAME),
    "suppress": (_core.suppress, abs(noise(40, 9)) + np.float32([0, 0, 0, 1, 1, 0, 0, 0, 0]), 0.3),
    "turned_crop": (_core.turned_crop, 20.0, 30.0, 1.5, 25.0, 37, 23),
    "upright_angles": (_core.upright_angles, 10.0, 20.0, 30.0),
}
each_call = pytest.mark.parametrize("name", CALLS)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def scattered(rng, array):
    """The same values with the axes in any order, forward or back, with gaps, and at any address.

    It fills its allocation to the last byte, so that a sanitizer sees a read past the end.
    """
    strides, reach = [0] * array.ndim, array.itemsize
    for axis in rng.permutation(array.ndim):
        if array.shape[axis] > 1 and (array == array.take([0], axis)).all() and rng.random() < 0.2:
            continue  # the values repeat, so the stride may be zero
        step = reach + pick(rng, (0, 0, 0, 1, 3, array.itemsize, reach))
        strides[axis], reach = step * pick(rng, (1, 1, -1)), reach + step * (array.shape[axis] - 1)
    shift = pick(rng, (0, 0, 1))
    start = shift - sum(
        min(stride, 0) * (size - 1) for stride, size in zip(strides, array.shape, strict=True)
    )
    view = np.ndarray(array.shape, array.dtype, np.full(shift + reach, POISON, np.uint8), start, strides)
    view[...] = array
    return view


def reshaped(rng, array):
    shape = [pick(rng, (size, size, size, 0, 1, size - 1, size + 1)) for size in array.shape]
    return np.resize(array, pick(rng, (shape, shape, shape[1:], shape[::-1], [*shape, 1], [2, *shape], [])))


def spoilt(rng, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return pick(rng, INTEGERS if isinstance(value, int) else FLOATS)
    array = np.array(value)
    if rng.random() < 0.3:
        array = reshaped(rng, array)
    elif rng.random() < 0.3:
        array *= pick(rng, FLOATS)
    else:
        array.flat[rng.integers(array.size, size=pick(rng, (1, 3, array.size)))] = pick(rng, FLOATS)
    return array.tolist() if isinstance(value, list) else array


def plain(answer):
    """Numbers in nested lists, with each of an object's properties read."""
    if isinstance(answer, list | tuple):
        return list(map(plain, answer))
    if type(answer).__module__ == _core.__name__:
        fields = [name for name, member in vars(type(answer)).items() if isinstance(member, property)]
        return [plain(getattr(answer, name)) for name in fields]
    return answer.tolist() if isinstance(answer, np.ndarray) else answer


def outcome(function, arguments):
    try:
        return repr(plain(function(*arguments)))
    except (TypeError, ValueError):
        return "refused"


def test_every_binding_is_called():
    assert set(" ".join(CALLS).split()) == {
        name for name in dir(_core) if not (name[0] == "_" or name.isupper())
    }


@each_call
def test_strides_change_nothing(name):
    (function, *arguments), rng = CALLS[name], np.random.default_rng(0)
    expected = outcome(function, arguments)
    assert expected not in ("refused", "None", "[]") and "nan" not in expected
    for _ in range(ROUNDS // 6):
        moved = [scattered(rng, value) if isinstance(value, np.ndarray) else value for value in arguments]
        assert outcome(function, moved) == expected


@each_call
@np.errstate(all="ignore")
def test_any_shape_or_value_is_refused_or_answered_from_the_arguments_alone(name):
    (function, *arguments), rng = CALLS[name], np.random.default_rng(0)
    for _ in range(ROUNDS):
        given = list(arguments)
        for index in rng.integers(len(given), size=rng.integers(1, 4)):
            given[index] = spoilt(rng, arguments[index])
        copies = [value.copy() if isinstance(value, np.ndarray) else value for value in given]
        assert outcome(function, given) == outcome(function, copies), given
        assert all(
            np.asarray(a).tobytes() == np.asarray(b).tobytes()
            for a, b in zip(given, copies, strict=True)
            if isinstance(a, np.ndarray)
        )


def planes_of(rng, layout):
    """The arrays of a frame of some size, and the function that makes it."""
    height, width = (pick(rng, (1, 2, 3, 8, 31, 32, 33, 70)) for _ in range(2))

    def levels(*shape, kind=np.uint8):
        varied = [pick(rng, (size, size, size, 1)) for size in shape]
        return np.broadcast_to(rng.integers(0, 200, varied, kind), shape).copy()

    if layout == "deep":
        return [levels(height, width, kind=np.uint16)], lambda pixels: _core.Frame.deep(pixels, 10)
    if layout == "yuv":
        chroma = [pick(rng, (side, (side + 1) // 2)) for side in (height, width)]
        return [levels(height, width), levels(*chroma), levels(*chroma)], _core.Frame.yuv
    return [levels(height, width, *layout)], _core.Frame


def some_geometry(rng, frame):
    """On the frame, over any edge or far off; level or turned, in perspective, or not finite."""
    x, y = (
        side * pick(rng, (0, 1, 0.5, rng.uniform(-1, 2), -1e4, 1e9)) for side in (frame.width, frame.height)
    )
    scale, degrees = (
        pick(rng, (1, 0.5, 2, 2 ** rng.uniform(-6, 14))),
        pick(rng, (0, 0, 90, rng.uniform(0, 360))),
    )
    to_frame = _core.turned_crop(x, y, scale, degrees, 16, 8)
    to_frame[2, :2] = pick(rng, (0, 0, 0, rng.uniform(-0.2, 0.2, 2)))
    if rng.random() < 0.3:
        to_frame.flat[rng.integers(9, size=2)] = pick(rng, FLOATS)
    return to_frame


LAYOUTS = pytest.mark.parametrize("layout", [(), (1,), (3,), (4,), "deep", "yuv"], ids=str)


@LAYOUTS
def test_a_crop_reads_only_the_frames_own_pixels(layout):
    rng = np.random.default_rng(0)
    for _ in range(2 * ROUNDS):
        planes, frame_of = planes_of(rng, layout)
        frames = frame_of(*planes), frame_of(*(scattered(rng, plane) for plane in planes))
        width, height = pick(rng, (1, 7, 8, 16, 31, 32, 33, 64)), pick(rng, (1, 2, 9))
        color, fill, precise = pick(rng, ("gray", "bgr", "rgb")), pick(rng, (None, 9)), rng.random() < 0.5
        cropper = _core.Cropper(width, height, color, fill=fill, precise=precise)
        to_frame = some_geometry(rng, frames[0])
        tensors = [np.full((1 if color == "gray" else 3, height, width), np.nan, np.float32) for _ in frames]
        for frame, tensor in zip(frames, tensors, strict=True):
            cropper.crop(frame, to_frame, tensor)
        assert np.abs(tensors[0] - tensors[1]).max() < 0.01, to_frame


@LAYOUTS
def test_a_frame_of_any_shape_is_refused_or_cropped(layout):
    rng, tensor = np.random.default_rng(0), np.zeros((3, 8, 16), np.float32)
    for _ in range(ROUNDS):
        planes, frame_of = planes_of(rng, layout)
        try:
            frame = frame_of(*(reshaped(rng, plane) if rng.random() < 0.6 else plane for plane in planes))
        except ValueError:
            continue
        tensor[:] = np.nan
        _core.Cropper(16, 8, "bgr").crop(frame, some_geometry(rng, frame), tensor)
        assert np.isfinite(tensor).all()
