import http.server
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest
from PIL import Image

from gazesdk import GazeError
from gazesdk.io import Frame, open_source
from gazesdk.io.read_ahead import MAX_AHEAD, ReadAhead
from pictures import noisy, scene, write_video

FRAMES = [noisy(scene((60 + 4 * n, 60, 100), size=(256, 128)), 10, n) for n in range(50)]


def read(source, **options):
    with open_source(source, **options) as frames:
        return list(frames)


def test_images_come_as_upright_eight_bit_bgr(tmp_path, face):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(np.rot90(face[..., ::-1])).save(tmp_path / "1.JPG", exif=exif, quality=98)
    cv2.imwrite(str(tmp_path / "2.png"), np.uint16(face) * 257)
    cv2.imwrite(str(tmp_path / "10.png"), cv2.cvtColor(face, cv2.COLOR_BGR2BGRA))
    (tmp_path / "._1.jpg").write_text("what macOS leaves on a memory stick")
    (tmp_path / "notes.txt").write_text("no image")
    frames = read(tmp_path)
    assert [(frame.path.name, frame.timestamp) for frame in frames] == [
        ("1.JPG", None),
        ("2.png", None),
        ("10.png", None),
    ]
    assert all(cv2.absdiff(frame.image, face).mean() < 3 for frame in frames)


def test_the_decoder_works_ahead_but_not_far():
    made = []

    def frames():
        for number in range(100):
            made.append(number)
            yield Frame(FRAMES[0], None, number)

    for frame in (ahead := ReadAhead(frames())):
        while len(made) < min(frame.number + 1 + MAX_AHEAD, 100):
            time.sleep(0.001)
        if frame.number == 50:
            break
    ahead.close()
    assert made == list(range(51 + MAX_AHEAD))


def test_a_view_that_is_kept_is_never_decoded_over(tmp_path):
    video = write_video(tmp_path / "a.avi", FRAMES)
    with open_source(video) as frames:
        kept = [frame.image[::-1, 5:].T for frame in frames if frame.number % 3 == 0]
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG)
    np.testing.assert_array_equal(kept, [capture.read()[1][::-1, 5:].T for _ in FRAMES][::3])


def test_a_video_goes_on_from_where_it_was_left(tmp_path):
    with open_source(write_video(tmp_path / "a.avi", FRAMES)) as frames:
        assert (next(iter(frames)).number, len(list(frames)), list(frames)) == (0, 49, [])


def test_a_source_that_is_left_open_lets_python_exit(tmp_path):
    code = "import sys, gazesdk.io; next(frames := iter(gazesdk.io.open_source(sys.argv[1])))"
    subprocess.run(
        [sys.executable, "-c", code, write_video(tmp_path / "a.avi", FRAMES)], check=True, timeout=120
    )


def test_one_bad_image_does_not_stop_a_folder(tmp_path, face):
    (tmp_path / "a.jpg").write_text("not a picture")
    cv2.imwrite(str(tmp_path / "b.jpg"), face)
    frames = []
    with pytest.raises(GazeError, match=r"a\.jpg is damaged"):
        frames.extend(open_source(tmp_path))
    assert [frame.path.name for frame in frames] == ["b.jpg"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", None, "does not exist"),
        ("a.mp4", "text", "not a video"),
        ("a.png", "", "empty"),
        ("", None, "no images"),
    ],
)
def test_an_unreadable_source_names_its_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(GazeError, match=cause):
        read(tmp_path / name)


@pytest.mark.parametrize("source", [97, "97", -1, 10**12, None])
def test_a_camera_that_is_not_there_is_an_error(source):
    with pytest.raises(GazeError, match="camera"):
        open_source(source)


@pytest.fixture
def stream():
    """A network camera on loopback that sends 150 frames, each as bright as its number, and hangs up."""

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n"
            )
            for number in range(150):
                jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), number, np.uint8))[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.005)

    with http.server.HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}/video?token=secret"


def test_a_live_source_drops_stale_frames_and_keeps_the_password(stream):
    started, frames = time.monotonic(), []
    with pytest.raises(GazeError, match="stopped sending") as error, open_source(stream) as source:
        for frame in source:
            frames.append(frame)
            time.sleep(0.2)
    assert len(frames) < 50
    assert frames[-1].image.mean() == pytest.approx(149, abs=2)
    assert started < frames[0].timestamp < frames[-1].timestamp < time.monotonic()
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("bits", [10, 12])
def test_a_sensors_bits_in_a_16_bit_picture_are_named(tmp_path, bits):
    grey = FRAMES[0][..., 1]
    cv2.imwrite(str(picture := tmp_path / "ir.png"), np.uint16(grey) << (bits - 8))
    with pytest.raises(GazeError, match="--bits"):
        read(picture)
    with pytest.raises(GazeError, match="more than 9 bits"):
        read(picture, bits=9)
    np.testing.assert_array_equal(read(picture, bits=bits)[0].image, np.dstack([grey] * 3))


def test_a_folder_with_a_rate_is_a_video(tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), FRAMES[number])
    with open_source(tmp_path, fps=20) as frames:
        assert (frames.stills, [frame.timestamp for frame in frames]) == (False, [0, 0.05, 0.1])
