"""Opens whatever the user names as a source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gazesdk import checks
from gazesdk.errors import InputError, SourceError
from gazesdk.io import gstreamer
from gazesdk.io.camera_address import CameraAddress
from gazesdk.io.live import LiveSource, open_camera, open_stream, open_v4l2
from gazesdk.io.pixels import MAX_ASPECT
from gazesdk.io.source import Source
from gazesdk.io.stills import Stills, is_image
from gazesdk.passwords import CREDENTIAL_PREFIX, credential, may_hold_password, redact

MAX_CAMERA_INDEX = 99  # OpenCV reads the hundreds as a choice of back end
MIN_FPS, MAX_FPS = 0.01, 1000
URL = re.compile(r"[\w+.-]+://")
MISTYPED = (
    "the source is neither a file nor an address such as rtsp://user:password@host/path "
    "(it is not shown, as it may hold a password)"
)

PathName = str | os.PathLike[str]


def open_source(
    source: PathName | int | Sequence[PathName],
    *,
    fps: float | None = None,
    bits: int | None = None,
    pixel_aspect: float | None = None,
) -> Source:
    """Open a video, an image, a folder of images, a camera, a stream address or a GStreamer pipeline.

    A camera is an index, /dev/video0, csi://0 or v4l2://0. A Path is never read as a pipeline.

    Args:
        source: one of those, or a list of videos that are the segments of one trip, in order.
        fps: the frame rate of a bare stream or a folder of frames, which have no timestamps without it.
        bits: how many bits of a 16-bit picture are used, from 8 to 16.
        pixel_aspect: a pixel's width over its height, in place of what the video or the stream says.
    """
    if fps is not None:
        fps = checks.number(fps, "fps", MIN_FPS, MAX_FPS)
    if bits is not None:
        bits = checks.count(bits, "bits", 16, low=8)
    if pixel_aspect is not None:
        pixel_aspect = checks.number(pixel_aspect, "pixel_aspect", 1 / MAX_ASPECT, MAX_ASPECT)

    if isinstance(source, list | tuple) and source:
        return _open_videos([_segment(each) for each in source], fps, bits, pixel_aspect)
    if not isinstance(source, str | int | os.PathLike) or source == "":
        raise InputError(f"a source must be a path, a camera index or a stream address, not {source!r}")
    if isinstance(source, int) or is_device(source):
        if fps or bits:
            raise InputError("--fps and --bits are for files, not for a camera, a stream or a pipeline")
        return _open_device(source, pixel_aspect)
    path = Path(source)
    if not (path.is_dir() or is_image(_plain_file(path))):
        return _open_videos([path], fps, bits, pixel_aspect)
    return Stills(path, fps, bits, pixel_aspect or 1.0)


def is_address(source: str) -> bool:
    """Whether it names a camera, a stream or a pipeline, or is a mistyped address. A file is still a file."""
    is_pipeline = gstreamer.APPSINK.search(source) and not os.path.lexists(source)
    return "://" in source or bool(is_pipeline) or may_hold_password(source)


def is_mistyped(source: str) -> bool:
    return is_address(source) and not (URL.match(source) or gstreamer.APPSINK.search(source))


def is_device(source: PathName) -> bool:
    """Whether it is a camera, a stream or a pipeline."""
    if isinstance(source, str) and (is_address(source) or (source.isdecimal() and not Path(source).exists())):
        return True
    return Path(source).is_char_device() or bool(re.match(r"/dev/(video|v4l/)", os.fspath(source)))


def _plain_file(path: Path) -> Path:
    if not path.is_file():
        raise SourceError(
            f"{redact(str(path))} {'is not a plain file' if path.exists() else 'does not exist'}"
        )
    return path


def _segment(name: object) -> Path:
    if not isinstance(name, str | os.PathLike) or is_device(name) or is_image(_plain_file(Path(name))):
        raise InputError(f"only video files can be joined into a trip, not {redact(str(name))}")
    return Path(name)


def _open_videos(files: list[Path], fps: float | None, bits: int | None, aspect: float | None) -> Source:
    from gazesdk.io.video import Recording  # so that a product that reads no video file can leave PyAV out

    return Recording(files, fps, bits, aspect)


def _open_device(source: PathName | int, pixel_aspect: float | None) -> Source:
    if isinstance(source, str) and source.startswith(CREDENTIAL_PREFIX):
        if not (address := credential(source.removeprefix(CREDENTIAL_PREFIX))):
            raise SourceError(
                f"systemd gave no {redact(source)}: the unit needs a LoadCredential= line for it"
            )
        opened = _open_address(address.strip())
    elif isinstance(source, str) and is_address(source):
        opened = _open_address(source)
    elif isinstance(source, int) or str(source).isdecimal():
        index = source if isinstance(source, int) else int(str(source))
        opened = open_camera(round(checks.number(index, "a camera index", 0, MAX_CAMERA_INDEX)))
    else:
        opened = open_camera(os.fspath(source))
    if pixel_aspect:
        if not isinstance(opened, LiveSource):
            opened.close()
            raise InputError("--pixel-aspect does not apply to a pipeline that reads a file: add videoscale")
        opened.pixel_aspect = pixel_aspect
    return opened


def _open_address(address: str) -> Source:
    if address.startswith("csi://"):
        camera = CameraAddress.parse(address)
        return gstreamer.open_pipeline(gstreamer.csi_pipeline(camera), f"CSI camera {camera.number}")
    if address.startswith("v4l2://"):
        return open_v4l2(CameraAddress.parse(address))
    if address.startswith(gstreamer.PREFIX) or (gstreamer.APPSINK.search(address) and not URL.match(address)):
        return gstreamer.open_pipeline(address.removeprefix(gstreamer.PREFIX))
    if not URL.match(address):
        raise SourceError(MISTYPED)
    return open_stream(address)
