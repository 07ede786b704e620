"""Targets for real faces, as far as the teachers can be trusted, and repainted copies with exact ones."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk.arrays import Pixels, Tensor
from gazesdk_export.data.bands import Bands, joined
from gazesdk_export.data.repaint import with_dark_lenses, with_lids_lowered, with_lids_painted
from gazesdk_export.data.teacher_bias import unbiased_gaze

MAX_TEACHER_DOUBT = 18.0  # degrees between its answers for a face and for its mirror
# Degrees that its yaw and pitch move per true degree. On our renders they are 0.92 and 0.61.
TEACHER_SLOPES = (0.92, 0.7)
MAX_HEAD_YAW = 35.0  # past this the teacher guesses at the far eye
# Lid gaps as shares of the usual one. The teacher's lids never quite meet.
SHUT_GAP, NARROW_GAP, OPEN_GAP = 0.3, 0.55, 0.8
SHUT_REPEATS = 5  # about one face in a hundred has shut eyes
# Eyes darker than this share of the face may be behind dark lenses, where the teachers see eyes all the same.
SHADED = 0.62
# Repainted copies, as shares of the clear, open-eyed faces.
SHUT_SHARE, DROOPING_SHARE, LENS_SHARE = 0.9, 0.2, 0.2
PAINTED_SHARE = 0.5  # of the shut ones; the rest are stretched shut
BLURRED_SHARE = 0.35  # of all faces; in these nobody can tell shut from open, and most are open
DROOP_TOLERANCE = 0.12
# Bounds on a first round's beliefs, read off contact sheets of FairFace. It is too ready to see eyes.
SURELY_HIDDEN, SURELY_VISIBLE = 0.9, 0.99
SURELY_OPEN, SURELY_SHUT = 0.5, 0.95
HIDDEN_REPEATS = 3


class Opinion(NamedTuple):
    """An earlier round's gaze for each face, and its beliefs from 0 to 1."""

    gaze: Tensor
    visible: Tensor
    shut: Tensor


class Labelled(NamedTuple):
    bands: Bands
    repeats: NDArray[np.intp]  # how many more times training should see each
    plain: NDArray[np.intp]  # the rows that are clear and open enough to repaint


def read_faces(path: Path, opinion: Opinion | None = None) -> Bands:
    """The labelled faces, with the rare kinds repeated, and the repainted copies."""
    bands, repeats, plain = read_labelled(path, opinion)
    with np.load(path) as faces:
        repainted = _repainted(bands.take(plain), faces["outlines"][plain], faces["clutter"])
    return joined([bands, bands.take(np.repeat(np.arange(len(repeats)), repeats)), *repainted])


def read_labelled(path: Path, opinion: Opinion | None) -> Labelled:
    with np.load(path) as faces:
        image, outlines, gaps = faces["image"], faces["outlines"], faces["openness"]
        gaze, doubt, head, pupils = faces["gaze"], faces["gaze_doubt"], faces["head"][:, :2], faces["pupils"]
    widest, facing = gaps.max(axis=1), np.abs(head[:, 0]) < MAX_HEAD_YAW
    clear = np.array([_eye_brightness(*face) > SHADED for face in zip(image, outlines, strict=True)])
    hidden, doubted, shut = np.zeros_like(clear), np.zeros_like(clear), widest < SHUT_GAP
    if opinion:
        hidden, doubted = (
            facing & (opinion.visible < SURELY_HIDDEN),
            (opinion.shut > SURELY_OPEN) & (widest < OPEN_GAP),
        )
        clear = (opinion.visible > SURELY_VISIBLE) & (clear | (opinion.visible > 0.999))
        shut = (shut & doubted) | ((opinion.shut > SURELY_SHUT) & (widest < NARROW_GAP))
    detail = np.array([_detail(band) for band in image])
    sharp = detail > np.quantile(detail, BLURRED_SHARE)
    shut &= facing & clear & (sharp | (widest < SHUT_GAP))
    trusted = clear & ~doubted & (doubt < MAX_TEACHER_DOUBT) & (gaps.mean(axis=1) > NARROW_GAP)
    gaze = np.divide(unbiased_gaze(gaze, head, trusted), TEACHER_SLOPES)
    if opinion:  # the two err in different ways, so their mean is better than either
        gaze = (gaze + unbiased_gaze(opinion.gaze, head, trusted)) / 2
    ones = np.ones_like(gaps)
    least = np.interp(gaps, [NARROW_GAP - 0.1, OPEN_GAP, 1], [0, 0.7, 0.9])
    labelled = Bands(
        image=image,
        gaze=np.asarray(gaze, np.float32),
        gaze_weight=trusted.astype(np.float32),
        head=head,
        pupils=pupils,
        least_openness=(least * (clear & ~doubted & ~shut)[:, None]).astype(np.float32),
        most_openness=ones * ~shut[:, None],
        visible=ones * ~hidden[:, None],
        visible_weight=0.5 * ones * (facing & (clear | hidden))[:, None],
    )
    plain = np.flatnonzero(facing & clear & sharp & ~doubted & (gaps.min(axis=1) > OPEN_GAP))
    return Labelled(labelled, SHUT_REPEATS * shut + HIDDEN_REPEATS * hidden, plain)


def read_clutter(path: Path) -> Bands:
    """Bands with no eyes. All that they teach is that none is visible."""
    with np.load(path) as faces:
        image = faces["clutter"]
    zeros = np.zeros((len(image), 2), np.float32)
    pupils = np.zeros((len(image), 2, 2), np.float32)
    return Bands(image, zeros, zeros[:, 0], zeros, pupils, zeros, zeros + 1, zeros, zeros + 1)


def _repainted(faces: Bands, outlines: Tensor, clutter: Pixels) -> list[Bands]:
    rng = np.random.default_rng(0)
    parts = []
    for share, closures, tolerance in (
        (SHUT_SHARE, (1, 1), 0),
        (DROOPING_SHARE, (0.15, 0.75), DROOP_TOLERANCE),
    ):
        rows = rng.permutation(len(outlines))[: round(share * len(outlines))]
        copies, closure = faces.take(rows), rng.uniform(closures[0], closures[1], len(rows))
        for row, outline in enumerate(outlines[rows]):
            if closure[row] == 1 and rng.random() < PAINTED_SHARE:
                copies.image[row] = with_lids_painted(copies.image[row], outline, rng)
            else:
                copies.image[row] = with_lids_lowered(copies.image[row], outline, closure[row], rng)
        copies.least_openness[:] = 1 - closure[:, None] - tolerance
        copies.most_openness[:] = 1 - closure[:, None] + tolerance
        copies.gaze_weight[closure > 0.5] = 0  # a lid lowered less than that must not read as looking down
        parts.append(copies)

    rows = rng.permutation(len(outlines))[: round(LENS_SHARE * len(outlines))]
    hidden = faces.take(rows)
    for row, outline in enumerate(outlines[rows]):
        hidden.image[row] = with_dark_lenses(hidden.image[row], outline, clutter[row % len(clutter)], rng)
    hidden.gaze_weight[:] = hidden.least_openness[:] = hidden.visible[:] = 0
    hidden.visible_weight[:] = 1
    return [*parts, hidden]


def _eye_brightness(band: Pixels, outlines: Tensor) -> float:
    """The bright parts around the brighter eye, as a share of the bright parts of the face."""
    around = (band[26:52, max(x - 16, 0) : x + 16] for x in outlines[..., 0].mean(axis=1).round().astype(int))
    return float(max(np.percentile(patch, 85) for patch in around) / (np.percentile(band[:, 40:136], 92) + 1))


def _detail(band: Pixels) -> float:
    eyes = band[24:48, 32:144].astype(np.float32)
    return float(np.abs(np.diff(eyes, 2, axis=0)).mean() / (eyes.std() + 2))
