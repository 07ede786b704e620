"""Checks an aarch64 wheel's size, its NEON code, and its angles against this Python's gazesdk."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import typer
from skimage import data

from gazesdk.io.stills import read_image

MAX_MEGABYTES = 30
# Without INT8 and with it. There, the last bit of a float can tip a rounding.
MAX_DEGREES = {False: 0.1, True: 1.5}
MIN_VECTOR_MATH = 50  # a vectorised crop has three times that
PORTRAITS = Path(__file__).parents[1] / "tests" / "data" / "portraits"
VECTOR_MATH = re.compile(r"\t(?:fmla|fmls|fmul|fadd|fsub|fdiv)\tv\d+\.4s")
# The same program runs on both sides. The frames come decoded, so that no decoder's rounding is compared.
MEASURE = """
import json, platform, sys, numpy, gazesdk
faces, tracker = [], gazesdk.Tracker(max_faces=1, int8=sys.argv[2] == "True")
for clip in numpy.load(sys.argv[1]).values():
    tracker.reset()
    faces += [tracker.infer(frame, n / 30).primary for n, frame in enumerate(clip)]
angles = [[f.gaze.yaw, f.gaze.pitch, f.head.yaw, f.head.pitch, f.head.roll] for f in faces]
print(json.dumps({"machine": platform.machine(), "angles": angles}))
"""


def main(wheel: Path, arm_python: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = [
            size(wheel),
            neon(wheel, folder),
            *(angles(arm_python, folder, int8) for int8 in MAX_DEGREES),
        ]
    for passed, words in results:
        print("ok    " if passed else "FAILED", words)
    raise typer.Exit(not all(passed for passed, _ in results))


def size(wheel: Path) -> tuple[bool, str]:
    megabytes = wheel.stat().st_size / 1e6
    return megabytes < MAX_MEGABYTES, f"{wheel.name} is {megabytes:.1f} MB"


def neon(wheel: Path, folder: str) -> tuple[bool, str]:
    """Every layout's crop must do its arithmetic four floats at a time."""
    with zipfile.ZipFile(wheel) as archive:
        core = archive.extract(next(name for name in archive.namelist() if name.endswith(".so")), folder)
    listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-dC", core], text=True)
    counts = {
        crop[1]: len(VECTOR_MATH.findall(function))
        for function in listing.split("\n\n")
        if (crop := re.match(r".*crop_with<gazesdk::(\w+)Reader>", function))
    }
    passed = bool(counts) and min(counts.values()) >= MIN_VECTOR_MATH
    return passed, f"NEON arithmetic instructions in each layout's crop: {counts}"


def angles(arm_python: list[str], folder: str, int8: bool) -> tuple[bool, str]:
    photograph = data.astronaut()[..., ::-1]
    drifting = [photograph[2 * n : 300 + 2 * n, 3 * n : 400 + 3 * n] for n in range(6)]
    renders = [[read_image(PORTRAITS / f"{name}.jpg")] * 2 for name in ("a_left", "b_head_right", "c_down")]
    clips: list[Any] = [drifting, *renders]
    np.savez(Path(folder, "clips.npz"), *clips)
    here, there = (
        json.loads(subprocess.check_output([*python, "-c", MEASURE, "clips.npz", str(int8)], cwd=folder))
        for python in ([sys.executable], arm_python)
    )
    apart = np.abs(np.subtract(here["angles"], there["angles"])).max()
    machines = here["machine"], there["machine"]
    words = f"{' and '.join(machines)} are at most {apart:.4f}° apart in {len(here['angles'])} frames"
    return bool(apart <= MAX_DEGREES[int8]) and machines == ("x86_64", "aarch64"), f"{words}, with {int8=}"


if __name__ == "__main__":
    typer.run(main)
