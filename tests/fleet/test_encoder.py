import io
import sys

import cv2
import numpy as np
import pytest

from gazesdk.driver.footage import encoder
from pictures import portrait


@pytest.mark.parametrize("has_pyav", [True, False])
def test_a_clip_keeps_its_time_and_its_picture(tmp_path, monkeypatch, has_pyav):
    if not has_pyav:
        monkeypatch.setitem(sys.modules, "av", None)
    picture = portrait("a", "ahead")
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    frames = b"".join(encoder.HEADER.pack(seconds, len(jpeg)) + jpeg for seconds in (5.0, 5.1, 5.6))
    assert encoder.encode(io.BytesIO(frames), str(tmp_path / "clip.webm"))
    clip = cv2.VideoCapture(str(tmp_path / "clip.webm"))
    shown = [frame for _ in range(9) if (frame := clip.read()[1]) is not None]
    assert len(shown) == 7 and np.abs(shown[-1].astype(int) - picture).mean() < 4
    assert not encoder.encode(io.BytesIO(frames), str(tmp_path / "missing" / "clip.webm"))
