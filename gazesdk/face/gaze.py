"""Runs any gaze engine, going only by its record."""

from collections.abc import Iterator, Sequence

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.decoding import GazeReading, decode_gaze
from gazesdk.engines.network import Network
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.regions import GazeCrop, gaze_crop


def read_gaze(
    network: Network, frame: _core.Frame, fits: Sequence[Landmarks]
) -> Iterator[tuple[GazeReading, GazeCrop, dict[str, Tensor]]]:
    """For each face, its gaze in the upright view, with the crop and the outputs that it came from."""
    record = network.record
    crops = [gaze_crop(record.input, fit) for fit in fits]
    for crop, outputs in zip(crops, network.run(frame, [crop.to_frame for crop in crops]), strict=True):
        seen = decode_gaze(record.output, outputs)
        yaw, pitch = _core.upright_angles(seen.yaw, seen.pitch, crop.slope)
        yield (
            GazeReading(yaw, pitch, outputs["sigma"].item() if record.eye_state else seen.sigma),
            crop,
            outputs,
        )
