import numpy as np
import pytest

from gazesdk_export.data import nuisances
from gazesdk_export.data.bands import Bands

PUPILS = np.float32([(52, 36), (124, 36)])


def disc(radius, opacity=1):
    def paint(mask, pupils, rng):
        rows, columns = np.indices(mask.shape) + 0.5
        mask[np.hypot(columns - pupils[0, 0], rows - pupils[0, 1]) < radius] = 255
        return 1, opacity

    return paint


@pytest.mark.parametrize(
    ("paint", "hidden"),
    [(disc(3), 0), (disc(12), 1), (disc(12, 0.5), 0)],
    ids=["a glint", "glare", "a coated lens"],
)
def test_only_what_covers_an_eye_hides_it(paint, hidden):
    for seed in range(5):
        band = np.full((72, 176), 80, np.uint8)
        assert nuisances.covered(band, PUPILS, paint, np.random.default_rng(seed)).tolist() == [hidden, 0]
        assert band[36, 52] > 150 and band[36, 124] == 80


@pytest.mark.parametrize("openness", [0, 1])
def test_a_covered_eye_is_taught_as_neither_open_nor_shut(openness):
    count = 600
    ones = np.ones((count, 2), np.float32)
    skin = np.random.default_rng(0).integers(60, 100, (72, 176), np.uint8)
    image, pupils = np.tile(skin, (count, 1, 1)), np.tile(PUPILS, (count, 1, 1))
    bands = Bands(
        image,
        0 * ones,
        ones[:, 0] * openness,
        0 * ones,
        pupils,
        *(ones * x for x in (openness, openness, 1, 1)),
    )
    nuisances.add_nuisances(bands, skin[None], 1, np.random.default_rng(0))
    hidden = bands.visible < 0.5
    assert 10 < hidden.all(axis=1).sum() < 100
    assert (bands.least_openness[hidden] == 0).all() and (bands.most_openness[hidden] == 1).all()
    assert (bands.least_openness[~hidden] == openness).all() and (
        bands.most_openness[~hidden] == openness
    ).all()
    assert not bands.gaze_weight[hidden.all(axis=1)].any()
    untouched = (image == skin).all(axis=(1, 2))
    assert (bands.visible[untouched] == 1).all() and (bands.gaze_weight[untouched] == openness).all()
