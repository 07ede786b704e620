"""CPU time beside the peers', on one core: `python benchmarks/speed.py VIDEO... --help`.

Paced frames come with a pause between them, as a camera's do, in which the caches go cold.
"""

import json
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
import typer
from pacing import timed
from skimage import data

import gazesdk
from gazesdk.engines.onnx import open_session
from gazesdk.io import open_source
from gazesdk_export.data.teachers import intel_network

SIZES = {"at 4K": 2160, "at 720p": 720}  # each gets fresh copies, so that only the size differs
EMPTY_FRAMES = 300
CAMERA_RATE = 30
PEER = "Face Mesh"

Frames = list[tuple[Any, float | None]]
Timings = dict[str, list[Any]]  # for each contender, every frame's seconds and whether it found a face
Contender = Callable[[Any, float | None], object]  # its answer is true when it finds a face


class Run(str, Enum):
    PACED = "paced"
    BACK_TO_BACK = "back-to-back"
    MONITOR = "monitor"
    HANDS = "hands"
    SIZES = "sizes"


def scaled(image: Any, height: int) -> Any:
    return cv2.resize(image, (round(image.shape[1] * height / len(image)), height))


def clip(video: Path) -> Frames:
    """Decoded beforehand: a decoder's threads would take the core from whoever is being timed."""
    with open_source(video) as source:
        return [(scaled(frame.image, 720), frame.timestamp) for frame in source]


def nobody() -> Frames:
    """A camera that pans over a photograph."""
    photo = cv2.resize(data.coffee()[..., ::-1], (1280 + 2 * EMPTY_FRAMES, 720))
    return [(photo[:, 2 * number :][:, :1280], number / 30) for number in range(EMPTY_FRAMES)]


def tracking(**options: Any) -> Contender:
    tracker = gazesdk.Tracker(**options)
    return lambda image, timestamp: tracker.infer(image, timestamp).faces


def monitoring(driver_side: str | None) -> Contender:
    """As `gazesdk monitor` runs it."""
    tracker, monitor = gazesdk.Tracker(hands=True), gazesdk.DriverMonitor(driver_side)
    return lambda image, timestamp: monitor.update(tracker.infer(image, timestamp), 80.0).driver


def network_of(path: Path) -> Contender:
    """With no time counted for its crop."""
    session = open_session(path)
    zeros = {one.name: np.zeros((1, *one.shape[1:]), np.float32) for one in session.get_inputs()}
    return lambda *_: session.run(None, zeros)


def networks_alone(models: Path) -> dict[str, Contender]:
    """Intel's chain and MobileGaze."""
    requests = [
        intel_network(path, exact=False).create_infer_request() for path in models.glob("intel/*.xml")
    ]
    return {
        "Intel's networks": lambda *_: [request.infer() for request in requests],
        "MobileGaze's network": network_of(models / "mobilegaze_mobileone_s0.onnx"),
    }


def contenders_of(kind: Run, models: Path | None, driver_side: str | None) -> dict[str, Contender]:
    if kind is Run.SIZES:
        return {name: tracking(max_faces=1) for name in SIZES}
    if kind is Run.HANDS:
        return {"default settings": tracking(), "hands=True": tracking(hands=True)}
    if kind is Run.MONITOR:
        peers = (
            {"openpilot's network": network_of(models / "openpilot/dmonitoring_model.onnx")} if models else {}
        )
        return {"the monitor, with hands": monitoring(driver_side)} | peers
    ours = {"max_faces=1": tracking(max_faces=1), "default settings": tracking()}
    return ours | (networks_alone(models) if models and kind is Run.BACK_TO_BACK else {})


def race(
    frames: Frames,
    peer_python: Path,
    contenders: dict[str, Contender],
    turn: int,
    rate: float,
    task: Path | None = None,
) -> Timings:
    """All take turns, so that a change in the machine's load meets each. `task` adds Face Landmarker."""
    timings: Timings = defaultdict(list)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file, ExitStack() as stack:
        shared = np.lib.format.open_memmap(file.name, "w+", np.uint8, (turn, *frames[0][0].shape))
        command: list[Any] = [
            peer_python,
            Path(__file__).with_name("mediapipe_peer.py"),
            file.name,
            str(rate),
        ]
        commands = {PEER: command} | ({"Face Landmarker": [*command, task]} if task else {})
        peers = {
            name: stack.enter_context(
                subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            for name, words in commands.items()
        }
        for start in range(0, len(frames), turn):
            images, stamps = zip(*frames[start : start + turn], strict=True)
            for slot, image in zip(shared, images, strict=False):
                slot[:] = image
            for name, peer in peers.items():
                assert peer.stdin and peer.stdout
                print(len(images), file=peer.stdin, flush=True)
                timings[name] += json.loads(peer.stdout.readline())
            for name, contender in contenders.items():
                own = (
                    [scaled(image, SIZES[name]) for image in images] if name in SIZES else np.asarray(shared)
                )
                timings[name] += timed(contender, zip(own, stamps, strict=False), rate)
    return timings


def report(title: str, timings: Timings) -> None:
    print(title)
    peer_mean = np.mean(timings[PEER], axis=0)[0]
    for name, rows in timings.items():
        seconds, found = np.array(rows).T
        mean, median, tail = 1000 * np.array([seconds.mean(), *np.percentile(seconds, [50, 99])])
        print(
            f"  {name:24} mean {mean:5.2f} ms, median {median:5.2f}, 99th percentile {tail:5.2f}; "
            f"{seconds.mean() / peer_mean:.3f} of {PEER}'s; answered {found.sum():.0f} of {len(found)}",
            flush=True,
        )


def main(
    videos: list[Path],
    peer_python: Annotated[Path, typer.Option(help="The Python of an environment with mediapipe 0.10.21.")],
    models: Annotated[
        Path | None,
        typer.Option(help="A folder with intel/, face_landmarker/, openpilot/ and MobileGaze's file."),
    ] = None,
    run: Annotated[list[Run] | None, typer.Option(help="Which to make; without it, all.")] = None,
    turn: Annotated[int, typer.Option(help="Frames that each runs before the next has the core.")] = 150,
    driver_side: Annotated[
        str | None, typer.Option(help="For clips of two people, where the monitor would watch neither.")
    ] = None,
) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # the peers inherit it
    cv2.setNumThreads(1)
    for video in videos:
        frames = clip(video)
        for kind in run or Run:
            rate = CAMERA_RATE if kind in (Run.PACED, Run.MONITOR, Run.HANDS) else 0
            task = models / "face_landmarker/face_landmarker.task" if models and kind is Run.MONITOR else None
            timings = race(frames, peer_python, contenders_of(kind, models, driver_side), turn, rate, task)
            report(f"{video.name}, {kind.value}", timings)
    if not run:
        report("no face", race(nobody(), peer_python, {"default settings": tracking()}, turn, 0))


if __name__ == "__main__":
    typer.run(main)
