"""The CPU time of everything around `Tracker.infer`, from small inputs to large.

python benchmarks/features.py

Each row's inputs grow from left to right, so a cost that grows faster than its job shows.
"""

import itertools
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from msgspec.structs import replace

import gazesdk
from gazesdk.arrays import Pixels
from gazesdk.cli.demo import DRIVE
from gazesdk.driver.overlay import draw_state
from gazesdk.io import Frame, draw, open_source
from gazesdk.io.logs import open_log
from gazesdk.io.pictures import open_video, write_image
from gazesdk.scene import Observer

SIZES = {"240p": (426, 240), "720p": (1280, 720), "4K": (3840, 2160)}
CROWDS = (0, 1, 20, 200)
RATE = 30
TRACKER_OPTIONS: list[dict[str, Any]] = [{}, {"people": True}, {"hands": True}, {"min_face": 32}]


def row(title: str, cases: Iterable[tuple[object, Callable[[], object]]], least: float = 0.1) -> None:
    """Runs each case for `least` seconds. The time of threads and of child processes counts."""
    cells = []
    for name, work in cases:
        started, runs = cpu_seconds(), 0
        while not runs or cpu_seconds() - started < least:
            work()
            runs += 1
        milliseconds = 1000 * (cpu_seconds() - started) / runs
        cells.append(f"{name}: {milliseconds:.{3 if milliseconds < 1 else 1 if milliseconds < 100 else 0}f}")
    print(f"{title:36}", *(f"{cell:18}" for cell in cells), flush=True)


def cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def python(*arguments: object) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def crowd(face: gazesdk.Face, count: int) -> gazesdk.Result:
    """Copies of a face on a grid in a 1080p frame, all looking to the side."""
    columns = math.ceil(math.sqrt(2 * count))
    side, faces = 1000 / max(columns, 3), []
    for number in range(count):
        corner = np.array(divmod(number, columns))[::-1] * side * 1.9
        points = (face.keypoints - face.box[:2]) * side / (face.box[3] - face.box[1]) + corner
        box = tuple(map(float, (*corner, *corner + side)))
        looking = {"sector": 0, "viewing": gazesdk.Viewing(40, 0)}
        faces.append(replace(face, id=number, box=box, keypoints=np.float32(points), **looking))
    return gazesdk.Result(tuple(faces), faces[0] if faces else None, 0.0, 0, (1920, 1080))


def time_pictures(image: Pixels, result: gazesdk.Result) -> None:
    images = {name: np.asarray(cv2.resize(image, size), np.uint8) for name, size in SIZES.items()}

    def by_size(title: str, work: Callable[[Pixels], object]) -> None:
        row(title, [(name, partial(work, image)) for name, image in images.items()])

    def video_of_ten(name: str, image: Pixels) -> None:
        with open_video(Path(name), RATE) as write:
            for number in range(10):
                write(Frame(image, None, number), image)

    grey = {image.shape: image[..., 1].copy() for image in images.values()}
    state, observation = gazesdk.DriverMonitor().update(result), Observer().update(result)
    by_size("draw", lambda image: draw(image, result))
    by_size("draw, grey", lambda image: draw(grey[image.shape], result))
    by_size("draw, turned and mirrored", lambda image: draw(np.rot90(image)[:, ::-1], result))
    by_size("draw, upside down", lambda image: draw(image[::-1, ::-1], result))
    by_size("draw the monitor's state", lambda image: draw_state(image, result, state))
    by_size("draw cones", lambda image: draw(image, observation))
    for suffix in (".jpg", ".png"):
        by_size(f"write {suffix}", partial(write_image, Path(f"still{suffix}")))
    for suffix in (".mp4", ".avi"):
        by_size(f"write 10 frames of {suffix}", partial(video_of_ten, f"video{suffix}"))

    def track_ten(image: Pixels) -> Callable[[], object]:
        video_of_ten("ten.mp4", image)
        return python("-m", "gazesdk", "track", "ten.mp4", "--out", "ten.jsonl")

    row("gazesdk track, 10 frames", ((name, track_ten(image)) for name, image in images.items()))


def time_options(images: list[Pixels]) -> None:
    def frames_with(size: tuple[int, int], options: dict[str, Any]) -> Callable[[], object]:
        tracker, clock = gazesdk.Tracker(**options), itertools.count()
        scaled = [cv2.resize(image, size) for image in images]
        frames = itertools.cycle(scaled + scaled[::-1])
        tracker.infer(next(frames), next(clock))
        return lambda: tracker.infer(next(frames), next(clock) / RATE)

    for options in TRACKER_OPTIONS:
        title = "infer, " + (", ".join(f"{name}={value}" for name, value in options.items()) or "defaults")
        row(title, ((name, frames_with(size, options)) for name, size in SIZES.items()), 0.5)


def time_crowds(face: gazesdk.Face) -> None:
    frame = Frame(np.zeros((1080, 1920, 3), np.uint8), 0.0, 0)
    results = {f"{count} faces": crowd(face, count) for count in CROWDS}

    def by_faces(title: str, work: Callable[[gazesdk.Result], object]) -> None:
        row(title, [(name, partial(work, result)) for name, result in results.items()])

    for suffix in (".jsonl", ".csv"):
        with open_log(Path(f"log{suffix}")) as write:
            by_faces(f"write a frame of {suffix}", partial(write, frame))
    by_faces("draw on 1080p", partial(draw, frame.image))
    by_faces("DriverMonitor.update", gazesdk.DriverMonitor("centre").update)
    observer, things = Observer(), [("cup", (90 * n, 50 * n, 90 * n + 40, 50 * n + 40)) for n in range(20)]
    by_faces("Observer.update, 20 objects", lambda result: observer.update(result, things))
    by_faces("the same, and draw", lambda result: draw(frame.image, observer.update(result, things)))


def time_trips(drive: list[gazesdk.Result], image: Pixels, minutes: Iterable[int]) -> None:
    def log_of(length: int) -> Path:
        with open_log(path := Path(f"{length}.jsonl")) as write:
            for number in range(length * 60 * RATE):
                result = drive[number * len(drive) // (30 * RATE) % len(drive)]  # a pass every 30 s
                write(Frame(image, None, number), replace(result, timestamp=number / RATE))
        return path

    replay = "-m", "gazesdk", "monitor", "--events", "events.jsonl", "--report", "trip.html"
    row("monitor a log, with the report", ((f"{n} min", python(*replay, log_of(n))) for n in minutes))


def main(longest_minutes: int = 60) -> None:
    cv2.setNumThreads(1)
    tracker = gazesdk.Tracker()
    with open_source(DRIVE) as frames:
        drive = [tracker.infer(frame.image, frame.timestamp) for frame in frames]
    with open_source(DRIVE) as frames:
        image, *images = (frame.image for frame in itertools.islice(frames, 60))
    face = drive[0].faces[0]
    print("Milliseconds of CPU time")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_image(Path("face.jpg"), image)
        first_result = "import gazesdk, numpy; gazesdk.Tracker().infer(numpy.zeros((720, 1280), 'uint8'))"
        row("Python", [("import", python("-c", "import gazesdk")), ("result", python("-c", first_result))], 1)
        commands = {"--help": ["--help"], "a still": ["track", "face.jpg"], "demo": ["demo"]}
        row("gazesdk", [(name, python("-m", "gazesdk", *given)) for name, given in commands.items()], 1)
        time_pictures(image, drive[0])
        time_options(images)
        time_crowds(face)
        sample = face, (face.gaze.yaw + 2, face.gaze.pitch)
        row(
            "calibrate, by samples", [(n, partial(gazesdk.calibrate, [sample] * n)) for n in (9, 900, 90_000)]
        )
        time_trips(drive, image, (1, 10, longest_minutes))


if __name__ == "__main__":
    typer.run(main)
