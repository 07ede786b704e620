"""Checks the monitor's alerts on labelled clips, plain and degraded. Exits with 1 if any row fails.

python benchmarks/monitor_clips.py FOLDER_OF_CLIPS --cache FOLDER
"""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import typer

import gazesdk
from gazesdk.arrays import Pixels
from gazesdk.driver.events import Events
from gazesdk.engines.loading import bundled_file
from gazesdk.io import open_source
from gazesdk.io.logs import open_log
from gazesdk.io.replay import read_results

TOLERANCE_SECONDS = 0.7
VARIANTS = ("plain", "dark", "grey_noisy", "mirrored", "face_80px", "10_fps")
DARK_GAIN, NOISE_LEVELS, SMALL_FACE_PIXELS, LOW_RATE = 0.3, 8, 80, 10


class Clip(NamedTuple):
    due: dict[str, float]
    tolerated: tuple[str, ...] = ()
    driver_side: str | None = None
    forward: tuple[float, float] | None = None


# The times are model-labelled.
CLIPS = {
    "cabin_yawn_glasses.avi": Clip({"yawn": 6.5}),
    "cabin_yawn_passenger.mp4": Clip({"yawn": 2.8}, ("microsleep",), driver_side="image_right"),
    "cabin_short_glances.avi": Clip({}),
    "cabin_talking.avi": Clip({}),
    "webcam_eyes_closed.mp4": Clip({"microsleep": 5.5, "sleep": 7.5}),
    "webcam_turns_away.mp4": Clip({"long_distraction": 3.3}, forward=(0, 0)),
}


def raised_alerts(
    results: Iterable[gazesdk.Result], clip: Clip, mirrored: bool = False
) -> list[tuple[str, float]]:
    side = "image_left" if mirrored and clip.driver_side else clip.driver_side
    monitor, events = gazesdk.DriverMonitor(side, clip.forward), Events()
    changes = (event for result in results for event in events.update(monitor.update(result)))
    return [(event.kind.value, event.timestamp) for event in changes if event.event == "start"]


def passes(alerts: list[tuple[str, float]], clip: Clip) -> bool:
    """Each alert that is due is raised once and on time, and no other is."""
    counted = [(kind, time) for kind, time in alerts if kind not in clip.tolerated]
    return sorted(kind for kind, _ in counted) == sorted(clip.due) and all(
        abs(time - clip.due[kind]) <= TOLERANCE_SECONDS for kind, time in counted
    )


def degrade(image: Pixels, variant: str, scale: float) -> Pixels:
    if variant == "dark":
        return np.asarray(cv2.convertScaleAbs(image, alpha=DARK_GAIN), np.uint8)
    if variant == "grey_noisy":
        noise = np.empty(image.shape[:2], np.int16)
        cv2.randn(noise, np.zeros(1), np.full(1, NOISE_LEVELS))
        return np.asarray(cv2.add(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), noise, dtype=cv2.CV_8U), np.uint8)
    if variant == "face_80px":
        return np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    return image[:, ::-1] if variant == "mirrored" else image


@cache
def weights_digest() -> str:
    return hashlib.sha256(bundled_file("eyes.onnx").read_bytes()).hexdigest()[:10]


def tracked(video: Path, variant: str, folder: Path) -> Iterator[gazesdk.Result]:
    """Tracks a variant once for each eye network, and replays it after that."""
    log = folder / weights_digest() / f"{video.stem}.{variant}.jsonl"
    if not log.exists():
        scale = 1.0
        if variant == "face_80px":
            results = tracked(video, "plain", folder)
            heights = [max(face.box[3] - face.box[1] for face in r.faces) for r in results if r.faces]
            scale = SMALL_FACE_PIXELS / float(np.median(heights))
        log.parent.mkdir(parents=True, exist_ok=True)
        tracker, last_slot = gazesdk.Tracker(), -1
        cv2.setRNGSeed(0)
        with open_source(video) as frames, open_log(log) as write:
            for frame in frames:
                slot = int((frame.timestamp or 0) * LOW_RATE + 1e-3)
                if variant != "10_fps" or slot > last_slot:
                    write(frame, tracker.infer(degrade(frame.image, variant, scale), frame.timestamp))
                last_slot = slot
    return read_results(log)


def main(
    videos: Annotated[Path, typer.Argument(help="The folder of clips.")],
    cache: Annotated[
        Path, typer.Option(help="Keeps the tracker's results. Empty it if the tracker changes.")
    ],
    variant: Annotated[list[str] | None, typer.Option(help=f"Only these, of {', '.join(VARIANTS)}.")] = None,
) -> None:
    cv2.setNumThreads(1)
    if unknown := set(variant or ()) - set(VARIANTS):
        raise typer.BadParameter(f"no such variant: {', '.join(unknown)}")
    verdicts = []
    for name, clip in CLIPS.items():
        for each in variant or VARIANTS:
            alerts = raised_alerts(tracked(videos / name, each, cache), clip, each == "mirrored")
            verdicts.append(passes(alerts, clip))
            listed = ", ".join(f"{kind} {time:.2f}" for kind, time in alerts) or "none"
            print(f"{'pass' if verdicts[-1] else 'FAIL'}  {name:<25} {each:<11} {listed}", flush=True)
    print(f"{sum(verdicts)} of {len(verdicts)} pass, with eye network {weights_digest()}")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    typer.run(main)
