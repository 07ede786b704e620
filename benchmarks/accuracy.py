"""Measures the public tracker on the measuring sets: `python benchmarks/accuracy.py DATA [SET...]`.

docs/performance.md gives the sets and the protocols.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gazesdk
from gazesdk.angles import angle_between
from gazesdk.evaluation import Trial, by_person, errors_of, faces_in, run_trial, score
from gazesdk.io.labels import read_labels
from gazesdk.io.stills import read_image

COLUMBIA_PADDING = (130, 230, 100, 100)
TIGHT_PADDING = (50, 50, 50, 50)
AFLW_RANGE = 60
GLIDE_FRAMES, GLIDE_PIXELS = 6, 2

Maker = Callable[..., gazesdk.Tracker]


class Following(gazesdk.Tracker):
    """Lets each still glide into place, so that the small keypoint network has the face when it is read."""

    def infer(self, frame: Any, *_: Any, **__: Any) -> gazesdk.Result:
        for left in reversed(range(GLIDE_FRAMES)):
            result = super().infer(np.roll(frame, left * GLIDE_PIXELS, axis=(0, 1)))
        return result


def columbia(data: Path, new_tracker: Maker) -> Iterator[str]:
    tracker = new_tracker(min_confidence=0.3)
    trials = [run_trial(tracker, label, COLUMBIA_PADDING) for label in read_labels(data / "columbia")]
    yield from _gaze_figures(trials)
    errors = np.concatenate([_calibrated_errors(own) for own in by_person(trials).values()])
    yield f"after nine-point calibration: {errors.mean():.2f}° on {len(errors)} other images"


def _calibrated_errors(trials: list[Trial]) -> list[float]:
    """Calibrates on the corners, edges and middle of the grid of targets, with the head facing the camera."""
    nine = [t for t in trials if "_0P_" in t.label.image.name and abs(t.label.target[0]) in (0, 15)]
    calibration = gazesdk.calibrate((trial.face, trial.label.target) for trial in nine)
    others = [(trial.face, trial.label.target) for trial in errors_of(trials)[0] if trial not in nine]
    return [
        float(
            angle_between(
                calibration.corrected(face.gaze.yaw, face.gaze.pitch, face.head.yaw, face.head.pitch), target
            )
        )
        for face, target in others
        if face
    ]


def tablet(data: Path, new_tracker: Maker) -> Iterator[str]:
    tracker = new_tracker()
    yield from _gaze_figures([run_trial(tracker, label) for label in read_labels(data / "tablet")])


def _gaze_figures(trials: list[Trial]) -> Iterator[str]:
    figures, (answered, _) = score(trials), errors_of(trials)
    yield f"{figures.mean:.2f}° with {figures.answered:.1%} of {len(trials)} answered"
    truths, answers = np.array([(trial.label.target, trial.answer) for trial in answered]).transpose(1, 2, 0)
    yaw, pitch = (np.polyfit(truth, answer, 1)[0] for truth, answer in zip(truths, answers, strict=True))
    yield f"slope {yaw:.2f} in yaw, {pitch:.2f} in pitch; {figures.within_sigma:.0%} within sigma"
    yield f"read as shut: {sum(bool(trial.face and trial.face.eyes.closed) for trial in trials)}"


def aflw2000(data: Path, new_tracker: Maker) -> Iterator[str]:
    tracker, errors, count = new_tracker(), [], 0
    for row in _rows(data / "aflw2000" / "labels.csv"):
        truth = float(row["head_yaw"]), float(row["head_pitch"])
        if max(map(abs, truth)) <= AFLW_RANGE:
            count += 1
            path = data / "aflw2000" / row["file"]
            middle = np.divide(read_image(path).shape[1::-1], 2)
            faces = faces_in(tracker, path)
            offsets = [math.dist(np.reshape(face.box, (2, 2)).mean(axis=0), middle) for face in faces]
            if faces:
                head = faces[np.argmin(offsets)].head
                errors.append(angle_between((head.yaw, head.pitch), truth))
    yield f"facing direction {np.mean(errors):.2f}° with {len(errors) / count:.1%} of {count} answered"


def eye_state(data: Path, new_tracker: Maker) -> Iterator[str]:
    tracker, shares = new_tracker(), []
    for folder, closed in (("closed", True), ("open", False)):
        found = [faces_in(tracker, path, TIGHT_PADDING) for path in (data / "eye_state" / folder).iterdir()]
        shares.append(np.mean([bool(faces) and faces[0].eyes.closed == closed for faces in found]))
    yield f"balanced accuracy {np.mean(shares):.1%} (shut {shares[0]:.1%}, open {shares[1]:.1%})"


def drivers(data: Path, new_tracker: Maker) -> Iterator[str]:
    tracker, hidden = new_tracker(), defaultdict(list)
    lines = Path(__file__).with_name("dark_lenses.txt").read_text().splitlines()
    for path in (data / "drivers").glob("*/*"):
        faces = faces_in(tracker, path)
        dark = f"{path.parent.name}/{path.name}" in lines
        hidden[dark].append(not faces or (faces[0].eyes.left, faces[0].eyes.right) == (None, None))
    for dark, name in ((True, "behind dark lenses"), (False, "the rest")):
        yield f"eyes not visible, {name}: {sum(hidden[dark])} of {len(hidden[dark])}"


def infrared(data: Path, new_tracker: Maker) -> Iterator[str]:
    found = [faces_in(new_tracker(), path) for path in (data / "infrared" / "faces").iterdir()]
    yield f"eyes read in {sum(bool(f) and f[0].gaze.source == 'eyes' for f in found)} of {len(found)}"


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


SETS: list[Callable[[Path, Maker], Iterator[str]]] = [
    columbia,
    tablet,
    aflw2000,
    eye_state,
    drivers,
    infrared,
]


def main(
    data: Path,
    names: Annotated[list[str] | None, typer.Argument(help="The sets to run; without any, all.")] = None,
    followed: Annotated[bool, typer.Option(help="Read each picture as the last frame of a video.")] = False,
    int8: bool = False,
) -> None:
    new_tracker = partial(Following if followed else gazesdk.Tracker, int8=int8)
    for measure in SETS:
        if not names or measure.__name__ in names:
            print(measure.__name__, *measure(data, new_tracker), sep="\n  ", flush=True)


if __name__ == "__main__":
    typer.run(main)
