"""Scores a tracker on labelled images."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazesdk.angles import angle_between
from gazesdk.arrays import Pixels, Vector
from gazesdk.io.labels import Label
from gazesdk.io.stills import read_image
from gazesdk.result import Face
from gazesdk.tracking.tracker import Tracker

PAD_LEVEL = 110
# The greatest true yaw in each part, as MCGaze's calculate_mae_gaze360.py has it.
YAW_RANGES = {"front_180": 90, "front_facing": 20}

Padding = tuple[int, int, int, int]  # above, below, left, right


class Trial(NamedTuple):
    label: Label
    face: Face | None

    @property
    def answer(self) -> tuple[float, float] | None:
        """The head's direction standing in for the gaze is no answer."""
        gaze = self.face.gaze if self.face else None
        return (gaze.yaw, gaze.pitch) if gaze and gaze.source == "eyes" else None


class Score(NamedTuple):
    """Errors are in degrees, over the images answered; None when there are none."""

    images: int
    answered: float  # a share of the images
    mean: float | None = None
    median: float | None = None
    percentile_90: float | None = None
    percentile_95: float | None = None
    within_sigma: float | None = None  # a share of the answers


def faces_in(tracker: Tracker, path: Path, padding: Padding = (0, 0, 0, 0)) -> tuple[Face, ...]:
    """A still's faces, largest first. Padding helps the detector with a tightly cut one."""
    tracker.reset()
    return tracker.infer(padded(read_image(path), padding)).faces


def padded(image: Pixels, padding: Padding) -> Pixels:
    return np.pad(image, (padding[:2], padding[2:], (0, 0)), constant_values=PAD_LEVEL)


def run_trial(tracker: Tracker, label: Label, padding: Padding = (0, 0, 0, 0)) -> Trial:
    return Trial(label, next(iter(faces_in(tracker, label.image, padding)), None))


def errors_of(trials: Sequence[Trial]) -> tuple[list[Trial], Vector]:
    """The trials that were answered, and the error of each."""
    answered = [trial for trial in trials if trial.answer]
    pairs = np.array([(trial.answer, trial.label.target) for trial in answered]).reshape(-1, 2, 2)
    return answered, angle_between(pairs[:, 0], pairs[:, 1])


def score(trials: Sequence[Trial]) -> Score:
    answered, errors = errors_of(trials)
    sigmas = [trial.face.gaze.sigma for trial in answered if trial.face]
    unanswered = np.full(len(trials) - len(answered), np.nan)
    return score_errors(np.append(errors, unanswered), np.append(sigmas, unanswered))


def score_errors(errors: Vector, sigmas: Vector) -> Score:
    """An image with no answer has NaN for its error."""
    answered = ~np.isnan(errors)
    if not answered.any():
        return Score(len(errors), 0.0)
    own = errors[answered]
    figures = [
        answered.mean(),
        own.mean(),
        *np.percentile(own, [50, 90, 95]),
        (own <= sigmas[answered]).mean(),
    ]
    return Score(len(errors), *map(float, figures))


def by_person(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    people = defaultdict(list)
    for trial in trials:
        if trial.label.person:
            people[trial.label.person].append(trial)
    return dict(people)
