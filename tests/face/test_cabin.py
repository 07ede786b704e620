"""Eyes and mouth under a cabin's lamp, reflections and darkness."""

import cv2
import numpy as np
import pytest

from gazesdk import Tracker
from gazesdk.angles import angle_between
from pictures import noisy, portrait, still

pytestmark = pytest.mark.parametrize("person", "abc")


@pytest.fixture(scope="module")
def tracker():
    return Tracker()


def grey(person, shot):
    return cv2.cvtColor(portrait(person, shot), cv2.COLOR_BGR2GRAY)


def with_spots(image, face, radius):
    """White discs on both pupils. `radius` is a share of the distance between them."""
    pupils = face.keypoints[68:] - 0.5
    rows, columns = np.indices(image.shape)
    reach = np.min([np.hypot(columns - x, rows - y) for x, y in pupils], axis=0)
    cover = np.clip(radius * np.linalg.norm(pupils[0] - pupils[1]) - reach + 0.5, 0, 1)
    return np.uint8(image + cover * (255 - image))


def at_night(image):
    return noisy(0.15 * image, 2)


@pytest.mark.parametrize("shot", ["ahead", "shut"])
def test_eyes_behind_glare_are_not_visible(tracker, person, shot):
    image = grey(person, shot)
    face = still(tracker, with_spots(image, still(tracker, image), 0.14))
    assert (face.eyes.left, face.eyes.right, face.eyes.closed, face.gaze.source) == (
        None,
        None,
        False,
        "head",
    )


@pytest.mark.parametrize("shot", ["ahead", "shut"])
def test_a_glint_or_the_night_leaves_the_eyes_as_they_are(tracker, person, shot):
    image = grey(person, shot)
    for spoilt in with_spots(image, still(tracker, image), 0.04), at_night(image):
        face = still(tracker, spoilt)
        assert (face.eyes.closed, face.gaze.source == "eyes") == (shot == "shut", shot == "ahead")


def test_lit_pupils_do_not_move_the_gaze(tracker, person):
    shifts = []
    for shot in "ahead", "left", "right", "up":
        image = grey(person, shot)
        plain = still(tracker, image)
        lit = still(tracker, with_spots(image, plain, 0.055))
        shifts.append(angle_between((plain.gaze.yaw, plain.gaze.pitch), (lit.gaze.yaw, lit.gaze.pitch)))
    assert np.mean(shifts) <= 4


@pytest.mark.parametrize(("shot", "least", "most"), [("ahead", 0, 0.2), ("yawn", 0.6, 1)])
def test_the_mouth_keeps_its_scale_in_grey_and_at_night(tracker, person, shot, least, most):
    images = portrait(person, shot), grey(person, shot), at_night(grey(person, shot))
    mouths = [still(tracker, image).mouth for image in images]
    assert least <= min(mouths) and max(mouths) <= most and np.ptp(mouths) < 0.2
