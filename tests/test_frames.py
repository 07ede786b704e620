import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.camera import lens_for
from gazesdk.frames import FrameFormat
from pictures import portrait, raw_frame

DECODINGS = {"nv12": cv2.COLOR_YUV2BGR_NV12, "yuyv": cv2.COLOR_YUV2BGR_YUYV, "uyvy": cv2.COLOR_YUV2BGR_UYVY}
MOUNTS = [(rotate, mirror) for rotate in (0, 90, 180, 270) for mirror in (False, True)]
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def picture_of(frame, color="bgr", pad=0):
    tensor = np.empty((1 if color == "gray" else 3, frame.height, frame.width + pad), np.float32)
    _core.Cropper(frame.width + pad, frame.height, color, fill=114).crop(frame, np.eye(3), tensor)
    return tensor.transpose(1, 2, 0).squeeze()


@pytest.mark.parametrize("color", DECODINGS)
def test_yuv_is_read_as_opencv_reads_it(face, color):
    raw = raw_frame(face // 2 + 60, color)
    expected, frame = cv2.cvtColor(raw, DECODINGS[color]), FrameFormat(color).view(raw)
    padded = picture_of(frame, pad=5)
    np.testing.assert_allclose(padded[:, :-5], expected, atol=1)
    np.testing.assert_allclose(padded[:, -5:], 114, atol=1e-3)
    np.testing.assert_allclose(
        picture_of(frame, "gray"), cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY), atol=1.2
    )


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_frames_keep_their_precision(bits):
    raw = np.random.default_rng(0).integers(0, min(2**bits + 99, 2**16), (9, 11), np.uint16)
    expected = np.minimum(raw / (2**bits - 1), 1) * 255
    np.testing.assert_allclose(picture_of(FrameFormat(f"gray{bits}").view(raw), "gray"), expected, atol=1e-3)


@pytest.mark.parametrize("color", DECODINGS)
@pytest.mark.parametrize("shot", ["left", "down", "head_right"])
def test_yuv_gives_the_angles_of_bgr(tracker, color, shot):
    raw = raw_frame(portrait("a", shot), color)
    direct = gazesdk.Tracker(color=color).infer(raw).primary
    converted = tracker.infer(cv2.cvtColor(raw, DECODINGS[color])).primary
    for one, other in ((direct.gaze, converted.gaze), (direct.head, converted.head)):
        assert angle_between((one.yaw, one.pitch), (other.yaw, other.pitch)) < 0.5


@pytest.mark.parametrize(("rotate", "mirror"), MOUNTS)
@pytest.mark.parametrize("color", ["bgr", "nv12", "yuyv"])
def test_a_turned_camera_gives_the_upright_result(tracker, color, rotate, mirror):
    upright = portrait("a", "left")
    filmed = cv2.flip(upright, 1) if mirror else upright
    filmed = cv2.rotate(filmed, TURNS[360 - rotate]) if rotate else filmed
    result = gazesdk.Tracker(color=color, rotate=rotate, mirror=mirror).infer(raw_frame(filmed, color))
    assert result.frame_size == (288, 320)
    np.testing.assert_allclose(result.primary.keypoints, tracker.infer(upright).primary.keypoints, atol=1)


@pytest.mark.parametrize(("rotate", "mirror"), MOUNTS)
def test_the_lens_turns_with_the_frames(rotate, mirror):
    camera, mount = (
        gazesdk.Camera(64, 48, 60, 55, 30, 27, (-0.2, 0.02, 0.01, -0.02)),
        FrameFormat("bgr", rotate, mirror),
    )
    mark, axes = np.zeros((48, 64)), np.array([[0, 0, 0], [0, 0, 1], [0, 2, 0]])
    mark[9, 50] = 1
    [(row, column)], turned = np.argwhere(mount.upright(mark)), mount.upright_camera(camera)
    x, y, z = lens_for(camera, 64, 48).view_at(50.5, 9.5).vector_of(0, 0)
    right, down = (np.argwhere(mount.upright(axes) == axis)[0, ::-1] - 1 for axis in (1, 2))
    ray = lens_for(turned, turned.width, turned.height).view_at(column + 0.5, row + 0.5).vector_of(0, 0)
    np.testing.assert_allclose(ray, [*(x * right + y * down), z], atol=1e-9)


@pytest.mark.parametrize(
    ("color", "shape", "dtype", "cause"),
    [
        ("bgr", (8, 8), np.uint16, "gray10|gray12"),
        ("gray12", (8, 8), np.uint8, "uint16, not uint8"),
        ("gray", (8, 8, 3), np.uint8, "HxW or HxWx1"),
        ("nv12", (8, 8), np.uint8, "even sides"),
        ("nv12", (9, 8, 3), np.uint8, "3H/2"),
        ("yuyv", (8, 7, 2), np.uint8, "even sides"),
        ("yuyv", (8, 16), np.uint8, "HxWx2"),
    ],
)
def test_a_frame_that_does_not_fit_its_layout_is_refused(color, shape, dtype, cause):
    with pytest.raises(gazesdk.GazeError, match=cause):
        FrameFormat(color).view(np.zeros(shape, dtype))
