"""Videos as phones, dash-cams and recorders write them."""

import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazesdk import GazeError
from gazesdk.io import open_source
from gazesdk.io.timeline import Timeline
from pictures import noisy, scene, write_video

FRAMES = [noisy(scene((60 + 4 * n, 60, 100), size=(256, 128)), 10, n) for n in range(50)]
H264 = ["-c:v", "libx264", "-preset", "superfast", "-threads", "1"]


def read(source, **options):
    with open_source(source, **options) as frames:
        return list(frames)


def times(source, **options):
    return [frame.timestamp for frame in read(source, **options)]


def steady(count):
    return pytest.approx(np.arange(count) / 25, abs=1e-3)


def cat(*parts):
    whole = parts[0].with_stem("whole")
    whole.write_bytes(b"".join(part.read_bytes() for part in parts))
    return whole


@pytest.fixture
def ffmpeg(tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg to write videos as phones and editors do")

    def convert(name, before=(), after=()):
        plain = write_video(tmp_path / "plain.mp4", FRAMES)
        subprocess.run(["ffmpeg", "-v", "error", *before, "-i", plain, *after, tmp_path / name], check=True)
        return tmp_path / name

    return convert


@pytest.mark.parametrize("name", ["clip.avi", "vidéo 12:30 %03d.MP4"])
def test_a_video_gives_every_frame_with_its_time(tmp_path, name):
    frames = read(write_video(tmp_path / f"a{name[-4:].lower()}", FRAMES, rate=20).rename(tmp_path / name))
    assert [frame.number for frame in frames] == list(range(50))
    assert [frame.timestamp for frame in frames] == pytest.approx(np.arange(50) / 20)


def test_a_variable_rate_keeps_the_files_own_times(ffmpeg):
    video = ffmpeg("uneven.mp4", after=["-vf", "select='lt(n,10)+not(mod(n,5))'", "-vsync", "vfr"])
    kept = np.array([*range(10), *range(10, 50, 5)])
    assert [frame.timestamp for frame in read(video)] == pytest.approx(kept / 25)


def test_a_trimmed_clip_is_not_taken_for_a_broken_one(ffmpeg, tmp_path):
    whole = ffmpeg("whole.mp4", after=["-g", "50"])
    subprocess.run(
        ["ffmpeg", "-v", "error", "-ss", "1.2", "-i", whole, "-c", "copy", tmp_path / "t.mp4"], check=True
    )
    assert len(read(tmp_path / "t.mp4")) == 20


@pytest.mark.parametrize(("turns", "cosine", "sine"), [(-1, 0, 1), (1, 0, -1), (2, -1, 0)])
def test_a_phone_video_comes_upright(tmp_path, turns, cosine, sine):
    content = bytearray(write_video(tmp_path / "a.mp4", FRAMES).read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = (np.array([cosine, sine, 0, -sine, cosine]) << 16).astype(">i4").tobytes()
    (tmp_path / "phone.mp4").write_bytes(content)
    np.testing.assert_array_equal(
        read(tmp_path / "phone.mp4")[0].image, np.rot90(read(tmp_path / "a.mp4")[0].image, turns)
    )


@pytest.mark.parametrize("name", ["bare.h264", "bare.mjpeg"])
def test_a_bare_stream_has_only_the_rate_that_it_is_given(ffmpeg, name):
    bare = ffmpeg(name)
    assert set(times(bare)) == {None}
    assert times([bare, bare], fps=10) == pytest.approx(np.arange(100) / 10)
    with pytest.raises(GazeError, match="has its own timestamps"):
        read(bare.with_name("plain.mp4"), fps=10)


@pytest.mark.parametrize("name", ["clip.avi", "clip.mkv"])
def test_a_video_that_breaks_off_gives_its_frames_and_says_where(tmp_path, name):
    video = write_video(tmp_path / name, FRAMES)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    frames = []
    with pytest.raises(GazeError, match="breaks off") as error, open_source(video) as source:
        frames.extend(source)
    assert 20 <= len(frames) <= 26
    assert f"frame {frames[-1].number}, at {frames[-1].timestamp:.2f} s" in str(error.value)


@pytest.mark.parametrize("suffix", ["ts", "mp4", "avi", "mkv", "flv", "mpg"])
def test_segments_are_one_trip_when_listed_or_joined_with_cat(ffmpeg, suffix):
    part = ffmpeg(f"part.{suffix}")
    assert times([part] * 3) == steady(150)
    assert times(cat(part, part, part)) == steady(150)


@pytest.mark.parametrize(
    ("starts", "hole"),
    [((3600, 0), 0), ((0, 3600), 0), ((95441.5, 500), 0), ((10, 11), 0), ((10, 42), 30)],
    ids=["back", "forward", "wrap", "overlap", "hole"],
)
def test_a_clock_that_breaks_is_mended_and_a_hole_is_kept(ffmpeg, starts, hole):
    parts = [ffmpeg(f"{at}.ts", after=[*H264, "-output_ts_offset", str(at)]) for at in starts]
    expected = np.arange(100) / 25 + np.repeat([0, hole], 50)
    assert times(cat(*parts)) == pytest.approx(expected, abs=1e-3)


def test_a_second_programme_is_read_too(ffmpeg):
    other = ["-mpegts_start_pid", "0x300", "-mpegts_pmt_start_pid", "0x200", "-mpegts_service_id", "5"]
    assert times(cat(ffmpeg("a.ts"), ffmpeg("b.ts", after=other))) == steady(100)


def test_b_frames_that_were_stamped_out_of_order_keep_their_pace(ffmpeg, tmp_path):
    bare, video = ffmpeg("bare.h264", after=H264), tmp_path / "muxed.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-r", "25", "-i", bare, "-c", "copy", video], check=True)
    steps = np.diff(times(video))
    assert steps.min() == pytest.approx(0.04)
    assert 1.9 < steps.sum() < 1.961  # the file's edit list hides a frame or two


@given(st.lists(st.tuples(st.none() | st.floats(-1e5, 1e5), st.booleans()), max_size=30))
def test_time_starts_at_zero_and_neither_goes_back_nor_leaps(stamps):
    timeline = Timeline()
    placed = [timeline.place(stamp, 0.04, True, starts_file) for stamp, starts_file in stamps]
    assert placed[:1] in ([], [0])
    assert all(0 <= step <= 300.001 for step in np.diff(placed))


def test_each_frame_has_its_own_size_and_square_pixels(ffmpeg):
    shapes = "scale=128:128,setsar=2", "scale=256:64,setsar=1/2", "pad=320:128"
    parts = [ffmpeg(f"{n}.ts", after=[*H264, "-crf", "12", "-vf", shape]) for n, shape in enumerate(shapes)]
    frames = read(cat(*parts))
    assert [frame.image.shape[:2] for frame in frames] == [(128, 256)] * 100 + [(128, 320)] * 50
    for frame in frames[::7]:
        assert cv2.blur(cv2.absdiff(frame.image[:, :256], FRAMES[frame.number % 50]), (9, 9)).mean() < 10
    assert read(parts[0], pixel_aspect=1)[0].image.shape[:2] == (128, 128)


def test_the_containers_pixel_shape_overrules_the_codecs(ffmpeg):
    assert read(ffmpeg("wide.mkv", after=["-c", "copy", "-aspect", "3"]))[0].image.shape[:2] == (128, 384)


@pytest.mark.parametrize("suffix", ["ts", "mkv", "flv"])
def test_sound_that_outlasts_the_picture_is_no_damage(ffmpeg, suffix):
    assert times(ffmpeg(f"a.{suffix}", ["-f", "lavfi", "-i", "sine=d=4"], ["-c:a", "aac"])) == steady(50)


def test_a_segment_that_cannot_be_read_costs_no_other(tmp_path):
    good, frames = write_video(tmp_path / "good.mp4", FRAMES), []
    (bad := tmp_path / "bad.mp4").write_bytes(good.read_bytes()[:9000])
    with pytest.raises(GazeError, match=r"bad\.mp4 is damaged"), open_source([good, bad, good]) as trip:
        frames.extend(trip)
    assert [frame.timestamp for frame in frames] == steady(100)


def test_ten_bits_in_a_16_bit_video(ffmpeg):
    video = ffmpeg("ir.mkv", after=["-vf", "format=gray16le,lut=c0=val/64", "-c:v", "ffv1", "-frames", "2"])
    with pytest.raises(GazeError, match="--bits"):
        read(video)
    grey = cv2.cvtColor(FRAMES[0], cv2.COLOR_BGR2GRAY)
    assert cv2.absdiff(read(video, bits=10)[0].image[..., 0].copy(), grey).mean() < 8


def test_track_joins_segments_only_when_asked(cli, tmp_path):
    part = write_video(tmp_path / "part.avi", FRAMES[:2])
    assert "--join" in cli("track", part, part)[2]
    assert "--join is for one source" in cli("track", part, part, "--join", "--out-dir", tmp_path)[2]
    assert '"timestamp":0.12' in cli("track", part, part, "--join", "--out", "-")[1].splitlines()[3]


def test_what_runs_in_a_vehicle_needs_no_pyav():
    """Its wheels are under the GPL."""
    code = "import sys; sys.modules['av'] = None; import gazesdk.cli.monitor, gazesdk.driver.trip, gazesdk.io"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("error")
def test_tags_that_are_not_utf8_cause_no_error_or_warning(ffmpeg):
    video = ffmpeg("tagged.mkv", after=["-c", "copy", "-metadata", b"title=cam\xe9ra"])
    assert b"cam\xe9ra" in video.read_bytes()
    assert times(video) == steady(50)
