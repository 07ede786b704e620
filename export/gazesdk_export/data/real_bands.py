"""Targets for real faces, as far as their labels can be trusted, and repainted copies with exact ones."""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk.arrays import Pixels, Tensor
from gazesdk_export.data.bands import Bands, joined
from gazesdk_export.data.pseudo_labels import network_gaze
from gazesdk_export.data.redirect import Lookers
from gazesdk_export.data.repaint import with_lids_lowered, with_lids_painted
from gazesdk_export.data.teacher_bias import chance_at_lens, unbiased_gaze
from gazesdk_export.networks.eye_net import EyeNet

# FairFace's training images whose eyes might be shut or hidden, model-labelled from contact sheets.
STATES_FILE = Path(__file__).with_name("eye_states.csv")
REPEATS = {"shut": 8, "open": 3, "hidden": 3, "tinted": 8}  # "lowered" and "unsure" teach nothing
# openpilot and Face Landmarker settle the unsure ones, by the mean of their chances. They read a look down
# as shut, so they have no say once the head is lower than LEVEL_PITCH.
SURELY_SHUT, MAYBE_SHUT, LEVEL_PITCH = 0.52, 0.4, -25.0
SURE_SUNGLASSES, MAYBE_SUNGLASSES = 0.9, 0.5
SURELY_OPEN = 0.22  # however narrow the eyes are
MAX_TEACHER_DOUBT = 18.0  # degrees between its answers for a face and for its mirror
# Degrees that its yaw and pitch move per true degree. On our renders they are 0.92 and 0.61.
TEACHER_SLOPES = (0.92, 0.7)
MAX_HEAD_YAW = 35.0  # past this the teacher guesses at the far eye
NARROW_GAP, OPEN_GAP = 0.55, 0.8  # between the lids, as shares of the usual one
# Those who look into the lens form a cluster that is narrow in yaw. Its half-widths are these degrees, and in
# yaw this share of the head's turn more. Its length in pitch is the error that they are there to take out.
AT_LENS, AT_LENS_PER_TURN = (4.0, 15.0), 0.1
# Repainted copies, as shares of the clear, open-eyed faces.
SHUT_SHARE, DROOPING_SHARE = 0.7, 0.2
PAINTED_SHARE = 0.5  # of the shut ones; the rest are stretched shut
WINK_SHARE = 0.06  # of each kind
BLURRED_SHARE = 0.3  # of all faces; these are too blurred to repaint
DROOP_TOLERANCE = 0.12


class Labelled(NamedTuple):
    bands: Bands
    outlines: Tensor  # [N, 2, 6, 2]
    repeats: NDArray[np.intp]  # how many more times training should see each
    plain: NDArray[np.intp]  # the rows that are clear and open enough to repaint
    at_lens: NDArray[np.intp]


def read_faces(path: Path, earlier: EyeNet | None = None) -> tuple[Bands, Lookers]:
    """The labelled faces with the rare kinds repeated and the repainted copies; and those to redirect."""
    bands, outlines, repeats, plain, at_lens = read_labelled(path, earlier)
    bands.gaze_weight[at_lens] = 0  # as they stand, they would pull every gaze near them to zero
    repainted = _repainted(bands.take(plain), outlines[plain])
    faces = joined([bands, bands.take(np.repeat(np.arange(len(repeats)), repeats)), *repainted])
    return faces, Lookers(bands.take(at_lens), outlines[at_lens])


def read_labelled(path: Path, earlier: EyeNet | None) -> Labelled:
    """`earlier` is the last round's network, to correct the teacher's gaze with."""
    with np.load(path) as faces:
        image, outlines, gaps, files = faces["image"], faces["outlines"], faces["openness"], faces["files"]
        shut_chance, sunglasses = faces["shut"].min(axis=1), faces["sunglasses"]
        gaze, doubt, head, pupils = faces["gaze"], faces["gaze_doubt"], faces["head"][:, :2], faces["pupils"]
    listed = dict(csv.reader(STATES_FILE.read_text().splitlines()))
    state = np.array([listed.get(name, "usual") for name in files], "U7")
    repeats = np.array([REPEATS.get(name, 0) for name in state])
    detail = np.array([_detail(band) for band in image])
    sharp, unsure = detail > np.quantile(detail, BLURRED_SHARE), state == "unsure"
    state[unsure & (shut_chance > SURELY_SHUT) & (head[:, 1] > LEVEL_PITCH)] = "shut"
    # An unsure eye that they do not call shut is too blurred or dark to read.
    state[unsure & ((sunglasses > SURE_SUNGLASSES) | (shut_chance < MAYBE_SHUT))] = "hidden"
    state[(state == "usual") & (sunglasses > MAYBE_SUNGLASSES)] = "unsure"
    shut, hidden, is_open = state == "shut", state == "hidden", np.isin(state, ["open", "tinted"])
    is_open |= (state == "usual") & (shut_chance < SURELY_OPEN)
    clear, facing = is_open | (state == "usual"), np.abs(head[:, 0]) < MAX_HEAD_YAW

    trusted = clear & (doubt < MAX_TEACHER_DOUBT) & (gaps.mean(axis=1) > NARROW_GAP)
    gaze = np.divide(unbiased_gaze(gaze, head, trusted), TEACHER_SLOPES)
    if earlier:  # the two err in different ways, so their mean is better than either
        gaze = (gaze + unbiased_gaze(network_gaze(earlier, image), head, trusted)) / 2
    reach = np.add(AT_LENS, AT_LENS_PER_TURN * np.abs(head) * (1, 0))
    at_lens = trusted & sharp & facing & (np.abs(gaze) < reach).all(axis=1)

    # What is left is their expected gaze, given that some of them only seem to look into the lens.
    gaze[at_lens] *= 1 - chance_at_lens(gaze, head, trusted)[at_lens, None]

    ones, in_view = np.ones_like(gaps), facing[:, None] | (head[:, :1] * (1, -1) > 0)  # both, or the near one
    least = np.interp(gaps, [NARROW_GAP - 0.1, OPEN_GAP, 1], [0, 0.7, 0.9])
    least *= (clear & (shut_chance < MAYBE_SHUT))[:, None]
    least = np.maximum(least, 0.6 * (is_open[:, None] & (gaps == gaps.max(axis=1, keepdims=True))))
    labelled = Bands(
        image=image,
        gaze=np.asarray(gaze, np.float32),
        gaze_weight=trusted.astype(np.float32),
        head=head,
        pupils=pupils,
        least_openness=least.astype(np.float32),
        most_openness=ones * ~shut[:, None],
        visible=ones * ~hidden[:, None],
        visible_weight=0.5 * ones * (hidden[:, None] | (in_view & (state != "unsure")[:, None])),
    )
    plain = facing & clear & sharp & (gaps.min(axis=1) > OPEN_GAP)
    return Labelled(labelled, outlines, repeats, np.flatnonzero(plain), np.flatnonzero(at_lens))


def read_clutter(path: Path) -> Bands:
    """Bands with no eyes. All that they teach is that none is visible."""
    with np.load(path) as faces:
        image = faces["clutter"]
    zeros = np.zeros((len(image), 2), np.float32)
    pupils = np.zeros((len(image), 2, 2), np.float32)
    return Bands(image, zeros, zeros[:, 0], zeros, pupils, zeros, zeros + 1, zeros, zeros + 1)


def _repainted(faces: Bands, outlines: Tensor) -> list[Bands]:
    rng = np.random.default_rng(0)
    parts = []
    for share, closures, tolerance in (
        (SHUT_SHARE, (1, 1), 0),
        (DROOPING_SHARE, (0.15, 0.75), DROOP_TOLERANCE),
    ):
        rows = rng.permutation(len(outlines))[: round(share * len(outlines))]
        copies, closure = faces.take(rows), rng.uniform(closures[0], closures[1], len(rows))
        lowered, winks = np.ones((len(rows), 2), bool), np.flatnonzero(rng.random(len(rows)) < WINK_SHARE)
        lowered[winks, winks % 2] = False
        for row, outline in enumerate(outlines[rows]):
            band, own = copies.image[row], outline[lowered[row]]
            is_painted = closure[row] == 1 and rng.random() < PAINTED_SHARE
            band[:] = (
                with_lids_painted(band, own, rng)
                if is_painted
                else with_lids_lowered(band, own, closure[row], rng)
            )
        np.copyto(copies.least_openness, 1 - closure[:, None] - tolerance, where=lowered)
        np.copyto(copies.most_openness, 1 - closure[:, None] + tolerance, where=lowered)
        # A lid that is lowered by less than half must not read as looking down.
        copies.gaze_weight[(closure > 0.5) & lowered.all(axis=1)] = 0
        parts.append(copies)
    return parts


def _detail(band: Pixels) -> float:
    eyes = band[24:48, 32:144].astype(np.float32)
    return float(np.abs(np.diff(eyes, 2, axis=0)).mean() / (eyes.std() + 2))
