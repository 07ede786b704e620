"""Makes clean eye bands look like what cameras give, and crops them as the tracker does."""

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.arrays import Pixels, Tensor
from gazesdk.engines.network import cropper_for
from gazesdk_export.data.bands import Bands
from gazesdk_export.networks.eye_net import HEIGHT, RECORD, WIDTH

# Deviations of the mesh's error in placing the crop: pixels, log of scale, and degrees.
SHIFT, ZOOM, TURN = 2.0, 0.06, 2.0
SMALLEST_SCALE = 0.28  # leaves the eyes 20 pixels apart
NIGHT_SHARE, NIGHT_LEVELS = 0.3, (5, 40)  # of the harshness; and the picture's mean then
LEAST_SIGNAL = 4.0  # its mean over its noise; with less, no eye is left to learn from
_LEVELS = np.linspace(0, 1, 256)
_CROPPER = cropper_for(RECORD.input)
_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)


def augmented(bands: Bands, harshness: Tensor, rng: np.random.Generator) -> tuple[Tensor, Bands]:
    """The network's inputs, and the targets moved to match. `harshness` is each band's chance of damage."""
    count, height, width = bands.image.shape
    crops = np.empty((count, 1, HEIGHT, WIDTH), np.float32)
    gaze, head, pupils = bands.gaze.copy(), bands.head.copy(), bands.pupils.copy()
    for row, image in enumerate(bands.image):
        slip = rng.standard_normal(4) * (2 if rng.random() < 0.1 else 1)
        x, y = width / 2 + SHIFT * slip[0], height / 2 + SHIFT * slip[1]
        to_band = _core.turned_crop(x, y, np.exp(ZOOM * slip[2]), TURN * slip[3], WIDTH, HEIGHT)
        image = filmed(image, harshness[row], rng)
        to_image = np.diag([image.shape[1] / width, image.shape[0] / height, 1]) @ to_band
        _CROPPER.crop(_core.Frame(image), to_image, crops[row])
        to_crop = np.linalg.inv(to_band)
        pupils[row] = pupils[row] @ to_crop[:2, :2].T + to_crop[:2, 2]
        for angles in (gaze, head):
            angles[row] = _core.upright_angles(angles[row, 0], angles[row, 1], -TURN * slip[3])
    return crops, bands._replace(gaze=gaze, head=head, pupils=pupils)


def filmed(image: Pixels, harshness: float, rng: np.random.Generator) -> Pixels:
    """In a camera's order: lens, sensor size, exposure, noise, compression."""
    picture: cv2.typing.MatLike = image
    if rng.random() < 0.6 * harshness:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5), sigmaY=rng.uniform(0.4, 1.3))
    if rng.random() < 0.7 * harshness:
        columns, rows = np.rint(rng.uniform(SMALLEST_SCALE, 0.9) * np.array(image.shape[::-1])).astype(int)
        picture = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.15:
        picture = cv2.addWeighted(picture, 2, cv2.GaussianBlur(picture, (5, 5), 0), -1, 0)
    gain = np.exp(rng.uniform(-1.5, 0.5)) if rng.random() < 0.3 else 1
    tones = np.clip(255 * gain * _LEVELS ** np.exp(rng.normal(0, 0.3)), 0, 255).astype(np.float32)
    exposed, noise = cv2.LUT(picture, tones), rng.uniform(0.3, 2.2) ** 2 if rng.random() < 0.6 else 0
    is_night = rng.random() < NIGHT_SHARE * harshness
    if is_night:
        level = np.exp(rng.uniform(*np.log(NIGHT_LEVELS)))
        exposed *= min(level / (cv2.mean(exposed)[0] + 1), 1)
        noise = min(rng.uniform(1, 4.5), level / LEAST_SIGNAL)
    rows, columns = exposed.shape
    top, left = rng.integers(len(_NOISE) - columns, size=2)
    picture = cv2.addWeighted(
        exposed, 1, _NOISE[top : top + rows, left : left + columns], noise, 0, dtype=cv2.CV_8U
    )
    if rng.random() < 0.35 * harshness and not is_night:  # nothing of so dark a picture would be left
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), np.uint8)
    return np.asarray(picture, np.uint8)
