"""What Linux tells of the board and its cameras. No camera is started, so a running monitor is left alone."""

import fcntl
import itertools
import os
import platform
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazesdk.device.finding import Finding

ROOT = Path("/")
JETPACK_OF_L4T = {32: 4, 34: 5, 35: 5, 36: 6, 38: 7, 39: 7}
OLDEST_L4T = 36
CSI_NAME = "vi-output"  # how Tegra's capture driver starts each sensor's name
# V4L2's request for a camera's n-th pixel format: its index, the buffer's type, and the format's code.
VIDIOC_ENUM_FMT, FORMAT, CAPTURE = 0xC0405602, struct.Struct("=II36x4s16x"), 1
# Formats that are pictures already, the easiest first. Argus takes only a colour sensor's raw mosaic.
FINISHED = ("GREY", "YUYV", "UYVY", "Y16", "Y10", "Y12")


def board_name() -> str:
    return _read("proc/device-tree/model") or f"{platform.system()} on {platform.machine()}"


def is_jetson() -> bool:
    return "tegra" in platform.release() or bool(_read("etc/nv_tegra_release"))


def check_board() -> Iterator[Finding]:
    yield Finding("Board", "ok", f"{board_name()}, {os.cpu_count()} cores on")
    if release := re.search(r"R(\d+) \(release\), REVISION: ([\d.]+)", _read("etc/nv_tegra_release")):
        major = int(release[1])
        detail = f"{JETPACK_OF_L4T.get(major, 'an unknown release')} (L4T {major}.{release[2]})"
        if major < OLDEST_L4T:
            yield Finding("JetPack", "failed", detail, "flash JetPack 6 or newer")
        else:
            yield Finding("JetPack", "ok", detail)
    elif is_jetson():
        yield Finding(
            "JetPack", "missing", "/etc/nv_tegra_release tells no version", "install nvidia-l4t-core"
        )
    else:
        yield Finding("JetPack", "ok", "none: this is not a Jetson")


def check_cameras() -> Iterator[Finding]:
    nodes = sorted((ROOT / "sys/class/video4linux").glob("video*"), key=lambda node: int(node.name[5:]))
    cameras = [node for node in nodes if _read(node / "index") == "0"]  # the others carry metadata
    sensors = 0
    for node in cameras:
        name, device = _read(node / "name"), f"/dev/{node.name}"
        needs_argus, address = name.startswith(CSI_NAME), device
        offered = _pixel_formats(ROOT / device[1:]) if needs_argus else []
        if finished := [code for code in FINISHED if code in offered]:
            needs_argus, address = False, f"v4l2://{node.name[5:]}?format={finished[0]}"
        elif needs_argus:
            address, sensors = f"csi://{sensors}", sensors + 1
        detail = f"{address}: {name}"
        if not os.access(ROOT / device[1:], os.R_OK | os.W_OK):
            cure = "sudo usermod -aG video $USER, then log in again"
            yield Finding("Camera", "missing", f"{detail}; no access to {device}", cure)
        elif needs_argus and not (ROOT / "tmp/argus_socket").exists():
            cure = "sudo systemctl restart nvargus-daemon; in a container, mount /tmp/argus_socket"
            yield Finding("Camera", "missing", f"{detail}; the Argus daemon is not there", cure)
        else:
            yield Finding("Camera", "ok", detail)
    if not cameras:
        csi = "; enable a CSI sensor with sudo /opt/nvidia/jetson-io/jetson-io.py" if is_jetson() else ""
        yield Finding("Camera", "missing", "none found", f"plug in a USB camera{csi}")


def _pixel_formats(device: Path) -> list[str]:
    codes = []
    with suppress(OSError), device.open("rb", buffering=0) as camera:  # the list ends with an error
        for index in itertools.count():
            answer = fcntl.ioctl(camera, VIDIOC_ENUM_FMT, FORMAT.pack(index, CAPTURE, b""))
            codes.append(FORMAT.unpack(answer)[2].decode("ascii", "replace").strip())
    return codes


def _read(path: str | Path) -> str:
    try:
        return (ROOT / path).read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""
