"""Fine-tunes the eye network's last layer on a user's pictures, by ridge regression.

The penalty is how far the gaze moves on faces in general. So the layer changes where the user's pictures
differ from others, by their camera or their people, and hardly anywhere else.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.arrays import Tensor, Vector
from gazesdk.datasets import Dataset
from gazesdk.datasets.framing import Framing
from gazesdk.errors import GazeError, InputError
from gazesdk.face.eyes import MIN_EYE_DISTANCE, MIN_VISIBILITY, SHUT
from gazesdk.face.regions import gaze_crop
from gazesdk_export.convert.eye_graph import EyeGraph
from gazesdk_export.data.gaze_crops import Jolt
from gazesdk_export.training.eye_moments import bundled_moments
from gazesdk_export.training.splits import Splits, require_faces

MAX_JOLTS, ENOUGH_CROPS = 8, 20_000  # altered copies of each picture, while there are fewer crops than that
PENALTY = 1.0  # a degree of drift on other faces weighs as much as a degree of error on these
PENALTY_STEP = 1.1
FLOOR = 0.01  # of the features' mean power; for what no face in the moments showed
OUTLIER_DEGREES = 8.0  # a crop this far off, such as a glance away from the target, counts half
FOLDS, MIN_GROUPS = 5, 3
CELL = 5.0  # degrees; frames of one target are too alike to lie on both sides of a split
MIN_SPREAD = 3.0  # degrees, of labels along an axis, to tell their sign by

Mask = NDArray[np.bool_]


class Readings(NamedTuple):
    """For each picture, its plain crop and then the altered ones."""

    features: Tensor  # [pictures, crops, features]
    answers: Tensor  # [pictures, crops, 2]
    labels: Tensor

    def take(self, chosen: Mask) -> "Readings":
        return Readings(*(part[chosen] for part in self))

    def errors(self, correction: Vector | None = None) -> Vector:
        shift = 0 if correction is None else self.features[:, 0] @ correction
        return angle_between(self.answers[:, 0] + shift, self.labels[:, 0])


def fine_tune(
    graph: EyeGraph,
    splits: Splits,
    framing: Framing,
    min_found: float,
    max_drift: float,
    seed: int,
    console: Console,
) -> Vector:
    """The correction for `graph`. It raises unless that lowers the error on pictures that it did not see."""
    readable, readings = read_eyes(graph, splits.data, framing, seed, console)
    require_faces(splits.data, readable, min_found)
    data, held_out = splits.data.take(readable), splits.held_out[readable]
    if held_out.all() or (splits.held_out.any() and not held_out.any()):
        raise InputError(
            f"no picture with open eyes is left to {'train' if held_out.all() else 'validate'} on"
        )
    _require_signs(readings)
    known = bundled_moments(graph.digest)
    moments = np.diag(np.square(readings.features).mean(axis=(0, 1))) if known is None else known

    def fit(chosen: Mask) -> Vector:
        return fit_correction(readings.take(chosen), moments, np.inf if known is None else max_drift)

    folds, how = ([held_out], "as the data or --hold-out says") if held_out.any() else _folds(data, seed)
    console.print(
        f"The eyes are open and in view in {len(data)} of {len(readable)} pictures. Held out: {how}"
    )
    before, after = _held_out_errors(readings, folds, fit)
    figures = f"{before.mean():.2f}° before, {after.mean():.2f}° after, on {len(after)} pictures"
    if not after.mean() < before.mean():
        raise GazeError(
            f"the held-out error is no lower ({figures}), so nothing was written: give more pictures"
        )
    console.print(f"Held-out error: {figures}")
    correction = fit(~held_out)
    if known is not None:
        drift = drift_of(correction, known)
        advice = ". For an engine that will see only pictures like these, raise --max-drift"
        console.print(
            f"On faces in general, the gaze moves by {drift:.2f}°"
            + advice * (drift * PENALTY_STEP > max_drift)
        )
    return correction


def read_eyes(
    graph: EyeGraph, data: Dataset, framing: Framing, seed: int, console: Console
) -> tuple[Mask, Readings]:
    """Which pictures a tracker would read the gaze in, and those pictures' readings."""
    spec, finder, rng = graph.record.input, framing.finder(), np.random.default_rng(seed)
    jolts = min(ENOUGH_CROPS // len(data), MAX_JOLTS)
    order = np.concatenate(data.clips())  # a video's frames in turn
    found = {}
    pictures = track(
        data.take(order).pictures(),
        "Reading",
        len(data),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    for row, (sample, picture) in zip(order.tolist(), pictures, strict=True):
        if framing.takes_whole(spec, sample):
            raise InputError(
                "the eye network reads a face's eyes, and takes no picture whole: leave out --direct"
            )
        shown = framing.shown(spec, sample, picture)
        face = framing.face_in(finder, sample, shown)
        if face is None or face.pose.eye_distance < MIN_EYE_DISTANCE:
            continue
        # A camera's own faults are not symmetric, so no copy is mirrored.
        ways = Jolt(), *(Jolt.drawn(rng)._replace(mirror=False) for _ in range(jolts))
        frame, place = _core.Frame(shown.picture), gaze_crop(spec, face)
        cuts = [jolt.cut(spec, frame, place, sample.target) for jolt in ways]
        features, outputs = graph.read(np.stack([cut.image for cut in cuts]))
        *_, openness, visibility = outputs["eyes"][0].T
        if ((openness >= SHUT) & (visibility >= MIN_VISIBILITY)).any():
            found[row] = features, outputs["angles"], [cut.angles for cut in cuts]
    readable = np.isin(np.arange(len(data)), list(found))
    parts = (np.array([found[row][part] for row in sorted(found)], np.float32) for part in range(3))
    return readable, Readings(*parts)


def fit_correction(readings: Readings, moments: Vector, max_drift: float) -> Vector:
    """A weight on each feature, for yaw and for pitch."""
    features = readings.features.reshape(-1, len(moments)).astype(np.float64)
    misses = (readings.labels - readings.answers).reshape(-1, 2)
    prior = moments + FLOOR * moments.diagonal().mean() * np.eye(len(moments))
    left = misses - np.median(misses, axis=0)
    for _ in range(2):
        weights = 1 / (1 + np.square(left).sum(axis=1) / OUTLIER_DEGREES**2)
        weighted = features.T * (weights / weights.sum())
        products, pull, penalty = weighted @ features, weighted @ misses, PENALTY
        correction = np.linalg.solve(products + penalty * prior, pull)
        while (drift := drift_of(correction, moments)) > max_drift:
            penalty *= max(drift / max_drift, PENALTY_STEP)
            correction = np.linalg.solve(products + penalty * prior, pull)
        left = misses - features @ correction
    return np.asarray(correction, np.float64)


def drift_of(correction: Vector, moments: Vector) -> float:
    """The root mean square of its effect, in degrees."""
    return float(np.sqrt(np.trace(correction.T @ moments @ correction)))


def _held_out_errors(readings: Readings, folds: Iterable[Mask], fit: Callable[[Mask], Vector]) -> Vector:
    """A row of errors before, and one of errors after."""
    parts = [(readings.take(fold), fit(~fold)) for fold in folds]
    return np.hstack([[part.errors(), part.errors(correction)] for part, correction in parts])


def _folds(data: Dataset, seed: int) -> tuple[list[Mask], str]:
    """Every picture is held out once, so that few pictures give a sound figure and all are learnt from."""
    groups, how = data.people.codes, "person"
    if len(data.people.groups()) < MIN_GROUPS:
        groups, how = np.rint(data.angles / CELL), "direction"
    names, codes = np.unique(groups, axis=0, return_inverse=True)
    if len(names) < MIN_GROUPS:
        raise InputError(
            f"the labels must name {MIN_GROUPS} people, or directions some {CELL:g}° apart, in degrees"
        )
    folds = (np.random.default_rng(seed).permutation(len(names)) % FOLDS)[codes.ravel()]
    return [folds == fold for fold in np.unique(folds)], f"each {how} in turn"


def _require_signs(readings: Readings) -> None:
    answers, labels = (part[:, 0] - part[:, 0].mean(axis=0) for part in (readings.answers, readings.labels))
    for name, way, answer, label in zip(
        ("yaw", "pitch"), ("to the image's right", "up"), answers.T, labels.T, strict=True
    ):
        if label.std() > MIN_SPREAD and answer @ label < 0:
            raise InputError(f"gaze_{name} runs against the gaze in the pictures: it must be positive {way}")
