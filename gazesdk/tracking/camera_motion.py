"""Measures how the whole picture moves between frames, by phase correlation of its blocks."""

import numpy as np
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.arrays import Transform

BLOCK, BLOCKS_ALONG, BLOCKS_ACROSS = 48, 5, 3  # thumbnail pixels; along the frame's longer and shorter side
MIN_PEAK = 0.2  # of the correlation, where a block that only moved gives nearly 1
MIN_AGREEING = 5  # blocks; fewer could be one person, or chance
MAX_MISS = 0.6  # thumbnail pixels between a block's shift and the one that the others imply
MAX_ZOOM_OR_TURN = 0.15  # in one frame, as a share and in radians
BEHIND = 1e-3  # a point that leaves the camera's half of the world goes far off, and not to the other side

_Points = NDArray[np.complex128]
_TAPER = np.outer(np.hanning(BLOCK), np.hanning(BLOCK)).astype(np.float32)
# The finest detail is mostly noise and aliasing. Without it the peak is also round enough to interpolate.
_BAND = np.exp(-20 * np.add.outer(np.fft.fftfreq(BLOCK) ** 2, np.fft.rfftfreq(BLOCK) ** 2))
_BAND = (_BAND / np.fft.irfft2(_BAND).max()).astype(np.float32)
_FIRST, _SECOND = np.triu_indices(BLOCKS_ALONG * BLOCKS_ACROSS, 1)


def moved(homography: Transform, point: complex) -> tuple[complex, complex]:
    """Where a point goes, and the factor that turns and scales what is around it."""
    (xx, xy, x0), (yx, yy, y0), (wx, wy, w0) = homography.tolist()
    weight = max(wx * point.real + wy * point.imag + w0, BEHIND)
    place = (complex(xx, yx) * point.real + complex(xy, yy) * point.imag + complex(x0, y0)) / weight
    along_x, along_y = complex(xx, yx) - wx * place, complex(xy, yy) - wy * place
    return place, (along_x - 1j * along_y) / (2 * weight)


def similarity(factor: complex, shift: complex) -> Transform:
    """The matrix of z -> factor * z + shift."""
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]]
    )


class CameraMotion:
    """For frames of one size."""

    def __init__(self, width: int, height: int) -> None:
        columns, rows = (BLOCKS_ALONG, BLOCKS_ACROSS) if width >= height else (BLOCKS_ACROSS, BLOCKS_ALONG)
        self._cropper = _core.Cropper(columns * BLOCK, rows * BLOCK, "gray")
        self._picture = np.empty((1, rows * BLOCK, columns * BLOCK), np.float32)
        self._scale = min(width / columns, height / rows) / BLOCK
        self._to_frame = _core.turned_crop(
            width / 2, height / 2, self._scale, 0, columns * BLOCK, rows * BLOCK
        )
        down, across = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * BLOCK
        self._middles = self._scale * (across + 1j * down) + complex(*self._to_frame[:2, 2])
        self._last: _Points | None = None

    def measure(self, frame: _core.Frame, turn: Transform | None) -> Transform | None:
        """The homography from the last frame's pixels to these, or None when the blocks do not agree on one.

        `turn` is what the gimbal says of it. The picture then only has to show what that leaves out.
        """
        before, self._last = self._last, self._spectra(frame, self._to_frame)
        if before is None:
            return None
        after = self._last if turn is None else self._spectra(frame, turn @ self._to_frame)
        shifts, clear = _shifts(before, after)
        rest = _agreed(self._middles, self._middles + self._scale * shifts, clear, MAX_MISS * self._scale)
        return rest if rest is None or turn is None else turn @ rest

    def _spectra(self, frame: _core.Frame, to_frame: Transform) -> _Points:
        self._cropper.crop(frame, to_frame, self._picture)
        rows = self._picture.shape[1] // BLOCK
        blocks = self._picture.reshape(rows, BLOCK, -1, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK, BLOCK)
        return np.fft.rfft2((blocks - blocks.mean(axis=(1, 2), keepdims=True)) * _TAPER)


def _shifts(before: _Points, after: _Points) -> tuple[_Points, NDArray[np.bool_]]:
    """Each block's shift, and whether it stands out."""
    product = after * before.conj()
    # The constant keeps a flat block's rounding errors from being raised to a pattern.
    surfaces = np.fft.irfft2(product * (_BAND / (np.abs(product) + BLOCK**2)))
    blocks = np.arange(len(surfaces))
    row, column = np.divmod(surfaces.reshape(len(blocks), -1).argmax(axis=1), BLOCK)
    peak = surfaces[blocks, row, column]
    shifts = []
    for place, (down, across) in ((column, (0, 1)), (row, (1, 0))):
        ahead = surfaces[blocks, (row + down) % BLOCK, (column + across) % BLOCK]
        behind = surfaces[blocks, row - down, column - across]
        fraction = (ahead - behind) / np.maximum(2 * (2 * peak - ahead - behind), 1e-9)
        shifts.append((place + BLOCK // 2) % BLOCK - BLOCK // 2 + fraction)
    return shifts[0] + 1j * shifts[1], peak >= MIN_PEAK


def _agreed(before: _Points, after: _Points, clear: NDArray[np.bool_], tolerance: float) -> Transform | None:
    """Each pair of blocks proposes a similarity, and the one that most blocks bear out is fitted to those."""
    factors = (after[_FIRST] - after[_SECOND]) / (before[_FIRST] - before[_SECOND])
    expected = after[_FIRST, None] + factors[:, None] * (before - before[_FIRST, None])
    misses = np.where(
        clear & (np.abs(factors - 1) < MAX_ZOOM_OR_TURN)[:, None], abs(expected - after), np.inf
    )
    agreeing = misses[np.minimum(misses, tolerance).sum(axis=1).argmin()] < tolerance
    if agreeing.sum() < MIN_AGREEING:
        return None
    start, end = before[agreeing], after[agreeing]
    spokes = start - start.mean()
    factor = complex(np.vdot(spokes, end) / np.vdot(spokes, spokes))
    return similarity(factor, complex(end.mean() - factor * start.mean()))
