"""Files as phones, editors and Windows save them give the clean file's result, or a clear message."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from pictures import portrait, write_video

PICTURE = portrait("a", "right")[:-16]  # neither square nor symmetric, so that any wrong turn shows
SETTINGS = "[timing]\nno_picture = 0.3\n"
CALIBRATION = json.dumps({"version": 1, "yaw": [5, 0, 0, 0, 0], "pitch": [0, 0, 0, 0, 0]}, indent=1)
CAMERA = (
    "image_width: {1}\nimage_height: {0}\ncamera_matrix: [900, 0, 9, 0, 900, 9, 0, 0, 1]\nD: []\n".format(
        *PICTURE.shape
    )
)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg to write phones' videos")


@pytest.fixture(autouse=True)
def clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("clean.png", PICTURE)
    write_video(Path("clean.mp4"), [PICTURE] * 6)


@pytest.fixture
def track(cli):
    def run(*arguments):
        status, out, err = cli("track", *arguments, "--out", "-")
        assert status == 0, err
        return [json.loads(line) for line in out.splitlines()]

    return run


def assert_alike(found, expected):
    """Within what another lossy encoding does to the picture."""
    assert found["frame_size"] == expected["frame_size"]
    [face], [wanted] = found["faces"], expected["faces"]
    assert face["box"] == pytest.approx(wanted["box"], abs=5)
    assert face["gaze"]["yaw"] == pytest.approx(wanted["gaze"]["yaw"], abs=6)


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-i", "clean.mp4", *arguments.split()], check=True)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phone_held_any_way_up(track, turns):
    content = bytearray(write_video(Path("a.mp4"), [np.rot90(PICTURE, turns).copy()] * 2).read_bytes())
    cos, sin = ((0, 1), (-1, 0), (0, -1))[turns - 1]
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = (np.array([cos, sin, 0, -sin, cos]) << 16).astype(">i4").tobytes()
    Path("IMG_0001.MOV").write_bytes(content)
    assert_alike(track("IMG_0001.MOV", "--video", "drawn.mp4")[0], track("clean.png")[0])
    assert cv2.VideoCapture("drawn.mp4").read()[1].shape == PICTURE.shape


@needs_ffmpeg
@pytest.mark.parametrize(
    "encoding",
    [
        "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -crf 10 iphone.mov",
        "-c:v libvpx-vp9 -lossless 1 browser.webm",
        "-output_ts_offset 3600 -crf 10 -c:v libx264 dashcam.ts",
        "-f lavfi -i sine=d=3 -crf 10 long_sound.mp4",
        "-movflags frag_keyframe+empty_moov -crf 10 fragmented.mp4",
    ],
    ids=lambda encoding: encoding.split()[-1],
)
def test_other_recorders(track, encoding):
    ffmpeg(encoding)
    found = track(encoding.split()[-1])
    assert [line["timestamp"] for line in found] == pytest.approx(np.arange(6) / 25)
    assert_alike(found[0], track("clean.mp4")[0])


@needs_ffmpeg
def test_a_variable_rate_times_an_alert_by_the_clock(cli):
    write_video(Path("clean.mp4"), [portrait("a", "ahead")] * 25 + [portrait("a", "shut")] * 40)
    ffmpeg("-vf select='lte(n,25)+not(mod(n,5))' -vsync vfr -crf 10 uneven.mp4")
    [even], [uneven] = (cli("monitor", name)[1].splitlines() for name in ("clean.mp4", "uneven.mp4"))
    assert even.split()[1:] == uneven.split()[1:] and "microsleep" in even
    assert float(uneven[2:6]) == pytest.approx(float(even[2:6]), abs=0.25)


# What a camera stores, for each EXIF orientation.
STORED = {
    2: PICTURE[:, ::-1],
    3: PICTURE[::-1, ::-1],
    4: PICTURE[::-1],
    5: PICTURE.swapaxes(0, 1),
    6: np.rot90(PICTURE),
    7: PICTURE.swapaxes(0, 1)[::-1, ::-1],
    8: np.rot90(PICTURE, -1),
}


@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation(track, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation][..., ::-1]).save("DSC.JPG", exif=exif, quality=98)
    assert_alike(track("DSC.JPG")[0], track("clean.png")[0])


@pytest.mark.parametrize("name", ["RGBA.png", "LA.png", "CMYK.jpg", "L.tif", "RGB.webp"])
def test_colour_modes(track, name):
    image = Image.fromarray(PICTURE[..., ::-1]).convert(Path(name).stem)
    image.save(name, quality=98) if not name.endswith(".tif") else image.save(name)
    image.convert("RGB").save("clean.png")
    assert_alike(track(name, "--annotated", "drawn.png")[0], track("clean.png")[0])


@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 1, 2, 0], [1]], ids=["colour", "alpha", "grey"])
def test_sixteen_bits(track, channels):
    cv2.imwrite("deep.png", np.uint16(PICTURE[..., channels]) * 257)
    cv2.imwrite("clean.png", PICTURE[..., channels[:3]])
    assert track("deep.png")[0]["faces"] == track("clean.png")[0]["faces"] != []


@pytest.mark.parametrize("name", ["Mes vidéos d’été", "运行 [1] 100%d", "e\u0301" * 78])  # noqa: RUF001
def test_spaces_and_accents_in_every_path(cli, track, name):
    (folder := Path(name)).mkdir()
    video, photo = (shutil.copy(f"clean{end}", folder / f"{name}{end}") for end in (".mp4", ".png"))
    assert track(video, "--video", folder / f"{name}.avi") == track("clean.mp4")
    assert track(photo, "--annotated", folder / f"{name}.jpg")[0]["file"] == photo.name
    assert cli("track", video, "--out", log := folder / f"{name}.jsonl")[0] == 0
    assert cli("monitor", log, "--report", report := folder / f"{name}.html")[0] == 0
    assert name in report.read_text("utf-8")
    assert len(list(folder.iterdir())) == 6


def test_a_name_in_latin_1_is_read_but_no_video_is_written_under_it(cli, track):
    (folder := Path(os.fsdecode(b"caf\xe9"))).mkdir()
    shutil.copy("clean.mp4", folder / "a.mp4")
    assert track(folder / "a.mp4") == track("clean.mp4")
    status, _, err = cli("track", "clean.mp4", "--video", folder / "drawn.mp4")
    assert (status, "is not UTF-8" in err, os.listdir(folder)) == (1, True, ["a.mp4"])  # noqa: PTH208
    assert track(shutil.copy("clean.png", folder))[0]["faces"]  # a still needs no name in OpenCV


def test_an_iphones_photo_is_named(cli):
    Path("IMG_0001.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    for source in ("IMG_0001.HEIC", "."):
        status, _, err = cli("track", source)
        assert (status, "IMG_0001.HEIC is a HEIF picture: convert it to JPEG" in err) == (1, True)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("monitor gap.jsonl --settings", SETTINGS),
        ("track clean.png -o - --calibration", CALIBRATION),
        ("track clean.png -o - --camera", CAMERA),
    ],
    ids=["settings", "calibration", "camera"],
)
def test_text_saved_on_windows(cli, track, command, text):
    [line] = track("clean.png")
    Path("gap.jsonl").write_text("".join(json.dumps(line | {"timestamp": at}) + "\n" for at in (0, 1)))
    *bare, option = command.split()

    def run(encoding, newline):
        Path("file.txt").write_text(text, encoding, newline=newline)
        return cli(*bare, option, "file.txt")

    assert run("utf-8-sig", "\r\n") == run("utf-8", "\n") != cli(*bare)
    assert run("utf-16", "\r\n") == (1, "", "gazesdk: file.txt is not UTF-8 text: save it as that\n")
